"""A picture's lowest frequencies, counted in cycles across the whole picture, so that resizing leaves them alone."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from underprint.hiding.contents import Floats
from underprint.hiding.parity import dct_basis
from underprint.pictures import LUMA, Pixels, quantised
from underprint.pictures.operations import Size, size_of

_PIXELS_AT_ONCE = 2**18  # strips that stay in the processor's cache


@dataclass(frozen=True)
class Channel:
    """The sum of a pixel's samples by `weights`. It rises by 1 when `colour` is added to the pixel."""

    weights: Floats
    colour: Floats

    @classmethod
    def brightness(cls, pixels: Pixels) -> Channel:
        ones = np.ones(pixels.shape[2], np.float32)
        return cls(LUMA if len(ones) == 3 else ones, ones)


BLUE_DIFFERENCE = Channel(
    np.array([-0.168736, -0.331264, 0.5], np.float32), np.array([0, -0.344136, 1.772], np.float32)
)
"""JPEG's Cb."""


@dataclass(frozen=True)
class Spectrum:
    """The corner of a picture's DCT, scaled so that its squares add up to the picture's mean square."""

    values: Floats

    @classmethod
    def of(cls, pixels: Pixels, channel: Channel, size: Size) -> Spectrum:
        """The first `size` frequencies of a channel."""
        down, across = _bases(size, size_of(pixels))
        rows = np.concatenate([pixels[strip] @ channel.weights @ across.T for strip in _strips(pixels)])
        return cls(np.asarray(down @ rows / _scale(size_of(pixels)), np.float32))

    def thumbnail(self, size: Size) -> Floats:
        """The picture at `size`, with every frequency that fits unweakened, and no other."""
        down, across = _bases(size, size)
        return down.T @ self.values[: size[0], : size[1]] @ across * _scale(size)

    def distortions(self, size: Size) -> list[Floats]:
        """What edits add to the `thumbnail`, each in some amount: a shift along each diagonal, blur and contrast."""
        values, (down, across) = self.values[: size[0], : size[1]] * _scale(size), _bases(size, size)
        rows, columns = (np.arange(length, dtype=np.float32) / length for length in size)
        lower, further = _slopes(size[0]).T @ values @ across, down.T @ values @ _slopes(size[1])
        blur = down.T @ (values * (rows[:, None] ** 2 + columns**2)) @ across
        return [lower + further, blur, lower - further, self.thumbnail(size)]


def add_thumbnail(pixels: Pixels, change: Floats, channel: Channel) -> Pixels:
    """8-bit `pixels`, with `change` enlarged to their size and added to `channel`, and so to its thumbnail."""
    size = size_of(change)
    (small_down, small_across), (down, across) = _bases(size, size), _bases(size, size_of(pixels))
    scale = _scale(size_of(pixels)) / _scale(size)
    rows, changed = down.T @ (small_down @ change @ small_across.T * scale), np.empty(pixels.shape, np.uint8)
    for strip in _strips(pixels):
        enlarged = rows[strip] @ across
        for index, amount in enumerate(channel.colour):
            changed[strip, :, index] = quantised(pixels[strip, :, index] + enlarged * amount, np.uint8)
    return changed


def _scale(size: Size) -> np.float32:
    return np.float32(math.sqrt(math.prod(size)))


def _bases(frequencies: Size, samples: Size) -> tuple[Floats, Floats]:
    return dct_basis(frequencies[0], samples[0]), dct_basis(frequencies[1], samples[1])


def _slopes(length: int) -> Floats:
    """The derivatives of the rows of the DCT."""
    radians = np.arange(length)[:, None] * np.pi / length
    slopes: Floats = (-radians * np.sin(radians * np.arange(0.5, length)) * math.sqrt(2 / length)).astype(np.float32)
    return slopes


def _strips(pixels: Pixels) -> list[slice]:
    rows = max(1, _PIXELS_AT_ONCE // pixels.shape[1])
    return [slice(top, top + rows) for top in range(0, len(pixels), rows)]
