"""What a HEIF decoder may be given: only the items of one picture, each of them checked for size and damage."""

from __future__ import annotations

import itertools
import math
import re
import struct
from collections.abc import Iterator
from dataclasses import replace

from underprint.errors import PictureError
from underprint.pictures.bits import Bits
from underprint.pictures.formats.heif_boxes import Container, Item
from underprint.pictures.limits import check_work, counted
from underprint.pictures.picture_file import DecodeOptions, damaged
from underprint.pictures.raster import check_size

ALPHA = re.compile(rb"auxiliary:alpha|auxid:1\0")

# HEVC never has three zeros in a row, and AV1's arithmetic coder only a few.
_HOLE = bytes(48)
_MAX_UNITS = 1000
_AV1_SEQUENCE, _AV1_FRAMES = 1, (3, 6)
_HEVC_SEQUENCE, _HEVC_SLICES = 33, range(32)


def picture_alone(container: Container, number: int, coding: bytes, options: DecodeOptions) -> tuple[Container, bool]:
    """The picture with its tiles and alpha, and whether it is damaged. Salvage puts a whole tile for a damaged one."""
    picture = container.items[number]
    check_size(*picture.size, options.max_pixels)
    alphas = [own for own, item in container.pointing_to(number, b"auxl").items() if ALPHA.search(item.find(b"auxC"))]
    planes = {plane: _tiles(container, plane, coding) for plane in [number, *alphas[:1]]}
    alone = container.only({*planes, *itertools.chain(*planes.values())}, number)
    is_damaged = not all(item.whole for item in container.items.values())
    for plane, tiles in planes.items():
        broken = {tile for tile in set(tiles) if not alone.items[tile].whole or _HOLE in alone.items[tile].content}
        if broken and not options.salvage:
            raise damaged()
        stand_in = next((alone.items[tile] for tile in tiles if tile not in broken), None)
        for tile in broken:
            item = alone.items[tile]
            alone.items[tile] = replace(item, content=stand_in.content if stand_in else _filled_out(item))
        is_damaged = is_damaged or bool(broken)
        work = {tile: _work(alone.items[tile]) for tile in set(tiles)}
        decoded = max(sum(work[tile] for tile in tiles), _canvas(alone.items[plane]))
        check_work(decoded, math.prod(picture.size), options.max_pixels)
    return alone, is_damaged


def _tiles(container: Container, number: int, coding: bytes) -> list[int]:
    """The coded items that make up a picture. Other ways to derive one are rare, and have had many flaws."""
    item = container.items[number]
    tiles = item.references.get(b"dimg", []) if item.kind == b"grid" else [number]
    if unread := {container.items[tile].kind for tile in tiles} - {coding}:
        raise PictureError(f"a picture made of {min(unread).decode('latin-1')!r} items is not read; convert it to PNG")
    return tiles


def _canvas(item: Item) -> int:
    if item.kind != b"grid":
        return 0
    return max(
        math.prod(item.size), math.prod(struct.unpack_from(">II" if item.content[1] & 1 else ">HH", item.content, 4))
    )


def _filled_out(item: Item) -> bytes:
    """Its data, with zeros for what its last unit lacks."""
    end = max((end for _, _, end in _units(item)), default=0)
    return item.content.ljust(min(end, len(item.content) + math.prod(item.size)), b"\0")


def _work(item: Item) -> int:
    """The pixels that decoding it makes, by the stream's own word, which need not be the container's."""
    units = [(kind, item.content[start : min(end, start + 512)]) for kind, start, end in _units(item)]
    if item.kind == b"av01":
        sizes = [_av1_pixels(unit) for kind, unit in units if kind == _AV1_SEQUENCE]
        frames = sum(kind in _AV1_FRAMES for kind, _ in units)
    else:
        units += counted(_hevc_parameters(item.find(b"hvcC")), "parameter sets", _MAX_UNITS)
        sizes = [_hevc_pixels(unit) for kind, unit in units if kind == _HEVC_SEQUENCE]
        frames = sum(kind in _HEVC_SLICES and unit[2:3] >= b"\x80" for kind, unit in units)
    return max([math.prod(item.size), *sizes]) * max(frames, 1)


def _units(item: Item) -> Iterator[tuple[int, int, int]]:
    """The type, start and end of each of AV1's OBUs or HEVC's NAL units."""
    units = (
        _av1_units(item.content) if item.kind == b"av01" else _hevc_units(item.content, item.find(b"hvcC")[21] % 4 + 1)
    )
    return counted(units, "units in a tile", _MAX_UNITS)


def _av1_units(data: bytes) -> Iterator[tuple[int, int, int]]:
    position = 0
    while position < len(data):
        header = data[position]
        start = position + 1 + (header >> 2 & 1)
        length = 0 if header & 2 else max(len(data) - start, 0)
        for count, byte in enumerate(data[start : start + 8] if header & 2 else b""):
            length, start = length | (byte & 0x7F) << 7 * count, start + 1
            if byte < 0x80:
                break
        yield header >> 3 & 15, start, (position := start + length)


def _av1_pixels(sequence_header: bytes) -> int:
    bits = Bits(sequence_header)
    if bits.take(5) & 1:  # the short header of a still picture
        bits.take(5)
    else:
        delay_bits = 0
        if bits.take(1):  # timing
            if bits.take(65) & 1:
                bits.golomb()
            if bits.take(1):  # a model of the decoder
                delay_bits = bits.take(5) + 1
                bits.take(42)
        has_display_delay = bits.take(1)
        for _ in range(bits.take(5) + 1):  # operating points
            bits.take(1 if bits.take(17) % 32 > 7 else 0)
            bits.take(2 * delay_bits + 1 if delay_bits and bits.take(1) else 0)
            bits.take(4 if has_display_delay and bits.take(1) else 0)
    width_bits, height_bits = bits.take(4) + 1, bits.take(4) + 1
    return (bits.take(width_bits) + 1) * (bits.take(height_bits) + 1)


def _hevc_units(data: bytes, length_bytes: int) -> Iterator[tuple[int, int, int]]:
    position = 0
    while (start := position + length_bytes) < len(data):
        yield data[start] >> 1 & 63, start, (position := start + int.from_bytes(data[position:start]))


def _hevc_parameters(configuration: bytes) -> Iterator[tuple[int, bytes]]:
    position = 23
    for _ in range(configuration[22]):
        count, position = int.from_bytes(configuration[position + 1 : position + 3]), position + 3
        for _ in range(count):
            start = position + 2
            position = start + int.from_bytes(configuration[position:start])
            yield configuration[start] >> 1 & 63, configuration[start:position]


def _hevc_pixels(sequence_parameters: bytes) -> int:
    bits = Bits(sequence_parameters[2:512].replace(b"\0\0\3", b"\0\0"))
    sub_layers = bits.take(8) >> 1 & 7
    bits.take(96)  # profile, tier and level
    present = [bits.take(2) for _ in range(8 if sub_layers else 0)][:sub_layers]
    bits.take(sum(88 * (flags >> 1) + 8 * (flags & 1) for flags in present))
    _number, chroma = bits.golomb(), bits.golomb()
    bits.take(1 if chroma == 3 else 0)
    return bits.golomb() * bits.golomb()
