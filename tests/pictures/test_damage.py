"""A damaged file is refused for marking, and searched as far as it decodes. A whole one is never refused."""

from importlib import resources
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFile

from underprint.errors import PictureError
from underprint.pictures import check_losses, read, read_for_detection

from .samples import error_between, rewritten

CODINGS = [{}, {"optimize": True}, {"progressive": True}, {"restart_marker_rows": 1}, {"subsampling": 0}]
TRAILER = b"\0\0\x01\x0a\x0e\0\0\0Image_UTC_Data1500000000000SEFH" + bytes(20) + b"SEFT"
DAMAGE = {
    "a zeroed sector": lambda data, at: data[:at] + bytes(512) + data[at + 512 :],
    "a zeroed page": lambda data, at: data[:at] + bytes(4096) + data[at + 4096 :],
    "a zeroed end": lambda data, at: data[:at].ljust(len(data), b"\0"),
    "a missing page": lambda data, at: data[:at] + data[at + 4096 :],
    "a missing end": lambda data, at: data[:at],
    "an early end marker": lambda data, at: data[:at] + b"\xff\xd9",
}


@pytest.fixture(scope="module")
def picture():
    with Image.open(resources.files("underprint") / "demo" / "coffee.jpg") as image:
        return np.asarray(image.resize((384, 256)))


@pytest.mark.parametrize("coding", CODINGS, ids=str)
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_jpeg_is_refused_but_searched(picture, written, coding, damage):
    whole = written(picture, "JPEG", quality=92, **coding)
    for share in (0.4, 0.55, 0.7):
        data = DAMAGE[damage](whole, int(share * len(whole)))
        with pytest.raises(PictureError, match="damaged"):
            read(data)
        raster = read_for_detection(data, 10**6)
        assert error_between(raster.colour[:40], read_for_detection(whole, 10**6).colour[:40]) < 8
        assert "progressive" in coding or "damaged" in raster.caveat


def test_a_progressive_jpeg_needs_its_last_scan(picture, written):
    data = written(picture, "JPEG", progressive=True)
    with pytest.raises(PictureError, match="damaged"):
        read(data[: data.rindex(b"\xff\xda")] + b"\xff\xd9")


@pytest.mark.parametrize("coding", CODINGS, ids=str)
@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_a_whole_jpeg_is_read_however_it_ends(picture, written, coding, mode):
    # Flat grey is what libjpeg fills in, and with optimised tables it is coded as a run of zeros.
    padded = np.pad(picture[:64], [(0, 600), (0, 0), (0, 0)], constant_values=128)
    for pixels in (picture, padded, padded[::-1]):
        whole = written(Image.fromarray(pixels).convert(mode), "JPEG", **coding)
        endings = [whole, whole[:-2] + bytes(300) + whole[-2:], whole[:-2] + b"junk" + whole[-2:]]
        if pixels is picture:
            endings += [whole[:-2], whole[:-2] + TRAILER, whole[:-2] + TRAILER + b"\xff\xd8\xff\xe0" + TRAILER]
        for data in endings:
            assert np.array_equal(read(data).raster.colour, read(whole).raster.colour)
            assert read_for_detection(data, 1).caveat is None


def test_a_video_after_a_jpeg_with_no_end_marker_needs_consent(picture, written):
    data = written(picture, "JPEG")[:-2] + b"\0\0\0\x18ftypmp42" + np.random.default_rng(0).bytes(9000)
    with pytest.raises(PictureError, match="video"):
        check_losses(read(data), "JPEG")


def test_a_grainy_progressive_jpeg_at_quality_100_is_written(written, monkeypatch):
    grain = np.random.default_rng(0).integers(0, 256, (256, 384, 3), dtype=np.uint8)
    with monkeypatch.context() as patch:
        patch.setattr(ImageFile, "MAXBLOCK", 10**6)
        data = written(grain, "JPEG", quality=100, subsampling=0, progressive=True)
    assert error_between(read(rewritten(data)).raster.colour, grain) < 2


@pytest.mark.parametrize("format", ["AVIF", "HEIC", "PNG", "JXL"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_other_damaged_files_are_refused(picture, written, format, damage):
    heic = Path(__file__).parent / "fixtures" / "turned.heic"
    whole = heic.read_bytes() if format == "HEIC" else rewritten(written(picture, "PNG"), format)
    with pytest.raises(PictureError, match=r"damaged|truncated"):
        read(DAMAGE[damage](whole, len(whole) // 2))


def test_half_a_png_is_searched(picture, written):
    data = written(picture, "PNG")
    raster = read_for_detection(data[: len(data) // 2], 1)
    assert np.array_equal(raster.colour[:100], picture[:100])
    assert "damaged" in raster.caveat
