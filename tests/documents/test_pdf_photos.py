"""Replacing the photos of a PDF."""

import io

import numpy as np
import pikepdf
import pypdfium2
import pytest
from pikepdf import Array, Dictionary, Name
from PIL import Image

from underprint.documents.pdf.photos import PdfPhotos
from underprint.errors import PictureError
from underprint.pictures import encode


def darkened(data):
    """The PDF with each photo's upper half at half its brightness, and its number of photos."""
    photos, copies = PdfPhotos(data), []
    for page in photos.pages():
        if picture := page.read():
            colour = picture.raster.colour.copy()
            colour[: len(colour) // 2] //= 2
        copies.append(picture and encode(picture, colour, picture.format))
    return photos.rewritten(copies), sum(map(bool, copies))


def shown(data):
    with pypdfium2.PdfDocument(data) as document:
        return np.array(document[0].render(rev_byteorder=True).to_numpy()[..., :3], int)


def stored_as(kind, make, pdf, photo):
    inks = np.asarray(Image.fromarray(photo).convert("CMYK"))
    if kind == "jpeg 2000":
        image = make.image(pdf, photo)
        image.write(make.file(photo, "JPEG2000"), filter=Name.JPXDecode)
        return image
    if kind in ("cmyk jpeg", "plain cmyk jpeg"):
        image = make.image(pdf, inks, Decode=[1, 0] * 4 if kind == "cmyk jpeg" else [0, 1] * 4)
        stored = Image.frombytes("CMYK", (360, 240), (inks if kind == "cmyk jpeg" else 255 - inks).tobytes())
        image.write(make.file(stored, quality=95), filter=Name.DCTDecode)
        return image
    if kind == "palette":
        indexed = Image.fromarray(photo).quantize(200)
        space = Array([Name.Indexed, Name.DeviceRGB, 199, bytes(indexed.getpalette())])
        return make.image(pdf, np.asarray(indexed), ColorSpace=space)
    return {
        "jpeg": lambda: make.image(pdf, photo, jpeg=True),
        "rgb": lambda: make.image(pdf, photo),
        "cmyk": lambda: make.image(pdf, inks),
        "grey jpeg": lambda: make.image(pdf, photo[..., 1], jpeg=True),
        "inverted grey jpeg": lambda: make.image(pdf, 255 - photo[..., 1], jpeg=True, Decode=[1, 0]),
        "deep grey": lambda: make.image(pdf, (photo[..., 1] * np.uint16(257)).astype(">u2"), BitsPerComponent=16),
        "masked": lambda: make.image(pdf, photo, SMask=make.image(pdf, np.full((10, 10), 230, np.uint8))),
        "keyed": lambda: make.image(pdf, photo, Mask=[0, 40, 0, 40, 0, 40]),
    }[kind]()


KINDS = "jpeg,rgb,cmyk,cmyk jpeg,plain cmyk jpeg,grey jpeg,inverted grey jpeg,deep grey,palette,jpeg 2000,masked,keyed"


@pytest.mark.parametrize("kind", [*KINDS.split(","), "strips", "strips upwards"])
def test_a_viewer_shows_the_change_and_nothing_else(make, pdf, photo, kind):
    if kind.startswith("strips"):
        make.page(pdf, *make.strips(pdf, photo, 16)[:: -1 if "upwards" in kind else 1])
    else:
        make.page(pdf, (stored_as(kind, make, pdf, photo), 50, 460, 360, 240))
    copy, count = darkened(original := make.saved(pdf))
    change = shown(copy) - shown(original)
    assert count == 1 and change[92:212, 50:410].mean() < -20 and np.abs(change[220:332, 50:410]).mean() < 2.5
    change[92:332, 50:410] = 0
    assert not change.any()


def test_icons_and_graphics_are_left_byte_for_byte(make, pdf, photo):
    placed = [(make.image(pdf, photo[:40, :40]), 0, 0, 9, 9), (make.image(pdf, photo // 128 * 255), 50, 50, 90, 60)]
    make.page(pdf, *placed, (make.image(pdf, photo), 200, 50, 90, 60))
    copy, count = darkened(make.saved(pdf))
    assert count == 1 and all(image.read_raw_bytes() in copy for image, *_ in placed)


def test_no_unmarked_version_stays_in_the_copy(make, pdf, photo):
    versions = [make.image(pdf, np.roll(photo, shift, 0), jpeg=True) for shift in range(5)]
    page = make.page(pdf, (versions[0], 50, 50, 360, 240))
    page.Thumb, page.PieceInfo = versions[1], Dictionary(Editor=Dictionary(Private=versions[2]))
    versions[0].Alternates = Array([Dictionary(Image=versions[3])])
    thumbnail = b"<xmp:Thumbnails><xmpGImg:image>/9j/4AAQ</xmpGImg:image></xmp:Thumbnails>"
    pdf.Root.Metadata = pdf.make_stream(b"<rdf:RDF><dc:title>Proofs</dc:title>" + thumbnail + b"</rdf:RDF>")
    pdf.attachments["invoice.xml"] = b"<total>12</total>"
    data = make.saved(pdf, fix_metadata_version=False)
    ending = data[data.rindex(b"startxref") :]
    data += b"99 0 obj <<>> stream\n" + versions[4].read_raw_bytes() + b"\nendstream endobj\n" + ending
    assert all(version.read_raw_bytes() in data for version in versions)

    copy, count = darkened(data)
    assert count == 1 and not any(version.read_raw_bytes()[-500:] in copy for version in versions)
    assert not any(loss.serious for loss in PdfPhotos(data).losses)
    with pikepdf.open(io.BytesIO(copy)) as kept:
        assert kept.Root.Metadata.read_bytes() == b"<rdf:RDF><dc:title>Proofs</dc:title></rdf:RDF>"
        assert list(kept.attachments) == ["invoice.xml"]


@pytest.mark.parametrize("what", ["signature", "attached", "pieces"])
def test_what_cannot_be_kept_or_marked_is_a_serious_loss(make, pdf, photo, what):
    corners = [(top, left) for top in range(0, 240, 60) for left in range(0, 360, 60)] * (what == "pieces")
    tiles = [(make.image(pdf, photo[y : y + 60, x : x + 60]), x, 700 - y, 60, 60) for y, x in corners]
    make.page(pdf, (make.image(pdf, photo), 50, 50, 360, 240), *tiles)
    if what == "signature":
        signature = Dictionary(Type=Name.Sig, ByteRange=[0, 1, 2, 3], Contents=b"signed")
        pdf.Root.AcroForm = Dictionary(Fields=[Dictionary(FT=Name.Sig, V=signature)], SigFlags=3)
    elif what == "attached":
        pdf.attachments["original.jpg"] = make.file(photo)
    (loss,) = PdfPhotos(data := make.saved(pdf)).losses
    assert loss.serious and what in loss.what
    copy = darkened(data)[0]
    assert b"/ByteRange" not in copy and b"/EmbeddedFile " not in copy


def test_restrictions_are_kept_and_a_truncated_file_is_refused(make, pdf, photo):
    make.page(pdf, (make.image(pdf, photo), 50, 50, 360, 240))
    restricted = pikepdf.Encryption(owner="secret", allow=pikepdf.Permissions(extract=False))
    with pikepdf.open(io.BytesIO(darkened(data := make.saved(pdf, encryption=restricted))[0])) as kept:
        assert kept.is_encrypted and not kept.allow.extract
    with pytest.raises(PictureError, match="truncated"):
        PdfPhotos(data[:-40])
