"""PIL images to rasters and back, as stored: orientation is the caller's concern."""

from __future__ import annotations

import io
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from underprint.pictures.arrays import checked_samples
from underprint.pictures.inks import Inks
from underprint.pictures.palette import Palette
from underprint.pictures.raster import Pixels, Raster, check_size

# Modes that are worked on in another one.
_WORKING_MODES = {
    "1": "L",
    "La": "LA",
    "RGBa": "RGBA",
    "RGBX": "RGB",
    "YCbCr": "RGB",
    "HSV": "RGB",
    "LAB": "RGB",
}


def from_image(image: Image.Image) -> Raster:
    """The pixels of an image in any mode."""
    check_size(image.height, image.width)
    image.load()
    if image.mode in ("P", "PA"):
        return _from_palette_image(image)
    samples = np.asarray(image.convert(_WORKING_MODES[image.mode]) if image.mode in _WORKING_MODES else image)
    if image.mode == "CMYK":
        return Inks(samples).raster()
    if image.mode == "I" and samples.min() >= 0 and samples.max() < 2**16:
        samples = samples.astype(np.uint8 if samples.max() < 2**8 else np.uint16)
    return Raster.from_channels(checked_samples(samples))


def to_image(raster: Raster) -> Image.Image:
    """An image in the raster's natural mode. Pillow has none for colour deeper than 8 bits."""
    if isinstance(raster.native, Inks):
        return Image.frombytes("CMYK", raster.colour.shape[1::-1], raster.native.amounts.tobytes())
    if isinstance(raster.native, Palette):
        image = Image.fromarray(raster.native.indices)
        image.putpalette(raster.native.entries[:, :3].tobytes())
        if raster.native.has_transparency:
            image.info["transparency"] = _transparency(raster.native.entries[:, 3])
        return image
    return Image.fromarray(raster.channels())


def saved(raster: Raster, format: str, **options: Any) -> bytes:
    """The file that Pillow writes for `raster`."""
    buffer = io.BytesIO()
    to_image(raster).save(buffer, format, **options)
    return buffer.getvalue()


def to_image_like(raster: Raster, model: Image.Image) -> Image.Image:
    """An image in `model`'s mode; only a 1-bit model, which can hold nothing faint, gives 8-bit grey."""
    if model.mode.startswith("I"):
        samples = raster.channels().astype(np.asarray(model).dtype)
        return Image.frombytes(model.mode, model.size, samples.tobytes())
    if model.mode in ("L", "RGB") and "transparency" in model.info:
        raster = replace(raster, colour=_with_same_keyed_pixels(raster.colour, model))
    image = to_image(raster)
    if model.mode == "PA":
        image.putalpha(model.getchannel("A"))
    return image if model.mode in (image.mode, "1") else image.convert(model.mode)


def _from_palette_image(image: Image.Image) -> Raster:
    # Pillow keeps a palette's alpha in three different places; converting a strip of every index reads them all.
    strip = Image.frombytes("P", (256, 1), bytes(range(256)))
    strip.putpalette(image.getpalette("RGBA") or [], "RGBA")
    strip.info = image.info
    entries = np.asarray(strip.convert("RGBA"))[0]
    samples = np.asarray(image)
    if image.mode == "PA":
        return replace(Palette(samples[..., 0], entries).raster(), alpha=samples[..., 1])
    return Palette(samples, entries).raster()


def _transparency(alphas: Pixels) -> int | bytes:
    """A palette's alpha as Pillow wants it: the one clear index, which GIF needs, or else a value for each entry."""
    (see_through,) = np.nonzero(alphas < 255)
    return int(see_through[0]) if len(see_through) == 1 and alphas.min() == 0 else alphas.tobytes()


def _with_same_keyed_pixels(colour: Pixels, model: Image.Image) -> Pixels:
    """Where one colour stands for "transparent", undo the change of pixels that would leave it or land on it."""
    before, keyed = np.atleast_3d(np.asarray(model)), model.info["transparency"]
    crossed = (before == keyed).all(axis=2) != (colour == keyed).all(axis=2)
    return np.where(crossed[..., None], before, colour)
