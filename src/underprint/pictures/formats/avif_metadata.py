"""Adding metadata to a plain AVIF from libavif. No one encoder takes both metadata and more than 8 bits."""

from __future__ import annotations

import struct

from underprint.pictures.boxes import join, split
from underprint.pictures.formats.heif_boxes import Container
from underprint.pictures.metadata import Metadata

_PRIMARY = 1
# libavif's item locations: version 0, 4-byte offsets and lengths, no base offsets; then one extent an item.
_LOCATIONS_START = bytes([0, 0, 0, 0, 0x44, 0])
_LOCATION = struct.Struct(">HHHII")


def with_metadata(data: bytes, metadata: Metadata) -> bytes:
    container = Container.parse(data)
    top, meta = dict(container.top), dict(container.meta)
    if not meta[b"iloc"].startswith(_LOCATIONS_START) or list(top) != [b"ftyp", b"meta", b"mdat"]:
        raise ValueError("the encoder laid the file out in an unknown way")
    extents = {item: (start, length) for item, _, _, start, length in _LOCATION.iter_unpack(meta[b"iloc"][8:])}

    contents = {
        b"Exif\0": metadata.exif and bytes(4) + metadata.exif,
        b"mime\0application/rdf+xml\0": metadata.whole_xmp,
    }
    appended = b""
    for description, content in contents.items():
        if content:
            item = max(extents) + 1
            extents[item] = len(data) + len(appended), len(content)
            appended += content
            entry = join([(b"infe", struct.pack(">B3xHH", 2, item, 0) + description)])
            meta[b"iinf"] = struct.pack(">4xH", len(extents)) + meta[b"iinf"][6:] + entry
            meta[b"iref"] = meta.get(b"iref", bytes(4)) + join([(b"cdsc", struct.pack(">HHH", item, 1, _PRIMARY))])
    if metadata.icc:
        meta[b"iprp"] = _with_profile(meta[b"iprp"], metadata.icc)

    def meta_box(shift: int) -> bytes:
        locations = [_LOCATION.pack(item, 0, 1, start + shift, length) for item, (start, length) in extents.items()]
        meta[b"iloc"] = _LOCATIONS_START + len(locations).to_bytes(2) + b"".join(locations)
        return bytes(4) + join(list(meta.items()))

    growth = len(meta_box(0)) - len(top[b"meta"])
    return join([(b"ftyp", top[b"ftyp"]), (b"meta", meta_box(growth)), (b"mdat", top[b"mdat"] + appended)])


def _with_profile(properties: bytes, profile: bytes) -> bytes:
    tables = dict(split(properties))
    tables[b"ipco"] += join([(b"colr", b"prof" + profile)])
    # The primary item comes first: after a header and its id, a count, and then that many property numbers.
    associations = bytearray(tables[b"ipma"])
    associations[10] += 1
    associations.insert(10 + associations[10], len(split(tables[b"ipco"])))
    return join([(b"ipco", tables[b"ipco"]), (b"ipma", bytes(associations))])
