"""Telling a JPEG with a zeroed or missing part from a whole one.

libjpeg fills in what is missing, and its Python bindings drop its warnings. So the scans are checked against the frame,
and where that leaves doubt the file is decoded again with noise at a scan's end: a whole scan uses all of its own
bytes, and none after them.
"""

from __future__ import annotations

import itertools
import math
import re
import struct
from collections.abc import Callable

import numpy as np

from underprint.pictures.formats.jpeg_stream import Scan, Stream
from underprint.pictures.raster import Pixels

_HUFFMAN_TABLES, _PROGRESSIVE, _ARITHMETIC = 0xC4, (0xC2, 0xCA), (0xC9, 0xCA)
_RESTART = re.compile(rb"\xff([\xd0-\xd7])")
_HOLE = bytes(256)
_NOISE = bytes(range(1, 255, 7)) * 28
_FILLED_IN = 128
_TAIL = 24  # fewer stray bytes than this after a scan are common, and harmless


def is_damaged(data: bytes, stream: Stream, pixels: Pixels, decode: Callable[[bytes], Pixels], thorough: bool) -> bool:
    """Whether `data`, which `decode` turned into `pixels`, has lost a part.

    Unless it is `thorough`, a file that shows no sign of damage is not decoded again, even if it has many scans.
    """
    assert stream.frame is not None
    if not _covers_the_frame(stream) or not all(_has_its_restarts(data, stream, scan) for scan in stream.scans):
        return True
    if stream.frame.marker in _ARITHMETIC:  # its decoder reads past the end by design
        return not stream.complete

    def changes(start: int, end: int, content: bytes) -> bool:
        return not np.array_equal(decode(data[:start] + content + data[end:]), pixels)

    last = stream.scans[-1]
    for scan in stream.scans if thorough or len(stream.scans) == 1 else ():
        if (hole := data.find(_HOLE, scan.start, scan.end)) < 0:
            continue
        if _zeros_can_be_flat(stream, scan) and (stream.complete or scan is not last):
            # Zeros then pass for many more blocks than they replace, and the end of the scan is never reached.
            rest = data[hole : scan.end].rstrip(b"\0")
            tail, end = min(len(rest.lstrip(b"\0")), _TAIL if thorough else len(_NOISE)), hole + len(rest)
            if tail >= _TAIL and not changes(end - tail, end, _NOISE[:tail]):
                return True
        elif changes(hole + 1, scan.end, _NOISE):  # zeros that follow the last row are only padding
            return True

    if len(stream.scans) == 1:
        in_doubt = pixels.shape[2] == 4 or bool((pixels[-1, -1] == _FILLED_IN).all())
    else:
        in_doubt = thorough
    if not in_doubt and stream.complete:
        return False
    ends = [scan.end for scan in stream.scans]
    pieces = [data[start:end] for start, end in zip([0, *ends], [*ends, len(data)], strict=True)]
    return not np.array_equal(decode(_NOISE.join(pieces)), pixels)


def _components(stream: Stream) -> dict[int, tuple[int, int]]:
    """Each component's samples across and down in one coding unit."""
    assert stream.frame is not None
    return {name: divmod(sampling, 16) for name, sampling, _ in struct.iter_unpack("3B", stream.frame.content[6:])}


def _covers_the_frame(stream: Stream) -> bool:
    """Whether the scans give every coefficient of every component, down to its last bit."""
    assert stream.frame is not None
    lowest_bits: dict[tuple[int, int], int] = {}
    for scan in stream.scans:
        first, last, bits = scan.header[-3:] if stream.frame.marker in _PROGRESSIVE else (0, 63, 0)
        for coefficient in itertools.product(scan.header[1:-3:2], range(first, last + 1)):
            if bits // 16 != lowest_bits.get(coefficient, 0):  # it refines what no scan has given
                return False
            lowest_bits[coefficient] = bits % 16
    return list(lowest_bits.values()).count(0) >= 64 * len(_components(stream))


def _has_its_restarts(data: bytes, stream: Stream, scan: Scan) -> bool:
    if not scan.restart_interval:
        return True
    assert stream.frame is not None
    height, width = struct.unpack_from(">xHH", stream.frame.content)
    components = _components(stream)
    across, down = (max(sampling) for sampling in zip(*components.values(), strict=True))
    own = components.get(scan.header[1], (1, 1)) if scan.header[0] == 1 else (1, 1)
    units = math.ceil(width * own[0] / (8 * across)) * math.ceil(height * own[1] / (8 * down))
    count = math.ceil(units / scan.restart_interval) - 1
    expected = (bytes(range(0xD0, 0xD8)) * (count // 8 + 1))[:count]
    return b"".join(_RESTART.findall(data, scan.start, scan.end)).startswith(expected)


def _zeros_can_be_flat(stream: Stream, scan: Scan) -> bool:
    """Whether a whole scan may hold many zeros, as it does where the code for "end of block" is all zeros."""
    assert stream.frame is not None
    if stream.frame.marker in _PROGRESSIVE:  # a band of AC coefficients counts its flat blocks instead
        return scan.header[-3] == scan.header[-2]
    for tables in stream.contents(_HUFFMAN_TABLES):
        while len(tables) > 17:
            if tables[0] == 0x10:  # the first table for AC coefficients, whose first symbol has that code
                return tables[17] == 0
            tables = tables[17 + sum(tables[1:17]) :]
    return False
