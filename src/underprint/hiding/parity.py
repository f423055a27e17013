"""Chips in the parity of 8x8 DCT coefficients: quantisation index modulation (Chen and Wornell, 2001).

A coefficient is moved to an even multiple of a step for a chip of 1, and to an odd one for -1. The change depends on
the cover, which is why the cover does not disturb it.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from underprint.hiding.contents import Floats
from underprint.pictures import Pixels

BLOCK = 8


def dct_basis(frequencies: int, samples: int) -> Floats:
    """The first rows of the orthonormal DCT-II."""
    period = 4 * samples  # looking the cosines up is several times as fast as working each one out
    cosines = (np.cos(np.arange(period) * (2 * np.pi / period)) * np.sqrt(2 / samples)).astype(np.float32)
    basis: Floats = cosines[np.outer(np.arange(frequencies), np.arange(1, 2 * samples, 2)) % period]
    basis[0] /= np.sqrt(2)
    return basis


def block_patterns(frequencies: list[tuple[int, int]]) -> Floats:
    """For each vertical and horizontal frequency, its 64 samples."""
    basis = dct_basis(BLOCK, BLOCK)
    return np.stack([np.outer(basis[down], basis[across]).ravel() for down, across in frequencies])


def as_blocks(pixels: Pixels) -> Pixels:
    """A view of rows x columns x 8 x 8, and of any further axes."""
    rows, columns = (length // BLOCK for length in pixels.shape[:2])
    whole = pixels[: rows * BLOCK, : columns * BLOCK]
    return whole.reshape(rows, BLOCK, columns, BLOCK, *pixels.shape[2:]).swapaxes(1, 2)


def nearest(steps: Floats, chips: NDArray[np.int8]) -> Floats:
    """The whole numbers nearest to `steps` that have the parity of `chips`."""
    odd = chips < 0
    targets: Floats = np.rint((steps - odd) / 2) * 2 + odd
    return targets


def soft_chips(steps: Floats) -> Floats:
    """1 at an even number, -1 at an odd one, and weaker in between."""
    chips: Floats = np.cos(np.pi * steps)
    return chips
