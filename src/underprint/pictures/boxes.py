"""The boxes of ISO/IEC 14496-12, of which AVIF, HEIC, JPEG XL and C2PA's JUMBF are all made."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator

from underprint.pictures.limits import counted
from underprint.pictures.picture_file import truncated

Box = tuple[bytes, bytes]
"""A box's four-letter type, and its content."""

_HEADER = struct.Struct(">I4s")
_TO_THE_END, _LONG = 0, 1


def walk(data: bytes) -> Iterator[Box]:
    """Each box in turn. Raises PictureError on reaching one that `data` does not hold whole."""
    return counted(_boxes(data), "boxes")


def split(data: bytes) -> list[Box]:
    """The boxes that `data` consists of.

    >>> split(join([(b"jumd", b"label"), (b"free", b"")]))
    [(b'jumd', b'label'), (b'free', b'')]
    """
    return list(walk(data))


def join(boxes: Iterable[Box]) -> bytes:
    return b"".join(part for kind, content in boxes for part in (_HEADER.pack(8 + len(content), kind), content))


def _boxes(data: bytes) -> Iterator[Box]:
    position = 0
    while position < len(data):
        size, kind = _HEADER.unpack(data[position : position + 8].ljust(8))
        start = position + 8
        if size == _LONG:
            size, start = int.from_bytes(data[start : start + 8]), start + 8
        end = len(data) if size == _TO_THE_END else position + size
        if not start <= end <= len(data):
            raise truncated()
        yield kind, data[start:end]
        position = end
