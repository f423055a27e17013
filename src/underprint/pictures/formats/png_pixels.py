"""Inflating a PNG's rows ourselves, since libpng would inflate whatever follows the last row too, without any limit."""

from __future__ import annotations

import math
import struct
import zlib

import imagecodecs

_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
# Where each pass starts and how it steps, across and down.
_PLAIN = [(0, 0, 1, 1)]
_ADAM7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]


def stored_rows(header: bytes, compressed: bytes) -> tuple[bytes, bool]:
    """Just the rows that `header` declares, as an uncompressed zlib stream; and whether all of them were there."""
    size = _size(header)
    try:
        rows = imagecodecs.deflate_decode(compressed, out=size)
    except imagecodecs.DeflateError:  # too long or cut short, and the fast decoder gives all or nothing
        rows = zlib.decompressobj().decompress(compressed, size)
    whole = len(rows) == size
    return bytes(imagecodecs.deflate_encode(rows if whole else rows + bytes(size - len(rows)), 0)), whole


def _size(header: bytes) -> int:
    width, height, bits, colour_type, interlaced = struct.unpack(">IIBB2xB", header)
    if bits not in (1, 2, 4, 8, 16):
        raise ValueError(f"{bits} bits a sample")
    size = 0
    for left, top, across, down in _ADAM7 if interlaced else _PLAIN:
        if columns := len(range(left, width, across)):
            size += len(range(top, height, down)) * (1 + math.ceil(columns * _CHANNELS[colour_type] * bits / 8))
    return size
