"""XMP, edited as text: packets are often not well-formed, and what is not touched stays byte for byte."""

from __future__ import annotations

import re

from underprint.pictures.metadata import previews

# Dublin Core's "provenance" may also be a museum's note on who owned the picture.
_PROVENANCE, _LINK = rb"\w+:provenance", re.compile(rb"""["'>]\s*(?:[A-Za-z][\w+.-]*:/|self#jumbf|[^\s<>"']*\.c2pa)""")
_EXTENSION_NOTE = rb"\w+:HasExtendedXMP"
_PACKET = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b'<rdf:Description rdf:about="" %s/></rdf:RDF></x:xmpmeta>'
)


def packet(attributes: bytes) -> bytes:
    return _PACKET % attributes


def without_previews(xmp: bytes) -> bytes:
    """Without thumbnails, and with any other embedded picture emptied, such as a portrait's unblurred original."""
    return previews.removed_from_markup(_without(xmp, rb"\w+:Thumbnails"))


def without_credentials(xmp: bytes) -> bytes:
    """Without a link to C2PA credentials: a copy would fail against them, and they hold an unmarked thumbnail."""

    def unless_link(found: re.Match[bytes]) -> bytes:
        return b"" if _LINK.search(re.sub(rb"xmlns:\w+=[\"'][^\"']*+[\"']", b"", found[0])) else found[0]

    if b":provenance" not in xmp:
        return xmp
    return re.sub(_attribute(_PROVENANCE), unless_link, re.sub(_element(_PROVENANCE), unless_link, xmp))


def upright(xmp: bytes) -> bytes:
    return re.sub(rb"(tiff:Orientation(?:\s*=\s*[\"']|>))[2-8]", rb"\g<1>1", xmp)


def without_attachments(xmp: bytes, *, keep_gain_map: bool) -> bytes:
    """Without the claims that a video, a depth map or, unless it is kept, a gain map follows the picture."""
    xmp = _without(xmp, rb"G?Camera:(?:MotionPhoto|MicroVideo)\w*")
    if not keep_gain_map:
        return _without(xmp, rb"G?Container:Directory|hdrgm:Version")

    def listed_if_kept(item: re.Match[bytes]) -> bytes:
        dropped = b"Item:Semantic" in item[0] and not re.search(rb"[\"'>](Primary|GainMap)[\"'<]", item[0])
        return b"" if dropped else _without(item[0], rb"Item:Padding")

    return re.sub(_element(rb"rdf:li"), listed_if_kept, xmp)


def merged(xmp: bytes, extension: bytes) -> bytes:
    """One packet that holds the properties of both."""
    more = extension.partition(b"<rdf:RDF")[2].partition(b">")[2].rpartition(b"</rdf:RDF>")[0]
    if not more:
        return xmp
    return _without(xmp, _EXTENSION_NOTE).replace(b"</rdf:RDF>", more + b"</rdf:RDF>", 1)


def pointing_to_extension(xmp: bytes, digest: bytes) -> bytes:
    """`xmp`, or a new packet if it is empty, naming the extended packet that has `digest`."""
    if not xmp:
        return packet(b'xmlns:xmpNote="http://ns.adobe.com/xmp/note/" xmpNote:HasExtendedXMP="%s"' % digest)
    return re.sub(rb"(HasExtendedXMP(?:\s*=\s*[\"']|>))\w{32}", lambda note: note[1] + digest, xmp)


def _element(name: bytes) -> bytes:
    # Giving up at the next opening tag that `name` matches keeps the search linear.
    opening = rb"<(?:" + name + rb")(?=[\s/>])"
    return rb"(?s)" + opening + rb"(?:[^<>]*+(?<=/)>|(?:(?!" + opening + rb").)*?</(?:" + name + rb")>)"


def _attribute(name: bytes) -> bytes:
    return rb"\s(?:" + name + rb")\s*=\s*(?:\"[^\"]*\"|'[^']*')"


def _without(xmp: bytes, name: bytes) -> bytes:
    """Without the properties that match `name`, be they written as elements or as attributes."""
    return re.sub(_attribute(name), b"", re.sub(_element(name), b"", xmp))
