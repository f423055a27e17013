"""Metadata to and from a TIFF's first directory, where it lies among the tags that describe the pixels."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from underprint.pictures import colour
from underprint.pictures.metadata import Metadata, dpi_for_aspect, exif, ifd, photoshop

_XMP, _IPTC, _PHOTOSHOP, _ICC = 700, 33723, 34377, 34675
_STRIP_OFFSETS = 273
LAYERS, C2PA = 37724, 52545
_BYTE = 1
_RESOLUTIONS, _UNIT, _CENTIMETRE = (282, 283), 296, 3
_TRANSFER_FUNCTION, _WHITE_POINT, _PRIMARIES = 301, 318, 319

# Tags that describe or point to pixels, and so are not true of the new file.
_LAYOUT = {
    *(254, 255, 256, 257, 258, 259, 262, 263, 264, 265, 266, 273, 277, 278, 279, 280, 281, 284, 288, 289, 290, 291),
    *(292, 293, 297, 301, 317, 320, 322, 323, 324, 325, 326, 327, 328, 330, 332, 334, 338, 339, 340, 341, 347, 400),
    *range(512, 522),
    *range(529, 533),
    *(32995, 32996, 32997, 32998, 50674, LAYERS, C2PA),
}
_NOT_EXIF = _LAYOUT | {_XMP, _IPTC, _PHOTOSHOP, _ICC}
_CHILDREN = (exif.EXIF_DIRECTORY, exif.GPS_DIRECTORY, exif.INTEROPERABILITY_DIRECTORY)


def read(data: bytes, directory: ifd.Directory) -> Metadata:
    order, block = ifd.byte_order(data), bytearray(8)

    def copied(source: ifd.Directory, depth: int) -> list[ifd.Entry]:
        entries = []
        for tag, entry in source.entries.items():
            if tag in _CHILDREN and depth < 2:
                child = ifd.append(block, copied(ifd.read_child(data, source, tag), depth + 1), order)
                entries.append(ifd.Entry.of_integers(tag, ifd.LONG, [child], order))
            elif tag not in _CHILDREN and entry.type < ifd.POINTER and (depth or tag not in _NOT_EXIF):
                entries.append(entry)
        return entries

    entries, resources = copied(directory, 0), directory.value(_PHOTOSHOP)
    return Metadata(
        icc=directory.value(_ICC),
        exif=ifd.finish(block, entries, order) if entries else b"",
        xmp=directory.value(_XMP),
        photoshop=photoshop.with_iptc(resources, directory.value(_IPTC) or photoshop.iptc(resources)),
        dpi=_dpi(directory),
    )


def with_colorimetry(metadata: Metadata, directory: ifd.Directory, *, grey: bool) -> Metadata:
    """With the colour space that TIFF's own tags give, for a file with no profile."""
    points = directory.fractions(_WHITE_POINT) + directory.fractions(_PRIMARIES)
    table = np.array(directory.integers(_TRANSFER_FUNCTION, 3 * 2**16)).astype(np.uint16)
    table = table[: len(table) // 3] if len(table) % 3 == 0 else table  # one for each colour
    curve = table[np.linspace(0, len(table) - 1, 1024).round().astype(int)] if len(table) > 1024 else table
    profile = colour.profile_for(points if len(points) == 8 else None, curve if len(curve) > 1 else None, grey=grey)
    # The table is tied to the depth, so not even a TIFF keeps it.
    return replace(metadata, icc=profile) if len(curve) > 1 else replace(metadata, implied_icc=profile)


def _dpi(directory: ifd.Directory) -> tuple[float, float] | None:
    across, down = (next(iter(directory.fractions(tag)), 0) for tag in _RESOLUTIONS)
    if directory.integers(_UNIT) == [1] or not 1 <= min(across, down) <= max(across, down) < 10**6:
        return dpi_for_aspect(round(100 * down), round(100 * across))
    per_inch = 2.54 if directory.integers(_UNIT) == [_CENTIMETRE] else 1
    return across * per_inch, down * per_inch


def with_metadata(plain: bytes, metadata: Metadata) -> bytes:
    """A TIFF of strips, in the EXIF's byte order, behind that EXIF: there, the offsets in its maker note stay true."""
    order = ifd.byte_order(plain)
    data = bytearray(metadata.exif.ljust(8, b"\0"))
    data += bytes(len(data) % 2)
    pixels = ifd.read_first(plain)
    strips = [offset + len(data) for offset in pixels.integers(_STRIP_OFFSETS)]
    data += plain

    described = {tag: entry for tag, entry in ifd.read_first(metadata.exif).entries.items() if tag not in _NOT_EXIF}
    entries = pixels.entries | described
    if metadata.pixel_aspect != 1:
        entries |= {tag: pixels.entries[tag] for tag in (*_RESOLUTIONS, _UNIT)}
    entries[_STRIP_OFFSETS] = ifd.Entry.of_integers(_STRIP_OFFSETS, ifd.LONG, strips, order)
    record = photoshop.iptc(metadata.photoshop)
    for tag, type, value in (
        (_ICC, ifd.UNDEFINED, metadata.icc),
        (_XMP, _BYTE, metadata.whole_xmp),
        # LONG is the custom, but padding the record would break Photoshop's digest of it.
        (_IPTC, ifd.UNDEFINED if len(record) % 4 else ifd.LONG, record),
        (_PHOTOSHOP, _BYTE, photoshop.with_iptc(metadata.photoshop, b"")),
    ):
        if value:
            entries[tag] = ifd.Entry(tag, type, value, order)
    return ifd.finish(data, entries.values(), order)
