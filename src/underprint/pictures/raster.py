"""Pixels in the one shape that the rest of Underprint works on."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from underprint.errors import PictureError

Pixels = NDArray[Any]

MAX_PIXELS = 256_000_000
LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # of red, green and blue, as in JPEG


class Native(Protocol):
    """The real channels of a picture whose `Raster.colour` is only a view of them."""

    def recoloured(self, old_colour: Pixels, new_colour: Pixels) -> Native:
        """These channels, changed as their RGB view was."""

    def turned(self, orientation: int) -> Native:
        """These channels, as a viewer shows them under an EXIF orientation."""


@dataclass(frozen=True, eq=False)
class Raster:
    """An upright picture. Its arrays may be the caller's own, so never write to them.

    Attributes:
        colour: H x W x 1 (grey) or H x W x 3 (RGB); uint8, uint16, or float32 in 0..1.
        alpha: H x W, of the same type and not premultiplied; or None.
        native: the inks or palette behind `colour`, if any.
        reduced_from: the file's own (height, width), if `colour` was decoded at a smaller size.
        caveat: why this is less than the file holds, in words for the user; only `read_for_detection` sets it.
        hides_nothing: whether the source's pixels under full transparency are gone already.
    """

    colour: Pixels = field(repr=False)
    alpha: Pixels | None = field(default=None, repr=False)
    native: Native | None = field(default=None, repr=False)
    reduced_from: tuple[int, int] | None = None
    caveat: str | None = None
    hides_nothing: bool = False

    @property
    def full_size(self) -> tuple[int, int]:
        """The picture's (height, width) before any reduced decoding."""
        return self.reduced_from or (self.colour.shape[0], self.colour.shape[1])

    @classmethod
    def from_channels(cls, channels: Pixels) -> Raster:
        """Split H x W, or H x W x 1 to 4, into colour and alpha without copying."""
        channels = np.atleast_3d(channels)
        if channels.shape[2] in (2, 4):
            return cls(channels[..., :-1], channels[..., -1])
        return cls(channels)

    def channels(self) -> Pixels:
        """Colour and alpha in one array, as codecs take them: H x W for plain grey, else H x W x 2 to 4."""
        if self.alpha is not None:
            return np.dstack([self.colour, self.alpha])
        return self.colour[..., 0] if self.colour.shape[2] == 1 else self.colour

    def recoloured(self, new_colour: Pixels) -> Raster:
        """This picture with `new_colour`, which is carried through to its inks or palette."""
        if new_colour.shape != self.colour.shape:
            raise PictureError(f"the new pixels have the shape {new_colour.shape}, not {self.colour.shape}")
        new_colour = to_depth(new_colour, self.colour.dtype)
        native = self.native and self.native.recoloured(self.colour, new_colour)
        return Raster(new_colour, self.alpha, native, hides_nothing=self.hides_nothing)

    def at_depth(self, dtype: DTypeLike) -> Raster:
        """Colour and alpha as `dtype`, without inks or palette."""
        alpha = None if self.alpha is None else to_depth(self.alpha, dtype)
        return Raster(to_depth(self.colour, dtype), alpha, hides_nothing=self.hides_nothing)


def white_level(dtype: DTypeLike) -> int:
    """The value of white: 255, 65535, or 1 for floats."""
    kind = np.dtype(dtype)
    return 256**kind.itemsize - 1 if kind.kind == "u" else 1


def to_depth(pixels: Pixels, dtype: DTypeLike) -> Pixels:
    """`pixels` rescaled to `dtype`'s range, or themselves if they have that type already."""
    if pixels.dtype == dtype:
        return pixels
    return quantised(pixels * np.float32(white_level(dtype) / white_level(pixels.dtype)), dtype)


def quantised(values: Pixels, dtype: DTypeLike) -> Pixels:
    """Floats that are on `dtype`'s scale, clipped and rounded to it."""
    clipped = np.clip(values, 0, white_level(dtype))
    if np.dtype(dtype).kind == "u":
        np.rint(clipped, out=clipped)
    stored: Pixels = clipped.astype(dtype, copy=False)
    return stored


def to_bits(pixels: Pixels, bits: int) -> Pixels:
    """16-bit `pixels` rescaled so that white is 2 ** `bits` - 1."""
    return quantised(pixels * np.float32((2**bits - 1) / 65535), np.uint16)


def from_bits(samples: Pixels, bits: int) -> Pixels:
    """`samples` whose white is 2 ** `bits` - 1, rescaled to fill 8 or 16 bits."""
    if bits in (8, 16):
        return samples
    dtype = np.uint8 if bits < 8 else np.uint16
    return quantised(samples * np.float32(white_level(dtype) / (2**bits - 1)), dtype)


def check_size(height: int, width: int, max_pixels: int = MAX_PIXELS) -> None:
    """Refuse a picture that is empty or past the limit; called before its pixels are decoded."""
    if height < 1 or width < 1:
        raise PictureError(f"the picture is empty ({width}x{height} pixels)")
    if height * width > max_pixels:
        raise PictureError(
            f"the picture has {width}x{height} pixels, over the limit of {max_pixels / 10**6:g} megapixels"
        )
