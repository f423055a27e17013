"""EXIF, edited in place so that every offset in a maker note stays true."""

from __future__ import annotations

from underprint.pictures.formats.jpeg_stream import blank_embedded
from underprint.pictures.metadata import ifd

PREFIX = b"Exif\0\0"

EXIF_DIRECTORY, GPS_DIRECTORY, INTEROPERABILITY_DIRECTORY = 34665, 34853, 40965
ORIENTATION = 274
SUBDIRECTORIES = 330
_PIXEL_WIDTH, _PIXEL_HEIGHT = 40962, 40963
# The tags for where an uncompressed thumbnail's strips or tiles start and how long they are.
_THUMBNAIL_EXTENTS = ((273, 279), (324, 325))
_MAX_THUMBNAILS = 16


def orientation(exif: bytes) -> int:
    return next(iter(ifd.read_first(exif).integers(ORIENTATION)), 1)


def upright(exif: bytes, height: int, width: int) -> bytes:
    """For pixels that are stored the way they are shown, at the given size."""
    if orientation(exif) == 1:
        return exif
    first, edited = ifd.read_first(exif), bytearray(exif)
    details = ifd.read_child(exif, first, EXIF_DIRECTORY)
    for directory, tag, value in (
        (first, ORIENTATION, 1),
        (details, _PIXEL_WIDTH, width),
        (details, _PIXEL_HEIGHT, height),
    ):
        if len(directory.integers(tag)) == 1:
            entry = directory.entries[tag]
            size = len(entry.value)
            stored = min(value, 256**size - 1).to_bytes(size, "big" if entry.order == ">" else "little")
            edited[entry.position : entry.position + size] = stored
    return bytes(edited)


def without_previews(exif: bytes) -> bytes:
    """With every thumbnail overwritten by zeros, a maker note's too, and the thumbnail's directory unlinked."""
    first, *thumbnails = ifd.read_chain(exif, _MAX_THUMBNAILS)
    thumbnails += [ifd.read(exif, offset) for offset in first.integers(SUBDIRECTORIES)[:_MAX_THUMBNAILS]]
    edited = bytearray(blank_embedded(exif))
    for directory in thumbnails:
        for start_tag, length_tag in _THUMBNAIL_EXTENTS:
            for start, length in zip(directory.integers(start_tag), directory.integers(length_tag), strict=False):
                if start >= 8:
                    edited[start : start + length] = bytes(len(edited[start : start + length]))
    if first.next:
        edited[first.link_position : first.link_position + 4] = bytes(4)
    return bytes(edited)
