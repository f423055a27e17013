"""The items of HEIF, the container of both AVIF and HEIC (ISO/IEC 23008-12)."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Iterable
from dataclasses import dataclass, field

from underprint.errors import PictureError
from underprint.pictures.bits import Bits
from underprint.pictures.boxes import Box, join, split, walk
from underprint.pictures.limits import MAX_PARTS, too_many
from underprint.pictures.picture_file import truncated

XMP_TYPE = b"application/rdf+xml"

_MAX_ITEMS = 10_000
_ESSENTIAL = (b"av1C", b"hvcC", b"clap", b"irot", b"imir", b"a1op", b"lsel")


@dataclass
class Item:
    """A picture, a tile or a piece of metadata.

    Attributes:
        description: what follows its type in its entry: a name and, for XMP, a media type.
        content: as much of its data as the file holds; `whole` says whether that is all.
        references: the items that it points to, by the kind of reference.
    """

    kind: bytes
    description: bytes = b"\0"
    content: bytes = b""
    whole: bool = True
    hidden: bool = False
    properties: list[Box] = field(default_factory=list)
    references: dict[bytes, list[int]] = field(default_factory=dict)

    def find(self, kind: bytes, prefix: bytes | tuple[bytes, ...] = b"") -> bytes:
        """The first property of this kind that starts so; empty if there is none."""
        return next((content for name, content in self.properties if name == kind and content.startswith(prefix)), b"")

    @property
    def size(self) -> tuple[int, int]:
        """Its height and width, before any crop or rotation."""
        width, height = struct.unpack_from(">4xII", self.find(b"ispe").ljust(12, b"\0"))
        return height, width


@dataclass
class Container:
    """A file's top-level boxes, its items by number, and the number of its primary picture."""

    top: list[Box]
    items: dict[int, Item]
    primary: int

    @classmethod
    def parse(cls, data: bytes) -> Container:
        top: list[Box] = []
        try:
            top.extend(walk(data))
        except PictureError:
            # Phones append data of their own, which is no box. What a cut file lacks shows in its items.
            if b"meta" not in dict(top):
                raise
        if b"meta" not in dict(top):
            raise truncated()
        meta = dict(split(dict(top)[b"meta"][4:]))
        items = _listed_items(meta[b"iinf"])
        _add_contents(items, meta[b"iloc"], data, meta.get(b"idat", b""))
        _add_properties(items, split(meta[b"iprp"]))
        _add_references(items, meta.get(b"iref", bytes(4)))
        return cls(top, items, int.from_bytes(meta[b"pitm"][4:]))

    def pointing_to(self, number: int, kind: bytes) -> dict[int, Item]:
        return {own: item for own, item in self.items.items() if number in item.references.get(kind, ())}

    def only(self, numbers: Iterable[int], primary: int) -> Container:
        """With just these items and no other box."""
        return Container([], {number: self.items[number] for number in sorted(numbers)}, primary)

    def to_bytes(self, brands: bytes) -> bytes:
        """A file of the items, whose major brand is the first of `brands`."""
        ids = {number: new for new, number in enumerate(self.items, 1)}
        properties = list(dict.fromkeys(box for item in self.items.values() for box in item.properties))
        places = {box: place for place, box in enumerate(properties, 1)}
        entries, references, associations = [], [], []
        for number, item in self.items.items():
            entries.append(
                (b"infe", struct.pack(">B2xBH2x", 2, item.hidden, ids[number]) + item.kind + item.description)
            )
            for kind, targets in item.references.items():
                if kept := [ids[target] for target in targets if target in ids]:
                    references.append((kind, struct.pack(f">HH{len(kept)}H", ids[number], len(kept), *kept)))
            if own := [places[box] | 0x8000 * (box[0] in _ESSENTIAL) for box in item.properties]:
                associations.append(struct.pack(f">HB{len(own)}H", ids[number], len(own), *own))
        association = struct.pack(">II", 1, len(associations)) + b"".join(associations)
        contents = [item.content for item in self.items.values()]

        def head(start: int) -> bytes:
            starts = itertools.accumulate(map(len, contents), initial=start)
            extents = zip(ids.values(), starts, contents, strict=False)
            locations = b"".join(struct.pack(">HHHII", new, 0, 1, at, len(content)) for new, at, content in extents)
            meta = [
                (b"hdlr", bytes(8) + b"pict" + bytes(13)),
                (b"pitm", struct.pack(">4xH", ids[self.primary])),
                (b"iloc", struct.pack(">4xBxH", 0x44, len(ids)) + locations),
                (b"iinf", struct.pack(">4xH", len(ids)) + join(entries)),
                *([(b"iref", bytes(4) + join(references))] if references else []),
                (b"iprp", join([(b"ipco", join(properties)), (b"ipma", association)])),
            ]
            return join([(b"ftyp", brands[:4] + bytes(4) + brands), (b"meta", bytes(4) + join(meta))])

        return head(len(head(0)) + 8) + join([(b"mdat", b"".join(contents))])


def _listed_items(information: bytes) -> dict[int, Item]:
    entries = split(information[8 if information[0] else 6 :])
    if len(entries) > _MAX_ITEMS:
        raise too_many("items", _MAX_ITEMS)
    items = {}
    for _, entry in entries:
        kind = 10 if entry[0] > 2 else 8
        items[int.from_bytes(entry[4 : kind - 2])] = Item(
            entry[kind : kind + 4], entry[kind + 4 :], hidden=bool(entry[3] & 1)
        )
    return items


def _add_contents(items: dict[int, Item], locations: bytes, file: bytes, inline: bytes) -> None:
    bits, version = Bits(locations[4:]), locations[0]
    offset_bits, length_bits, base_bits, index_bits = (8 * bits.take(4) for _ in range(4))
    id_bits, extents_left = 32 if version == 2 else 16, MAX_PARTS
    bytes_left = 4 * len(file) + 2**22  # items may share their bytes
    for _ in range(min(bits.take(id_bits), _MAX_ITEMS)):
        item = items.get(bits.take(id_bits), Item(b""))
        source = inline if version and bits.take(16) % 16 == 1 else file
        _reference, base, count = bits.take(16), bits.take(base_bits), bits.take(16)
        if (extents_left := extents_left - count) < 0:
            raise too_many("extents")
        pieces = []
        for _ in range(count):
            bits.take(index_bits if version else 0)
            start, length = base + bits.take(offset_bits), bits.take(length_bits)
            pieces.append(source[start : start + length if length else None])
            item.whole = item.whole and start + length <= len(source)
            if (bytes_left := bytes_left - len(pieces[-1])) < 0:
                raise PictureError("its items hold far more than the file itself, which is over the limit")
        item.content = b"".join(pieces)


def _add_properties(items: dict[int, Item], tables: list[Box]) -> None:
    properties, left = split(dict(tables)[b"ipco"]), 4 * MAX_PARTS
    for table in (content for kind, content in tables if kind == b"ipma"):
        bits = Bits(table[4:])
        for _ in range(bits.take(32)):
            item, count = items.get(bits.take(32 if table[0] else 16), Item(b"")), bits.take(8)
            if (left := left - 1 - count) < 0:
                raise too_many("properties", 4 * MAX_PARTS)
            for _ in range(count):
                _essential, place = bits.take(1), bits.take(15 if table[3] & 1 else 7)
                item.properties += properties[place - 1 : place] if place else []


def _add_references(items: dict[int, Item], references: bytes) -> None:
    code, left = "I" if references[0] else "H", MAX_PARTS
    for kind, content in split(references[4:]):
        source, count = struct.unpack_from(f">{code}H", content)
        if (left := left - count) < 0:
            raise too_many("references")
        targets = struct.unpack_from(f">{count}{code}", content, struct.calcsize(f">{code}H"))
        items.get(source, Item(b"")).references.setdefault(kind, []).extend(targets)
