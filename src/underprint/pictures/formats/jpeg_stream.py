"""The segments of a JPEG stream, found without decoding it."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from underprint.pictures.limits import too_many

START = b"\xff\xd8"
APP0, COMMENT = 0xE0, 0xFE
MAX_CONTENT = 65533

MAX_SCANS = 64
"""Encoders make about ten, and each one makes the decoder visit every block."""

_MAX_SEGMENTS = 10_000
_END, _SCAN, _RESTART_INTERVAL = 0xD9, 0xDA, 0xDD
_SEQUENTIAL = (0xC0, 0xC1, 0xC9)
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
# A marker that is not a stuffed byte, a restart or padding.
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")
_END_OF_SCAN = re.compile(rb"\xff[^\0\xd0-\xd7\xff]")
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
class Scan:
    """A scan's header, and where its coded data lies."""

    header: bytes
    start: int
    end: int
    restart_interval: int


@dataclass(frozen=True)
class Stream:
    """The `segments` before the first scan, the `scans`, and where in the data the stream ends.

    Attributes:
        complete: whether it has its end marker; if not, `end` is as far as it goes.
    """

    segments: list[Segment]
    scans: list[Scan]
    end: int
    complete: bool

    @property
    def first_scan(self) -> int:
        """Where its marker lies."""
        return self.scans[0].start - len(self.scans[0].header) - 4

    @property
    def frame(self) -> Segment | None:
        return next((segment for segment in self.segments if segment.marker in _FRAMES), None)

    def contents(self, marker: int, prefix: bytes = b"") -> list[bytes]:
        """What follows `prefix` in each segment that has this marker and starts so."""
        return [s.content[len(prefix) :] for s in self.segments if s.marker == marker and s.content.startswith(prefix)]


def parse(data: bytes, start: int = 0, *, strict: bool = False) -> Stream:
    """The stream whose start marker is at `start`. Like libjpeg it skips stray bytes, unless it is `strict`."""
    segments: list[Segment] = []
    scans: list[Scan] = []
    restart_interval = 0
    found = (_MARKER.match if strict else _MARKER.search)(data, position := start + 2)
    for _ in range(_MAX_SEGMENTS):
        if not found:
            return Stream(segments, scans, len(data) if scans else min(position, len(data)), complete=False)
        marker, position = data[found.start() + 1], found.end()
        if marker in (_END, START[1]):
            return Stream(segments, scans, position if marker == _END else found.start(), complete=marker == _END)
        end = position + max(int.from_bytes(data[position : position + 2]), 2)
        content, position = data[position + 2 : end], end
        if marker == _SCAN:
            found = _END_OF_SCAN.search(data, position)
        else:
            found = (_MARKER.match if strict and not scans else _MARKER.search)(data, position)
        if marker == _RESTART_INTERVAL:
            restart_interval = int.from_bytes(content[:2])
        if marker == _SCAN and end <= len(data):
            scans.append(Scan(content, end, found.start() if found else len(data), restart_interval))
            if found and _is_followed_by_other_data(data, found.start(), segments, scans):
                return Stream(segments, scans, found.start(), complete=False)
        elif not scans:
            segments.append(Segment(marker, content))
    raise too_many("segments", _MAX_SEGMENTS)


def _is_followed_by_other_data(data: bytes, position: int, segments: list[Segment], scans: list[Scan]) -> bool:
    """Whether what ends the last of `scans` is no part of the stream, as where a phone leaves out the end marker."""
    if not _MARKER.match(data, position):
        return True
    is_only_scan = len(scans) == 1 and any(
        segment.marker in _SEQUENTIAL and segment.content[5:6] == scans[0].header[:1] for segment in segments
    )
    after = position + 2 + int.from_bytes(data[position + 2 : position + 4])
    return is_only_scan and bytes([0xFF, _END]) not in (data[position : position + 2], data[after : after + 2])


def embedded(data: bytes) -> Iterator[tuple[int, Stream]]:
    """Each JPEG that lies somewhere in `data`, and where it starts."""
    position, tries = 1, 0
    while found := _EMBEDDED_START.search(data, position):
        if (tries := tries + 1) > _MAX_SEGMENTS:
            raise too_many("embedded pictures", _MAX_SEGMENTS)
        stream = parse(data, found.start() - 1, strict=True)
        if stream.frame and stream.scans:
            yield found.start() - 1, stream
            position = max(stream.end, found.end())
        else:
            # Chance bytes can pass for a segment or two that span a real picture. Longer chains are searched once.
            position = found.end() if len(stream.segments) <= 2 else max(stream.end - 1, found.end())


def blank_embedded(data: bytes) -> bytes:
    """`data` with zeros in place of each JPEG in it."""
    blanked = bytearray(data)
    for start, stream in embedded(data):
        blanked[start : stream.end] = bytes(stream.end - start)
    return bytes(blanked)
