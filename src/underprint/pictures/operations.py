"""A few plain things to do to H x W x C pixels."""

from __future__ import annotations

import cv2
import numpy as np

from underprint.pictures.conversion import on_white
from underprint.pictures.files import read
from underprint.pictures.pillow_images import saved
from underprint.pictures.raster import Pixels, Raster, quantised

Size = tuple[int, int]
"""Height and width."""


def size_of(pixels: Pixels) -> Size:
    return pixels.shape[0], pixels.shape[1]


def resized(pixels: Pixels, size: Size) -> Pixels:
    """H x W x C at another size: averaged going down, bicubic going up."""
    if size == size_of(pixels):
        return pixels
    shrinking = size[0] * size[1] < pixels.shape[0] * pixels.shape[1]
    interpolation = cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC
    return np.atleast_3d(cv2.resize(np.ascontiguousarray(pixels), size[::-1], interpolation=interpolation))


def opaque_rgb(pixels: Pixels) -> Pixels:
    """Three channels, with transparency laid on white: dropping it would show what it covers."""
    colour = on_white(Raster.from_channels(pixels)).colour
    return colour if colour.shape[2] == 3 else colour.repeat(3, 2)


def added(cover: Pixels, residual: Pixels) -> Pixels:
    """`cover` plus `residual`, clipped and rounded to 8 bits."""
    return quantised(np.add(cover, residual, dtype=np.float32), np.uint8)


def through_jpeg(pixels: Pixels, quality: int) -> Pixels:
    """H x W x C, as it comes back from a JPEG with the usual tables and half-size chroma."""
    return read(saved(Raster.from_channels(pixels), "JPEG", quality=quality)).raster.colour
