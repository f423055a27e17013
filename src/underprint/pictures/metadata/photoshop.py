"""Photoshop's image resources: numbered blocks, one of which is the IPTC record."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from underprint.pictures.limits import counted
from underprint.pictures.metadata.previews import blanked

# Two kinds of thumbnail; then second copies of the EXIF and XMP, which have thumbnails of their own.
PREVIEWS = (1033, 1036, 1058, 1059, 1060)
_IPTC = 1028


def without_previews(resources: bytes) -> bytes:
    if not resources.startswith(b"8BIM"):
        return blanked(resources)
    return blanked(b"".join(block for code, block, _ in _blocks(resources) if code not in PREVIEWS))


def iptc(resources: bytes) -> bytes:
    return next((content for code, _, content in _blocks(resources) if code == _IPTC), b"")


def with_iptc(resources: bytes, record: bytes) -> bytes:
    """`resources` with `record` as their IPTC block, or with none if it is empty."""
    others = b"".join(block for code, block, _ in _blocks(resources) if code != _IPTC)
    if not record:
        return others
    return others + struct.pack(">4sHHI", b"8BIM", _IPTC, 0, len(record)) + record + bytes(len(record) % 2)


def _blocks(resources: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    return counted(_walk(resources), "Photoshop resources")


def _walk(resources: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Each block's number, its whole bytes and its content. Names and contents are padded to even lengths."""
    start = 0
    while start + 12 <= len(resources):
        code, name_length = struct.unpack_from(">HB", resources, start + 4)
        content = start + 6 + (name_length + 2) // 2 * 2 + 4
        length = int.from_bytes(resources[content - 4 : content])
        end = content + length + length % 2
        yield code, resources[start:end], resources[content : content + length]
        start = end
