"""Raw frames in ffmpeg's NUT container, the only one in which a pipe carries their exact times.

The format is described at https://ffmpeg.org/nut.html. Only our own ffmpeg's output is parsed, so checksums are
skipped. They do not cover pixels, which can therefore be changed on the way to an encoder.
"""

from __future__ import annotations

import io
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

LARGEST_ELIDED = 4096  # a frame of no more bytes than this may have its first ones left out

_START = b"nut/multimedia container\0"
_PACKET, _MAIN, _STREAM, _SYNCPOINT = b"NMSK"
_CODED_PTS, _STREAM_ID, _SIZE_MSB, _CHECKSUM, _RESERVED, _HEADER_INDEX, _MATCH_TIME, _CODED = (
    1 << bit for bit in (3, 4, 5, 6, 7, 10, 11, 12)
)


@dataclass(frozen=True)
class RawFrame:
    """One frame of the track with this number. `header` is all that lay between the frame before and its `data`."""

    track: int
    seconds: float
    size: tuple[int, int]
    header: bytes
    data: NDArray[np.uint8]


class _Code(NamedTuple):
    """What a frame's first byte stands for."""

    flags: int
    track: int
    ticks: int
    size_step: int
    size: int
    reserved: int


@dataclass
class _Track:
    tick: Fraction
    low_bits: int
    size: tuple[int, int]
    ticks: int = 0


class _Fields:
    """Reads numbers, and keeps the bytes that it has read."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.kept = file, bytearray()

    def take(self, count: int) -> bytes:
        data = self._file.read(count)
        if len(data) < count:
            raise EOFError
        self.kept += data
        return data

    def number(self) -> int:
        value = 0
        while (byte := self.take(1)[0]) & 128:
            value = (value | byte & 127) << 7
        return value | byte


def raw_frames(pipe: IO[bytes]) -> Iterator[RawFrame]:
    """Every whole frame in `pipe`."""
    try:
        yield from _Parser(pipe).frames()
    except EOFError:
        return


class _Parser:
    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe, self._fields = pipe, _Fields(pipe)
        self._clocks: list[Fraction] = []
        self._codes: list[_Code] = []
        self._tracks: dict[int, _Track] = {}

    def frames(self) -> Iterator[RawFrame]:
        self._fields.take(len(_START))
        while True:
            if (first := self._fields.take(1)[0]) == _PACKET:
                self._packet()
            else:
                yield self._frame(self._codes[first - (first > _PACKET)])

    def _packet(self) -> None:
        kind, length = self._fields.take(7)[0], self._fields.number()
        self._fields.take(4 if length > 4096 else 0)
        body = _Fields(io.BytesIO(self._fields.take(length)))
        if kind == _MAIN:
            self._main_header(body)
        elif kind == _STREAM:
            self._stream_header(body)
        elif kind == _SYNCPOINT:
            ticks, clock = divmod(body.number(), len(self._clocks))
            for track in self._tracks.values():
                track.ticks = ticks * self._clocks[clock] // track.tick

    def _main_header(self, body: _Fields) -> None:
        for _ in range(3 if body.number() > 3 else 2):  # any minor version, the count of tracks, and a distance
            body.number()
        self._clocks = [Fraction(body.number(), body.number()) for _ in range(body.number())]
        self._codes, lasting = [], [0, 1, 0]
        while len(self._codes) < 255:
            flags, given = body.number(), [body.number() for _ in range(body.number())]
            coded, step, track = lasting = given[:3] + lasting[len(given) :]
            size, reserved = [*given[3:5], 0, 0][:2]
            count = given[5] if len(given) > 5 else step - size
            ticks = (coded + 1) // 2 if coded % 2 else -coded // 2
            self._codes += [_Code(flags, track, ticks, step, size + more, reserved) for more in range(count)]

    def _stream_header(self, body: _Fields) -> None:
        number, _, _ = body.number(), body.number(), body.take(body.number())
        clock, low_bits, *_ = (body.number() for _ in range(5))
        body.take(body.number())
        width, height = body.number(), body.number()
        self._tracks.setdefault(number, _Track(self._clocks[clock], low_bits, (height, width)))

    def _frame(self, code: _Code) -> RawFrame:
        fields = self._fields
        flags = code.flags ^ fields.number() if code.flags & _CODED else code.flags
        number = fields.number() if flags & _STREAM_ID else code.track
        track = self._tracks[number]
        if flags & _CODED_PTS:
            coded, span = fields.number(), 1 << track.low_bits
            least = track.ticks - (span - 1) // 2
            track.ticks = coded - span if coded >= span else least + (coded - least) % span
        else:
            track.ticks += code.ticks
        data = np.empty(code.size + (fields.number() * code.size_step if flags & _SIZE_MSB else 0), np.uint8)
        for _ in range(bool(flags & _MATCH_TIME) + bool(flags & _HEADER_INDEX)):
            fields.number()
        for _ in range(fields.number() if flags & _RESERVED else code.reserved):
            fields.number()
        fields.take(4 if flags & _CHECKSUM else 0)
        header, fields.kept = bytes(fields.kept), bytearray()
        assert isinstance(self._pipe, io.BufferedIOBase)
        if self._pipe.readinto(data.data) < len(data):
            raise EOFError
        return RawFrame(number, float(track.ticks * track.tick), track.size, header, data)
