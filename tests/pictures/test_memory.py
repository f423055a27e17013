import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter

from underprint.errors import PictureError
from underprint.pictures import as_raster, quantised, to_same_kind

LUMA = np.array([0.299, 0.587, 0.114])
SHAPES = st.tuples(st.integers(1, 5), st.integers(1, 5), st.integers(0, 4)).map(lambda s: s if s[2] else s[:2])


def faint_change(shape):
    change = gaussian_filter(np.random.default_rng(0).normal(size=shape[:2]), 1.5)
    return 2 * change[..., None] / change.std()


@settings(derandomize=True, deadline=None)
@given(
    arrays.arrays(st.sampled_from(["u1", "<u2", ">u2"]), SHAPES)
    | arrays.arrays(st.sampled_from(["f2", "f4", "f8"]), SHAPES, elements=st.floats(0, 1, width=16))
)
def test_an_unchanged_array_comes_back_the_same(array):
    raster = as_raster(array)
    back = to_same_kind(array, raster, raster.colour.copy())
    assert raster.colour.shape[2] in (1, 3)
    assert back.dtype == array.dtype
    visible = ... if raster.alpha is None else raster.alpha > 0
    assert np.array_equal(back[visible], array[visible])


def test_a_usable_array_is_not_copied(photo):
    assert np.shares_memory(as_raster(photo[::2, ::-1]).colour, photo)


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (np.full((4, 4), np.nan), "NaN"),
        (np.full((4, 4, 3), np.inf), "infinite"),
        (np.full((4, 4), 200.0), r"0\.\.1"),
        (np.full((4, 4), -1.0), r"0\.\.1"),
        (np.zeros((0, 4, 3), np.uint8), "empty"),
        (np.zeros((3, 9, 9), np.uint8), "channels last"),
        (np.zeros(9, np.uint8), "H x W"),
        (np.zeros((4, 4), np.int64), "int64"),
        (np.zeros((4, 4), bool), "bool"),
        (np.broadcast_to(np.uint8(0), (20000, 20000)), "limit of 256 megapixels"),
        ([[1, 2]], "not list"),
        (None, "not NoneType"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_picture_is_refused_with_the_cause(picture, cause):
    with pytest.raises(PictureError, match=cause):
        as_raster(picture)


def test_a_truncated_image_is_refused(photo, written):
    with pytest.raises(PictureError, match="truncated"):
        as_raster(Image.open(io.BytesIO(written(photo, "JPEG")[:2000])))


@pytest.mark.parametrize(
    "mode", ["L", "LA", "P", "PA", "RGB", "RGBA", "RGBa", "RGBX", "CMYK", "YCbCr", "HSV", "LAB", "I", "I;16", "I;16B"]
)
def test_an_image_keeps_its_mode_and_takes_the_change(photo, mode):
    image = Image.fromarray(photo)
    steps = {"RGBa": ["RGBA"], "PA": ["P"], "I;16": ["I"], "I;16B": ["I"]}.get(mode, [])
    for step in [*steps, mode]:
        image = image.convert(step)
    image.info["note"] = "kept"
    raster = as_raster(image)
    brighter = quantised(raster.colour + 10.0, raster.colour.dtype)
    back = to_same_kind(image, raster, brighter)
    assert (back.mode, back.size, back.info["note"]) == (mode, image.size, "kept")
    assert as_raster(back).colour.mean() - raster.colour.mean() == pytest.approx(10, abs=1.5)


def test_a_1_bit_image_becomes_grey(photo):
    image = Image.fromarray(photo).convert("1")
    raster = as_raster(image)
    assert to_same_kind(image, raster, raster.colour // 2).getextrema() == (0, 127)


@pytest.mark.parametrize("mode", ["RGBA", "P", "CMYK"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_an_image_is_worked_on_upright_and_returned_as_stored(photo, orientation, mode):
    image = Image.fromarray(photo).convert(mode)
    exif = image.getexif()
    exif[274] = orientation
    image.info["exif"] = exif.tobytes()
    raster = as_raster(image)
    assert np.array_equal(raster.colour, ImageOps.exif_transpose(image).convert("RGB"))
    back = to_same_kind(image, raster, raster.colour)
    assert back.getexif()[274] == orientation
    assert np.array_equal(back.convert("RGB"), image.convert("RGB"))


@pytest.mark.parametrize("colours", [16, 256])
def test_a_faint_change_survives_a_palette(photo, colours):
    image = Image.fromarray(photo).quantize(colours)
    raster, change = as_raster(image), faint_change(photo.shape)
    back = to_same_kind(image, raster, quantised(raster.colour + change, np.uint8))
    made = (np.asarray(back.convert("RGB")) - raster.colour.astype(float)) @ LUMA
    assert (made * change[..., 0]).mean() / (change**2).mean() > 0.8
    assert made.std() < 5


def test_a_palette_keeps_each_pixels_alpha(photo):
    alpha = np.tile(np.repeat(np.uint8([0, 128, 255]), 48), (96, 1))
    image = Image.fromarray(np.dstack([photo, alpha])).quantize(64)
    raster = as_raster(image)
    back = to_same_kind(image, raster, quantised(raster.colour + faint_change(photo.shape), np.uint8))
    assert np.array_equal(back.convert("RGBA").getchannel("A"), image.convert("RGBA").getchannel("A"))


def test_black_ink_is_left_alone(photo):
    inks = np.dstack([255 - photo // 2 - 64, photo[..., 1] // 2])
    image = Image.frombytes("CMYK", (144, 96), inks.tobytes())
    raster = as_raster(image)
    wanted = quantised(raster.colour + faint_change(photo.shape), np.uint8)
    back = to_same_kind(image, raster, wanted)
    assert np.array_equal(np.asarray(back)[..., 3], inks[..., 3])
    assert np.abs(as_raster(back).colour - wanted.astype(int)).max() <= 1


def test_a_transparent_colour_covers_the_same_pixels():
    image = Image.fromarray(np.uint8([[10, 9, 50]]))
    image.info["transparency"] = 10
    raster = as_raster(image)
    assert np.asarray(to_same_kind(image, raster, raster.colour + 1)).tolist() == [[10, 9, 51]]
