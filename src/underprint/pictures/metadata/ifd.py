"""TIFF's image file directories, of which EXIF and MPF are made too.

Libraries rewrite such a structure as a whole, which breaks the offsets inside maker notes. These functions tell where
each value lies, so that it can be edited in place.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable
from dataclasses import dataclass

from underprint.pictures.limits import MAX_PARTS, too_many

SHORT, LONG, UNDEFINED, POINTER = 3, 4, 7, 13
_RATIONAL = 5
_MAX_ENTRIES = 1000

_TYPE_BYTES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 17: 8, 18: 8}
_INTEGER_CODES = {1: "B", 3: "H", 4: "I", 8: "h", 9: "i", 13: "I", 16: "Q", 18: "Q"}


@dataclass(frozen=True)
class Entry:
    """One tag. Its `value` is in the byte `order` ("<" or ">") of its structure, where it lies at `position`."""

    tag: int
    type: int
    content: bytes | memoryview
    order: str
    position: int = 0

    @classmethod
    def of_integers(cls, tag: int, type: int, values: Iterable[int], order: str) -> Entry:
        return cls(tag, type, b"".join(struct.pack(order + _INTEGER_CODES[type], value) for value in values), order)

    @property
    def value(self) -> bytes:
        return bytes(self.content)

    def integers(self, limit: int = MAX_PARTS) -> list[int]:
        if self.type not in _INTEGER_CODES:
            return []
        content = self.content[: limit * _TYPE_BYTES[self.type]]
        return [value for (value,) in struct.iter_unpack(self.order + _INTEGER_CODES[self.type], content)]

    @property
    def fractions(self) -> list[float]:
        pairs = struct.iter_unpack(self.order + "II", self.content[:64] if self.type == _RATIONAL else b"")
        return [above / below if below else 0 for above, below in pairs]


@dataclass(frozen=True)
class Directory:
    """The entries by tag; and the offset of the `next` directory, which is stored at `link_position`."""

    entries: dict[int, Entry]
    next: int = 0
    link_position: int = 0

    def integers(self, tag: int, limit: int = MAX_PARTS) -> list[int]:
        return self.entries[tag].integers(limit) if tag in self.entries else []

    def fractions(self, tag: int) -> list[float]:
        return self.entries[tag].fractions if tag in self.entries else []

    def value(self, tag: int) -> bytes:
        return self.entries[tag].value if tag in self.entries else b""


def byte_order(data: bytes) -> str:
    return ">" if data.startswith(b"MM") else "<"


def header(order: str, first_directory: int) -> bytes:
    return (b"MM" if order == ">" else b"II") + struct.pack(order + "HI", 42, first_directory)


def read_first(data: bytes) -> Directory:
    """The first directory; empty if `data` is not a TIFF structure."""
    if len(data) < 16 or data[:2] not in (b"II", b"MM"):
        return Directory({})
    return read(data, struct.unpack_from(byte_order(data) + ("8xQ" if _is_big(data) else "4xI"), data)[0])


def read_chain(data: bytes, limit: int) -> list[Directory]:
    """The first directory and those that follow it, up to `limit` of them or until the chain loops."""
    chain, seen, tags = [read_first(data)], set(), 0
    while (offset := chain[-1].next) and offset not in seen and len(chain) < limit:
        seen.add(offset)
        chain.append(read(data, offset))
        if (tags := tags + len(chain[-1].entries)) > MAX_PARTS:
            raise too_many("tags")
    return chain


def read_child(data: bytes, parent: Directory, tag: int) -> Directory:
    """The directory that a tag of `parent` points to; empty if there is none."""
    return read(data, next(iter(parent.integers(tag)), 0))


def read(data: bytes, offset: int) -> Directory:
    """The directory at `offset`. Cameras and editors leave many a broken entry, so those are passed over."""
    order = byte_order(data)
    counter, word = (struct.Struct(order + code) for code in ("QQ" if _is_big(data) else "HI"))
    if not 8 <= offset <= len(data) - counter.size:
        return Directory({})
    layout = struct.Struct(order + ("HHQQ" if _is_big(data) else "HHII"))
    start = offset + counter.size
    link_position = start + layout.size * counter.unpack_from(data, offset)[0]
    entries, bytes_left = {}, 2 * len(data)
    for at in range(start, min(link_position, len(data) - layout.size + 1), layout.size)[:_MAX_ENTRIES]:
        tag, type, count, pointer = layout.unpack_from(data, at)
        size = _TYPE_BYTES.get(type, 0) * count
        position = at + layout.size - word.size if size <= word.size else pointer
        # Entries may overlap, so without a budget a small file could ask for any amount of memory.
        if type in _TYPE_BYTES and position + size <= len(data) and size <= bytes_left:
            entries[tag] = Entry(tag, type, memoryview(data)[position : position + size], order, position)
            bytes_left -= size
    if link_position + word.size > len(data):
        return Directory(entries)
    return Directory(entries, word.unpack_from(data, link_position)[0], link_position)


def append(data: bytearray, entries: Iterable[Entry], order: str) -> int:
    """Add a directory and its values to the end of a classic TIFF structure, and give the directory's offset."""
    data += bytes(len(data) % 2)
    offset, in_order = len(data), sorted(entries, key=lambda entry: entry.tag)
    values_start, values = offset + 2 + 12 * len(in_order) + 4, bytearray()
    data += struct.pack(order + "H", len(in_order))
    for entry in in_order:
        data += struct.pack(order + "HHI", entry.tag, entry.type, len(entry.value) // _TYPE_BYTES[entry.type])
        if len(entry.value) <= 4:
            data += entry.value.ljust(4, b"\0")
        else:
            data += struct.pack(order + "I", values_start + len(values))
            values += entry.value + bytes(len(entry.value) % 2)
    data += bytes(4) + values
    return offset


def finish(data: bytearray, entries: Iterable[Entry], order: str) -> bytes:
    """The structure with `entries` as its first directory. The first 8 bytes of `data` become its header."""
    offset = append(data, entries, order)
    data[:8] = header(order, offset)
    return bytes(data)


def _is_big(data: bytes) -> bool:
    return data[2:4] in (b"+\0", b"\0+")
