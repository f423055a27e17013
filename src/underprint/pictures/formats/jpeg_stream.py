"""The segments of a JPEG stream, found without decoding it."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

START = b"\xff\xd8"
APP0, COMMENT = 0xE0, 0xFE
MAX_CONTENT = 65533

_END, _SCAN = 0xD9, 0xDA
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
# A marker that is not a stuffed byte, a restart or padding.
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")
# Some cameras spoil the first byte of a preview, so it is not looked for.
_EMBEDDED_START = re.compile(rb"\xd8\xff[\xc0-\xc4\xdb\xdd\xe0-\xef\xfe]")


@dataclass(frozen=True)
class Segment:
    marker: int
    content: bytes

    @property
    def is_metadata(self) -> bool:
        return self.marker >= APP0

    def __bytes__(self) -> bytes:
        return struct.pack(">BBH", 0xFF, self.marker, len(self.content) + 2) + self.content


@dataclass(frozen=True)
class Stream:
    """The `segments` before the first scan, and where in the data the scans start and the stream ends.

    Attributes:
        complete: whether it has its end marker; if not, `end` is as far as it goes.
    """

    segments: list[Segment]
    scans: int | None
    end: int
    complete: bool

    @property
    def frame(self) -> Segment | None:
        return next((segment for segment in self.segments if segment.marker in _FRAMES), None)

    def contents(self, marker: int, prefix: bytes = b"") -> list[bytes]:
        """What follows `prefix` in each segment that has this marker and starts so."""
        return [s.content[len(prefix) :] for s in self.segments if s.marker == marker and s.content.startswith(prefix)]


def parse(data: bytes, start: int = 0, *, strict: bool = False) -> Stream:
    """The stream whose start marker is at `start`. Like libjpeg it skips stray bytes, unless it is `strict`."""
    segments: list[Segment] = []
    scans, position = None, start + 2
    while found := (_MARKER.match if strict and scans is None else _MARKER.search)(data, position):
        marker, position = data[found.start() + 1], found.end()
        if marker in (_END, START[1]):
            return Stream(segments, scans, position, complete=marker == _END)
        end = position + max(int.from_bytes(data[position : position + 2]), 2)
        if scans is None and marker == _SCAN:
            scans = found.start()
        elif scans is None:
            segments.append(Segment(marker, data[position + 2 : end]))
        position = end
    return Stream(segments, scans, min(position, len(data)) if scans is None else len(data), complete=False)


def embedded(data: bytes) -> Iterator[tuple[int, Stream]]:
    """Each JPEG that lies somewhere in `data`, and where it starts."""
    position = 1
    while found := _EMBEDDED_START.search(data, position):
        stream = parse(data, found.start() - 1, strict=True)
        if stream.frame and stream.scans is not None:
            yield found.start() - 1, stream
            position = stream.end if stream.complete else max(stream.end - 1, found.end())
        else:
            # Chance bytes can pass for a segment or two that span a real picture. Longer chains are searched once.
            position = found.end() if len(stream.segments) <= 2 else stream.end - 1


def blank_embedded(data: bytes) -> bytes:
    """`data` with zeros in place of each JPEG in it."""
    blanked = bytearray(data)
    for start, stream in embedded(data):
        blanked[start : stream.end] = bytes(stream.end - start)
    return bytes(blanked)
