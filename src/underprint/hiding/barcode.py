"""Bits as a picture of black and white cells, to hide with `udh-robust` or `udh-screen`."""

from __future__ import annotations

import math

import numpy as np

from underprint.errors import OptionError
from underprint.pictures import Picture, Pixels, as_raster
from underprint.pictures.operations import resized

CELL_PIXELS = 4


def draw(data: bytes) -> Pixels:
    """A square grey picture with a cell for each bit, row by row, white for 1; 32 bytes make 64x64 pixels.

    >>> read(draw(b"order-42"), 8)
    b'order-42'
    """
    if not isinstance(data, bytes):
        raise OptionError(f"a barcode holds bytes, not {type(data).__name__}")
    side = _cells_per_side(len(data))
    cells = np.unpackbits(np.frombuffer(data, np.uint8), count=side**2).reshape(side, side)
    return (255 * cells).repeat(CELL_PIXELS, 0).repeat(CELL_PIXELS, 1)


def read(picture: Picture, length: int) -> bytes:
    """The `length` bytes in a revealed barcode. Nothing checks them: a damaged picture gives wrong bits."""
    side = _cells_per_side(length)
    cells = resized(as_raster(picture).at_depth(np.float32).colour, (side, side)).mean(2)
    return np.packbits(cells.ravel()[: 8 * length] > 0.5).tobytes()


def _cells_per_side(length: int) -> int:
    if length < 1:
        raise OptionError("a barcode holds at least one byte")
    return math.ceil(math.sqrt(8 * length))
