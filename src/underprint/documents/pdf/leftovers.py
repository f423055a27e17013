"""What a PDF holds besides its pages that could show a photo unmarked, or that a change of its photos would break."""

from __future__ import annotations

import contextlib

from pikepdf import Dictionary, Name, Pdf, Stream, sanitize

from underprint.documents.pdf.structure import Object, attachments, dictionaries
from underprint.pictures import Loss
from underprint.pictures.metadata import previews, xmp
from underprint.pictures.picture_file import PREVIEWS, SIGNATURE, lost_private_data

_SIGNED = Loss("its digital signature, which any change breaks", serious=True)
_ATTACHED = Loss("its attached files, which may hold an unmarked copy", serious=True)
_DROPPED = {
    "/Thumb": PREVIEWS,
    "/Alternates": lost_private_data("other versions of its pictures"),
    "/OPI": lost_private_data("links to the originals of its pictures"),
    "/PieceInfo": lost_private_data("its editor's own data"),
}


def remove_leftovers(pdf: Pdf) -> list[Loss]:
    """Take them out, and say what they were. Earlier revisions and unused objects are never written again."""
    losses, objects = [], list(dictionaries(pdf))
    if any(_may_hold_a_picture(stream) for stream in attachments(objects).values()):
        is_c2pa = [each.get("/AFRelationship") == Name.C2PA_Manifest for each in objects if "/EF" in each]
        losses += [SIGNATURE] * any(is_c2pa) + [_ATTACHED] * (not all(is_c2pa))
        sanitize.remove_attachments(pdf)
        objects = list(dictionaries(pdf))
        _remove(objects, "/EF")
    if any(map(_is_signature, objects)):
        losses.append(_SIGNED)
        _remove([each for each in objects if _is_signature(each.get("/V"))], "/V")
        _remove([pdf.Root, pdf.Root.get("/AcroForm", Dictionary())], "/Perms", "/DSS", "/SigFlags")
    # Elsewhere such a key could be the name of a resource.
    holders = [pdf.Root, *(page.obj for page in pdf.pages), *(each for each in objects if isinstance(each, Stream))]
    losses += [loss for key, loss in _DROPPED.items() if _remove(holders, key)]
    for each in objects:
        if isinstance(packet := each.get("/Metadata"), Stream):
            unsigned = xmp.without_credentials(before := packet.read_bytes())
            after = xmp.without_previews(unsigned)
            losses += [SIGNATURE] * (unsigned != before) + [PREVIEWS] * (after != unsigned)
            if after != before:
                packet.write(after)
    return list(dict.fromkeys(losses))


def _is_signature(each: Object) -> bool:
    return isinstance(each, Dictionary) and "/ByteRange" in each


def _may_hold_a_picture(stream: Object) -> bool:
    """Plain text does not, such as an electronic invoice."""
    data = stream.read_bytes()
    with contextlib.suppress(UnicodeDecodeError):
        return "\0" in data.decode() or data.startswith(b"%") or previews.removed_from_text(data) != data
    return True


def _remove(objects: list[Object], *keys: str) -> bool:
    """Says whether any of them had any of the keys."""
    found = [(each, key) for each in objects for key in keys if key in each]
    for each, key in found:
        del each[key]
    return bool(found)
