import io
import struct
import zlib
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from underprint.errors import PictureError
from underprint.pictures import check_losses, encode, format_for, quantised, read, read_for_detection

from .samples import error_between, rewritten, tiff

HEIC = Path(__file__).parent / "fixtures" / "turned.heic"
WRITTEN = ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF"]


def deep(photo, channels):
    """16-bit samples whose low bytes matter."""
    noise = np.random.default_rng(0).integers(0, 256, (*photo.shape[:2], channels), dtype=np.uint16)
    return (photo[..., [0, 1, 2, 0][:channels]].astype(np.uint16) * 256 + noise).squeeze().clip(1)


@pytest.mark.parametrize("target", WRITTEN)
@pytest.mark.parametrize(
    ("source", "mode"),
    [("JPEG", "L"), ("JPEG", "RGB"), ("JPEG", "CMYK"), ("PNG", "LA"), ("PNG", "P"), ("PNG", "RGBA"), ("BMP", "1")],
)
def test_any_picture_can_be_written_in_any_format(photo, written, source, mode, target):
    data = written(Image.fromarray(photo).convert(mode, palette=Image.Palette.ADAPTIVE), source)
    with Image.open(io.BytesIO(rewritten(data, target))) as copy, Image.open(io.BytesIO(data)) as original:
        assert copy.format == target
        assert error_between(copy.convert("RGB"), original.convert("RGB")) < 4.5


@pytest.mark.parametrize(
    ("format", "mode"),
    [
        *(("PNG", mode) for mode in ("L", "LA", "P", "RGB", "RGBA", "I;16")),
        *(("TIFF", mode) for mode in ("L", "LA", "P", "RGB", "RGBA", "CMYK", "I;16")),
        *(("BMP", mode) for mode in ("P", "RGB")),
        ("GIF", "P"),
    ],
)
def test_lossless_formats_keep_mode_and_pixels(photo, written, format, mode):
    image = Image.fromarray(deep(photo, 1)) if mode == "I;16" else Image.fromarray(photo).convert(mode)
    with Image.open(io.BytesIO(rewritten(written(image, format)))) as copy:
        assert copy.mode == mode
        assert np.array_equal(*(picture.convert("RGB") if mode == "P" else picture for picture in (copy, image)))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_16_bits_are_kept(photo, channels):
    samples = deep(photo, channels)
    assert np.array_equal(imagecodecs.png_decode(rewritten(imagecodecs.png_encode(samples))), samples)
    layout = {"photometric": "rgb" if channels > 2 else "minisblack", "extrasamples": [2] * (1 - channels % 2)}
    for order in "<>":
        copy = rewritten(tiff(samples, byteorder=order, compression="lzw", **layout))
        assert np.array_equal(tifffile.imread(io.BytesIO(copy)), samples)


@pytest.mark.parametrize("layout", [{"tile": (32, 32)}, {"bigtiff": True}, {"planarconfig": "separate"}])
def test_tiff_layouts_are_read(photo, layout):
    samples = np.moveaxis(photo, 2, 0) if "planarconfig" in layout else photo
    picture = read(rewritten(tiff(samples, photometric="rgb", description="a cup", metadata=None, **layout)))
    assert np.array_equal(picture.raster.colour, photo)
    assert b"a cup" in picture.metadata.exif


def test_a_tiff_whose_pages_loop_is_read(photo):
    data = bytearray(tiff(photo))
    link = 10 + 12 * int.from_bytes(data[8:10], "little")
    data[link : link + 4] = (8).to_bytes(4, "little")
    assert np.array_equal(read(bytes(data)).raster.colour, photo)


def test_tiff_keeps_floats_and_premultiplied_alpha(photo):
    floats = (photo / 255).astype(np.float32)
    assert np.array_equal(tifffile.imread(io.BytesIO(rewritten(tiff(floats, photometric="rgb")))), floats)
    premultiplied = np.dstack([photo // 2, np.full(photo.shape[:2], 128, np.uint8)])
    data = tiff(premultiplied, photometric="rgb", extrasamples=["assocalpha"])
    assert error_between(read(data).raster.colour, photo) < 1.5
    assert np.array_equal(tifffile.imread(io.BytesIO(rewritten(data))), premultiplied)


@pytest.mark.parametrize("bits", [10, 12])
def test_avif_keeps_its_depth_and_colour_space(photo, bits):
    samples = deep(photo, 3) >> 16 - bits
    data = bytes(imagecodecs.avif_encode(samples, 90, bitspersample=bits, primaries=9, transfer=16, speed=10))
    copy = rewritten(data)
    assert error_between(imagecodecs.avif_decode(copy), samples) < 2**bits / 80
    assert read(copy).metadata.cicp == read(rewritten(data, "PNG")).metadata.cicp == (9, 16)
    with pytest.raises(PictureError, match="HDR or wide-gamut"):
        check_losses(read(data), "JPEG")


@pytest.mark.parametrize("format", ["PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF"])
def test_transparency_is_kept(photo, written, format):
    alpha = np.where(photo[..., 0] > 128, 255, 0).astype(np.uint8)
    copy = rewritten(rewritten(written(np.dstack([photo, alpha]), "PNG"), format))
    with Image.open(io.BytesIO(copy)) as image:
        assert error_between(image.convert("RGBA").getchannel("A"), alpha) == 0


def test_transparency_into_jpeg_needs_consent_and_lands_on_white(photo, written):
    picture = read(written(np.dstack([photo, np.zeros(photo.shape[:2], np.uint8)]), "PNG"))
    with pytest.raises(PictureError, match=r"transparency.*'allow_loss'"):
        check_losses(picture, "JPEG")
    assert read(encode(picture, picture.raster.colour, "JPEG")).raster.colour.min() == 255


def test_lossless_webp_and_avif_stay_lossless(photo, written):
    for data in (written(photo, "WEBP", lossless=True), bytes(imagecodecs.avif_encode(photo, 100, speed=10))):
        assert np.array_equal(read(rewritten(data)).raster.colour, photo)


@pytest.mark.parametrize("format", WRITTEN)
def test_a_strided_array_is_written(photo, format):
    assert error_between(read(encode(None, photo[::-1, ::2], format)).raster.colour, photo[::-1, ::2]) < 6


@pytest.mark.parametrize("format", ["PNG", "WEBP", "TIFF", "BMP"])
@pytest.mark.parametrize("mode", ["P", "CMYK"])
def test_exact_keeps_every_sample(photo, written, format, mode):
    picture = read(written(Image.fromarray(photo).convert(mode), "TIFF"))
    assert np.array_equal(read(encode(picture, photo, format, exact=True)).raster.colour, photo)


@pytest.mark.parametrize("format", ["JPEG", "AVIF", "GIF", "WEBP", "BMP"])
def test_exact_grey_and_alpha_are_refused_where_they_would_change(photo, format):
    with pytest.raises(PictureError, match="exactly"):
        encode(None, photo[..., :2], format, exact=True)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_copies_look_upright(photo, written, format, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    data = written(photo, format, exif=exif)
    shown = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    assert error_between(read(data).raster.colour, shown) < 1
    assert error_between(ImageOps.exif_transpose(Image.open(io.BytesIO(rewritten(data)))), shown) < 4


def test_heic_is_read_upright_and_becomes_a_jpeg(photo):
    picture = read(HEIC)
    with Image.open(io.BytesIO(encode(picture, picture.raster.colour, "JPEG"))) as copy:
        assert error_between(ImageOps.exif_transpose(copy).resize((144, 96)), photo) < 5
        assert copy.getexif()[315] == "Rachel Michetti"
        assert copy.info["icc_profile"] == picture.metadata.icc != b""
    with pytest.raises(PictureError, match="extension"):
        format_for("copy.heic")


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize(
    "options", [{"quality": 20, "optimize": True}, {"quality": 75, "progressive": True}, {"quality": 100}], ids=str
)
def test_a_jpeg_grows_by_a_quarter_at_most(photo, written, mode, options):
    data = written(Image.fromarray(cv2.resize(photo, None, fx=3, fy=3)).convert(mode), "JPEG", **options)
    picture = read(data)
    noise = np.random.default_rng(0).normal(0, 4, (*picture.raster.colour.shape[:2], 1))
    copy = encode(picture, quantised(picture.raster.colour + noise, np.uint8), "JPEG")
    assert len(copy) <= 1.25 * len(data)
    assert error_between(read(copy).raster.colour, picture.raster.colour) < 6


def test_a_faint_change_survives_a_coarse_jpeg(photo, written):
    picture = read(written(cv2.resize(photo, None, fx=3, fy=3), "JPEG", quality=50))
    before = picture.raster.colour
    change = cv2.GaussianBlur(np.random.default_rng(0).normal(size=before.shape[:2]), None, 1.5)[..., None]
    change *= 1.2 / change.std()
    made = read(encode(picture, quantised(before + change, np.uint8), "JPEG")).raster.colour - before.astype(float)
    assert (made * change).mean() / (change**2).mean() > 0.5


@pytest.mark.parametrize(("min_pixels", "shape"), [(1, (18, 12, 1)), (800, (36, 24, 1)), (10**6, (144, 96, 1))])
def test_detection_reads_a_jpeg_small_grey_and_upright(photo, written, min_pixels, shape):
    exif = Image.Exif()
    exif[274] = 6
    raster = read_for_detection(written(photo, "JPEG", exif=exif, quality=95), min_pixels)
    assert (raster.colour.shape, raster.full_size) == (shape, (144, 96))
    expected = Image.fromarray(np.rot90(photo, -1)).convert("L").resize(shape[1::-1], Image.Resampling.BOX)
    assert error_between(raster.colour[..., 0], expected) < 3


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "AVIF", "TIFF", "MPO"])
def test_further_frames_need_consent(photo, written, format):
    data = written(photo, format, save_all=True, append_images=[Image.fromarray(255 - photo)])
    if format == "MPO":
        # Pillow leaves the second picture's type undefined; a stereo camera says that it is a view.
        data = data.replace(struct.pack("<II", 0, len(data) - data.rindex(b"\xff\xd8\xff\xe0")), b"\2\0\2\0" + bytes(4))
    picture = read(data)
    with pytest.raises(PictureError, match="all but the first of its 2"):
        check_losses(picture, picture.format)
    assert "all but the first" in check_losses(picture, picture.format, allow_loss=True)[0]
    searched = read_for_detection(data, 10**6)
    assert error_between(searched.colour.mean(), photo.mean()) < 10
    assert "only the first of its 2" in searched.caveat


@pytest.fixture(scope="module")
def samples(photo, written, profile):
    exif = Image.Exif()
    exif[315] = "someone"
    files = {format: written(photo[:48, :48], format, exif=exif, icc_profile=profile) for format in WRITTEN}
    return files | {"HEIC": HEIC.read_bytes()}


@pytest.mark.parametrize("format", [*WRITTEN, "HEIC"])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.97])
def test_a_truncated_file_is_refused(samples, format, share):
    data = samples[format][: int(share * len(samples[format]))]
    with pytest.raises(PictureError, match="truncated"):
        read(data)
    try:
        assert "damaged" in read_for_detection(data, 1).caveat
    except PictureError as error:
        assert "truncated" in str(error)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from(WRITTEN), st.dictionaries(st.integers(0, 900), st.integers(0, 255), min_size=1, max_size=3))
def test_damage_gives_a_picture_or_one_line(samples, format, changes):
    data = bytearray(samples[format])
    for position, value in changes.items():
        data[position] = value
    try:
        picture = read(bytes(data))
    except PictureError as error:
        assert "\n" not in str(error)
    else:
        assert picture.raster.colour.shape[2] in (1, 3)


def oversized(format, data):
    """The file with a header that claims 30000 x 30000 pixels."""
    if format == "PNG":
        header = b"IHDR" + struct.pack(">II", 30000, 30000) + data[24:29]
        return data[:12] + header + zlib.crc32(header).to_bytes(4) + data[33:]
    old, new = {
        "JPEG": (struct.pack(">BHH", 8, 48, 48), struct.pack(">BHH", 8, 30000, 30000)),
        "WEBP": (2 * (47).to_bytes(3, "little"), 2 * (29999).to_bytes(3, "little")),
        "AVIF": (struct.pack(">II", 48, 48), struct.pack(">II", 30000, 30000)),
        "TIFF": (struct.pack("<HII", 4, 1, 48), struct.pack("<HII", 4, 1, 30000)),
        "BMP": (struct.pack("<II", 48, 48), struct.pack("<II", 30000, 30000)),
        "GIF": (struct.pack("<HH", 48, 48), struct.pack("<HH", 30000, 30000)),
    }[format]
    return data.replace(old, new)


@pytest.mark.parametrize("format", WRITTEN)
def test_the_pixel_limit_is_checked_before_decoding(samples, format):
    with pytest.raises(PictureError, match="30000x30000 pixels, over the limit"):
        read(oversized(format, samples[format]))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.jpg", b"", "is empty"),
        ("page.jpg", b"<html>not found</html>", "not a picture"),
        ("film.mp4", b"\0\0\0\x18ftypmp42" + bytes(99), "not a picture"),
        ("a.cr3", b"\0\0\0\x18ftypcrx " + bytes(99), "RAW file; develop it"),
        ("renamed.jpg", b"FUJIFILMCCD-RAW " + bytes(99), "RAW"),
        ("a.NEF", tiff(np.zeros((8, 8, 3), np.uint8)), "RAW"),
        ("dng.tif", tiff(np.zeros((8, 8, 3), np.uint8), extratags=[(50706, "B", 4, b"\1\4\0\0")]), "RAW"),
        ("sensor.tif", tiff(np.zeros((8, 8), np.uint16), photometric="cfa"), "RAW"),
        ("nan.tif", tiff(np.full((8, 8), np.nan, np.float32)), "NaN"),
        ("signed.tif", tiff(np.zeros((8, 8), np.int16)), "int16"),
        ("missing.jpg", None, "No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(PictureError, match=f"{name}: .*{cause}"):
        read(tmp_path / name)
