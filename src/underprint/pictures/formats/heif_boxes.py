"""The boxes of HEIF, the container of both AVIF and HEIC (ISO/IEC 23008-12)."""

from __future__ import annotations

import struct
from dataclasses import dataclass

from underprint.errors import PictureError
from underprint.pictures.boxes import Box, split, walk
from underprint.pictures.picture_file import PREVIEWS, SIGNATURE, VIDEO, Loss, truncated

_C2PA_UUID = bytes.fromhex("d8fec3d61b0e483c92975828877ec481")
_ALPHA_NAMES = (b"auxiliary:alpha", b"auxid:1\0")


@dataclass(frozen=True)
class Container:
    """A file's top-level boxes, those inside its `meta` box, and the properties of its primary picture."""

    top: list[Box]
    meta: dict[bytes, bytes]
    properties: list[Box]
    primary_properties: list[Box]

    @classmethod
    def parse(cls, data: bytes) -> Container:
        top = _top_level(data)
        if b"meta" not in dict(top):
            raise truncated()
        meta = dict(split(dict(top)[b"meta"][4:]))
        tables = dict(split(meta[b"iprp"]))
        properties = split(tables[b"ipco"])
        numbers = _property_numbers(tables[b"ipma"], int.from_bytes(meta[b"pitm"][4:]))
        return cls(top, meta, properties, [properties[number - 1] for number in numbers if number])

    @property
    def size(self) -> tuple[int, int]:
        """The primary picture's height and width."""
        width, height = struct.unpack_from(">4xII", dict(self.primary_properties)[b"ispe"])
        return height, width

    @property
    def colour_codes(self) -> tuple[int, int, int] | None:
        """Primaries, transfer function and matrix, as ITU-T H.273 numbers them."""
        for kind, content in self.primary_properties:
            if kind == b"colr" and content.startswith(b"nclx"):
                primaries, transfer, matrix = struct.unpack_from(">HHH", content, 4)
                return primaries, transfer, matrix
        return None

    def losses(self) -> list[Loss]:
        """What the file holds besides its pictures, their alpha and their metadata."""
        layers = [
            name for kind, name in self.properties if kind == b"auxC" and not any(n in name for n in _ALPHA_NAMES)
        ]
        found = {
            SIGNATURE: any(kind == b"uuid" and content.startswith(_C2PA_UUID) for kind, content in self.top),
            VIDEO: any(kind == b"mpvd" for kind, _ in self.top),
            Loss("its HDR gain map"): b"tmap" in self.meta[b"iinf"] or any(b"gainmap" in name for name in layers),
            Loss("its depth map or mattes"): any(b"gainmap" not in name for name in layers),
            PREVIEWS: b"thmb" in self.meta.get(b"iref", b""),
        }
        return [loss for loss, present in found.items() if present]


def _top_level(data: bytes) -> list[Box]:
    top: list[Box] = []
    try:
        top.extend(walk(data))
    except PictureError:
        # Phones append data of their own, which is no box.
        if not {b"meta", b"mdat"} <= dict(top).keys():
            raise
    return top


def _property_numbers(associations: bytes, item: int) -> list[int]:
    id_bytes, number_bytes = (4 if associations[0] else 2), (2 if associations[3] & 1 else 1)
    position = 8
    while position < len(associations):
        start = position + id_bytes + 1
        end = start + associations[start - 1] * number_bytes
        if int.from_bytes(associations[position : start - 1]) == item:
            # The top bit of each number says whether the property is essential.
            numbers = (int.from_bytes(associations[at : at + number_bytes]) for at in range(start, end, number_bytes))
            return [number % 2 ** (8 * number_bytes - 1) for number in numbers]
        position = end
    return []
