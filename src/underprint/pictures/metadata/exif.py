"""EXIF, edited in place so that every offset in a maker note stays true."""

from __future__ import annotations

from underprint.pictures.metadata import ifd, previews

PREFIX = b"Exif\0\0"

EXIF_DIRECTORY, GPS_DIRECTORY, INTEROPERABILITY_DIRECTORY = 34665, 34853, 40965
ORIENTATION = 274
SUBDIRECTORIES = 330
_PIXEL_WIDTH, _PIXEL_HEIGHT = 40962, 40963
# The tags for where an uncompressed thumbnail's strips or tiles start and how long they are.
_THUMBNAIL_EXTENTS = ((273, 279), (324, 325))
_MAX_THUMBNAILS, _MAX_STRIPS = 16, 4096
_RULES, _COLOUR_SPACE, _SRGB = 1, 40961, 1


def orientation(exif: bytes) -> int:
    return next(iter(ifd.read_first(exif).integers(ORIENTATION)), 1)


def is_adobe_rgb(exif: bytes) -> bool:
    """Whether a camera says so in the way of the DCF standard, which needs no profile."""
    details = ifd.read_child(exif, ifd.read_first(exif), EXIF_DIRECTORY)
    rules = ifd.read_child(exif, details, INTEROPERABILITY_DIRECTORY).value(_RULES)
    return rules.startswith(b"R03") and details.integers(_COLOUR_SPACE) != [_SRGB]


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
    extents = {
        extent
        for directory in thumbnails
        for tags in _THUMBNAIL_EXTENTS
        for extent in zip(*(directory.integers(tag, _MAX_STRIPS) for tag in tags), strict=False)
    }
    edited, done = bytearray(exif), 8
    for start, length in sorted(extents):  # in order, so that overlapping ones cost nothing
        if start >= 8 and (end := min(start + length, len(exif))) > (start := max(start, done)):
            edited[start:end], done = bytes(end - start), end
    edited = bytearray(previews.blanked(bytes(edited)))
    if first.next:
        edited[first.link_position : first.link_position + 4] = bytes(4)
    return bytes(edited)
