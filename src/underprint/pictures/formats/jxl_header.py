"""The header of a JPEG XL codestream (ISO/IEC 18181-1), of which imagecodecs tells nothing."""

from __future__ import annotations

from dataclasses import dataclass, field

from underprint.pictures import colour
from underprint.pictures.bits import Bits
from underprint.pictures.limits import too_many

ALPHA, BLACK = 0, 4

_MAX_EXTRA_CHANNELS = 4
_SPOT_COLOUR, _SENSOR = 2, 5
_RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))
_GREY, _XYB = 1, 2
_D65, _CUSTOM, _DCI = 1, 2, 11
_WHITES = {_D65: colour.SRGB[:2], 10: (1 / 3, 1 / 3), _DCI: colour.PRIMARIES[11][:2]}
_P3_BY_WHITE = {_D65: 12, _DCI: 11}


@dataclass
class Header:
    """`cicp` or else `profile` gives the colour space, unless the stream `has_icc` of its own."""

    height: int
    width: int
    orientation: int = 1
    animated: bool = False
    bits: int = 8
    extra_channels: list[int] = field(default_factory=list)
    premultiplied: bool = False
    lossy: bool = True
    has_icc: bool = False
    cicp: tuple[int, int] | None = None
    profile: bytes = b""


class _Fields(Bits):
    def number(self, *choices: tuple[int, int]) -> int:
        """One of four kinds of number, each given by its offset and its count of bits."""
        offset, count = choices[self.take(2)]
        return offset + self.take(count)

    def choice(self) -> int:
        return self.number((0, 0), (1, 0), (2, 4), (18, 6))

    def size(self) -> tuple[int, int]:
        small = self.take(1)

        def side() -> int:
            return 8 * (self.take(5) + 1) if small else self.number((1, 9), (1, 13), (1, 18), (1, 30))

        height, ratio = side(), self.take(3)
        return height, height * _RATIOS[ratio - 1][0] // _RATIOS[ratio - 1][1] if ratio else side()

    def skip_preview_size(self) -> None:
        kinds = ((16, 0), (32, 0), (1, 5), (33, 9)) if self.take(1) else ((1, 6), (65, 8), (321, 10), (1345, 12))
        self.number(*kinds)
        if not self.take(3):
            self.number(*kinds)

    def depth(self) -> int:
        if not self.take(1):
            return self.number((8, 0), (10, 0), (12, 0), (1, 6))
        bits = self.number((32, 0), (16, 0), (24, 0), (1, 6))
        self.take(4)
        return bits

    def coordinates(self, count: int) -> list[float]:
        packed = (self.number((0, 19), (1 << 19, 19), (1 << 20, 20), (1 << 21, 21)) for _ in range(count))
        return [(value >> 1 ^ -(value & 1)) / 10**6 for value in packed]


def parse(codestream: bytes) -> Header:
    fields = _Fields(codestream[2:8192], low_first=True)
    header = Header(*fields.size())
    if fields.take(1):  # all is as by default
        return header
    if fields.take(1):
        header.orientation = fields.take(3) + 1
        if fields.take(1):
            fields.size()
        if fields.take(1):
            fields.skip_preview_size()
        if fields.take(1):
            header.animated = True
            fields.number((100, 0), (1000, 0), (1, 10), (1, 30))
            fields.number((1, 0), (1001, 0), (1, 8), (1, 10))
            fields.number((0, 0), (0, 3), (0, 16), (0, 32))
            fields.take(1)
    header.bits = fields.depth()
    fields.take(1)
    if (count := fields.number((0, 0), (1, 0), (2, 4), (1, 12))) > _MAX_EXTRA_CHANNELS:
        raise too_many("extra channels", _MAX_EXTRA_CHANNELS)
    for _ in range(count):
        _read_extra_channel(fields, header)
    header.lossy = bool(fields.take(1))
    if not fields.take(1):
        _read_colour_space(fields, header)
    return header


def _read_extra_channel(fields: _Fields, header: Header) -> None:
    if fields.take(1):
        header.extra_channels.append(ALPHA)
        return
    header.extra_channels.append(kind := fields.choice())
    fields.depth()
    fields.number((0, 0), (3, 0), (4, 0), (1, 3))
    fields.take(8 * fields.number((0, 0), (0, 4), (16, 5), (48, 10)))  # its name
    if kind == ALPHA:
        header.premultiplied = bool(fields.take(1))
    elif kind == _SPOT_COLOUR:
        fields.take(64)
    elif kind == _SENSOR:
        fields.number((1, 0), (0, 2), (3, 4), (19, 8))


def _read_colour_space(fields: _Fields, header: Header) -> None:
    header.has_icc, space = bool(fields.take(1)), fields.choice()
    if header.has_icc or space == _XYB:
        return
    white = fields.choice()
    points = fields.coordinates(2) if white == _CUSTOM else list(_WHITES[white])
    primaries = 1 if space == _GREY else fields.choice()
    points += fields.coordinates(6) if primaries == _CUSTOM else colour.PRIMARIES[primaries][2:]
    gamma = 10**7 / fields.take(24) if fields.take(1) else None
    transfer = 0 if gamma else fields.choice()
    if not gamma and primaries != _CUSTOM and (white == _D65 or (white, primaries) == (_DCI, 11)):
        header.cicp = _P3_BY_WHITE[white] if primaries == 11 else primaries, transfer
    else:
        header.profile = colour.profile_for(points, gamma or colour.GAMMAS.get(transfer), grey=space == _GREY)
