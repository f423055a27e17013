"""What is hidden, for whom, and the few things done to pixels on the way."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from underprint.keys import Key
from underprint.pictures import Pixels, Raster, quantised, read
from underprint.pictures.pillow_images import saved

Floats = NDArray[np.float32]
Size = tuple[int, int]
"""Height and width."""

Secret = Pixels | bytes
"""A picture as H x W x 1 to 4 of uint8, or a file's bytes."""


@dataclass(frozen=True)
class Parcel:
    """One recipient's secrets. Only the paper's models, which have no key, take None."""

    key: Key | None
    secrets: list[Secret]


@dataclass(frozen=True)
class Lane:
    """One recipient's share of a container: every `count`-th place, from `index`."""

    index: int = 0
    count: int = 1

    @classmethod
    def up_to(cls, most: int) -> list[Lane]:
        return [cls(index, count) for count in range(1, most + 1) for index in range(count)]

    @property
    def places(self) -> slice:
        return slice(self.index, None, self.count)


def secret_pixels(raster: Raster) -> Pixels:
    return np.atleast_3d(raster.at_depth(np.uint8).channels())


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
    raster = Raster.from_channels(pixels)
    colour = raster.colour
    if raster.alpha is not None:
        colour = quantised(255 - (255 - colour) * (raster.alpha[..., None] / np.float32(255)), np.uint8)
    return colour if colour.shape[2] == 3 else colour.repeat(3, 2)


def added(cover: Pixels, residual: Pixels) -> Pixels:
    """`cover` plus `residual`, clipped and rounded to 8 bits."""
    return quantised(np.add(cover, residual, dtype=np.float32), np.uint8)


def through_jpeg(pixels: Pixels, quality: int) -> Pixels:
    """H x W x C, as it comes back from a JPEG with the usual tables and half-size chroma."""
    return read(saved(Raster.from_channels(pixels), "JPEG", quality=quality)).raster.colour
