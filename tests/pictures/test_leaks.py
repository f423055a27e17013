"""No part of the original leaves unmarked in a copy."""

import base64
import io
import zlib

import numpy as np
import pytest
from PIL import Image

import underprint as up
from underprint.errors import PictureError
from underprint.pictures import as_raster, check_losses, read, to_same_kind
from underprint.pictures.metadata import xmp

from .samples import WRITTEN, rewritten, tiff, with_chunks


@pytest.fixture(scope="module")
def cutouts(photo):
    """Two pictures that differ only where nothing shows."""
    alpha = np.zeros(photo.shape[:2], np.uint8)
    alpha[20:70, 30:100] = 255
    return [np.dstack([np.where(alpha[..., None], photo, hidden), alpha]) for hidden in (photo, 255 - photo)]


@pytest.mark.parametrize("format", WRITTEN)
def test_a_copy_does_not_depend_on_hidden_pixels(cutouts, written, format):
    first, second = (rewritten(written(cutout, "PNG"), format) for cutout in cutouts)
    assert first == second


def test_nor_on_hidden_inks(cutouts):
    files = [tiff(cutout[..., [0, 1, 2, 0, 3]], photometric="separated", extrasamples=[2]) for cutout in cutouts]
    assert rewritten(files[0]) == rewritten(files[1])


def test_nor_on_clear_entries_of_a_palette(photo, written):
    image = Image.fromarray(photo).quantize(64)
    copy = read(rewritten(written(image, "PNG", transparency=bytes(32)))).raster
    assert np.array_equal(copy.alpha > 0, np.asarray(image) >= 32)
    assert len(np.unique(copy.native.indices[copy.alpha == 0])) == 1
    assert not copy.colour[copy.alpha == 0].any()


@pytest.mark.parametrize("kind", [np.asarray, Image.fromarray, lambda pixels: pixels / 255])
def test_nor_does_a_picture_in_memory(cutouts, kind):
    pictures = [kind(cutout) for cutout in cutouts]
    first, second = (np.asarray(to_same_kind(each, as_raster(each), as_raster(each).colour)) for each in pictures)
    assert np.array_equal(first, second)
    assert np.allclose(first[20:70, 30:100], np.asarray(pictures[0])[20:70, 30:100])


def test_a_marked_cutout_reads_back(workspace, key):
    photo = np.asarray(Image.open("photo.jpg"))
    alpha = np.full(photo.shape[:2], 255, np.uint8)
    alpha[:, :150] = 0
    marked = up.mark(np.dstack([photo, alpha]), key, payload=5)
    assert not marked[:, :140, :3].any()
    assert np.array_equal(marked[..., 3], alpha)
    assert up.detect(marked, key).payload == up.detect(marked[..., :3], key).payload == 5


SPELLINGS = {
    "base 64": base64.b64encode,
    "lines": base64.encodebytes,
    "JSON": lambda data: b'{"image": "data:image/x;base64,%s"}' % base64.b64encode(data).replace(b"/", b"\\/"),
    "hexadecimal": lambda data: data.hex().encode(),
    "compressed": lambda data: base64.b64encode(zlib.compress(data)),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("inner", ["JPEG", "PNG", "BMP"])
def test_a_picture_in_text_is_left_out(photo, written, spelling, inner):
    text = b"a cup, " + SPELLINGS[spelling](written(photo, inner, quality=90)) + b". Of coffee"
    png = with_chunks(written(photo, "PNG"), (b"zTXt", b"source\0\0" + zlib.compress(text)))
    jpeg = written(photo, "JPEG", comment=text[:60000])
    for data, name in ((png, "source"), (jpeg, "comment")):
        assert "unmarked" in " ".join(check_losses(read(data), read(data).format))
        kept = Image.open(io.BytesIO(rewritten(data))).info[name]
        assert len(kept) < 70
        assert "a cup" in str(kept)
    image = Image.open(io.BytesIO(png))
    assert len(to_same_kind(image, as_raster(image), photo).info["source"]) < 70


def test_prose_that_starts_like_a_picture_is_kept(photo, written):
    comment = b"UklGR is how every WebP file starts in base 64 and this sentence goes on for long enough to be one"
    assert read(written(photo, "JPEG", comment=comment)).metadata.comment == comment


def test_a_png_in_exif_is_left_out(photo, written):
    inner, exif = written(photo[::4, ::4], "PNG"), Image.Exif()
    exif.get_ifd(34665)[37500] = b"maker" + inner + b"note"
    copy = rewritten(written(photo, "JPEG", exif=exif))
    assert b"maker" + bytes(99) in copy
    assert inner[99:199] not in copy


@pytest.mark.parametrize("format", ["JPEG", "WEBP", "AVIF"])
@pytest.mark.parametrize("link", [b"https://manifests.invalid/1", b"self#jumbf=manifests.invalid"])
def test_linked_credentials_need_consent(photo, written, format, link):
    element = xmp.packet(b"").replace(b"/></", b"><terms:provenance>%s</terms:provenance></rdf:Description></" % link)
    for packet in (xmp.packet(b"dcterms:provenance='%s'" % link), element):
        data = written(photo, format, xmp=packet)
        with pytest.raises(PictureError, match="C2PA"):
            check_losses(read(data), format)
        assert b"manifests.invalid" not in rewritten(data)


def test_a_note_on_provenance_is_no_link(photo, written):
    data = written(photo, "JPEG", xmp=xmp.packet(b'dcterms:provenance="Gift of the artist"'))
    assert check_losses(read(data), "JPEG") == []
    assert b"Gift of the artist" in rewritten(data)
