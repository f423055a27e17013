"""Holding a TIFF's strips and tiles to what its picture needs, before any of them is decoded."""

from __future__ import annotations

import math
import struct

import tifffile
from tifffile import COMPRESSION

from underprint.errors import PictureError
from underprint.pictures.formats import jpeg_stream
from underprint.pictures.limits import MAX_PARTS, check_work, too_many
from underprint.pictures.picture_file import DecodeOptions, damaged, truncated

JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)

# These are decoded into a buffer of the tile's size. Most others are pictures in themselves, of any size.
_BOUNDED = (
    *(COMPRESSION.NONE, COMPRESSION.LZW, COMPRESSION.PACKBITS, COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE),
    *(COMPRESSION.ZSTD, COMPRESSION.LZMA, COMPRESSION.CCITTRLE, COMPRESSION.CCITTFAX3, COMPRESSION.CCITTFAX4),
)
_MAX_BYTES_A_PIXEL = 16


def check_segments(page: tifffile.TiffPage, data: bytes, options: DecodeOptions) -> None:
    if page.compression not in _BOUNDED + JPEG:
        name = getattr(page.compression, "name", page.compression)
        raise PictureError(f"a TIFF with {name} compression is not read; save it with LZW or Deflate")
    if max(len(page.dataoffsets), math.prod(page.chunked)) > MAX_PARTS:
        raise too_many("strips or tiles")
    extents = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    if any(start + length > len(data) for start, length in extents):
        raise truncated()

    shown = page.imagelength * page.imagewidth
    planes = page.samplesperpixel if page.planarconfig == tifffile.PLANARCONFIG.SEPARATE else 1
    tile = page.tilelength * page.tilewidth * page.tiledepth if page.is_tiled else page.rowsperstrip * page.imagewidth
    check_work(tile * math.prod(page.chunked) // planes, shown, options.max_pixels)
    check_work(page.nbytes // _MAX_BYTES_A_PIXEL * 2, shown * 2, options.max_pixels)
    # Tiles may share their bytes, so a small file could have the same long stream read over and over.
    if sum(page.databytecounts) > len(data) + 2 * page.nbytes:
        raise damaged()
    if page.compression in JPEG:
        coded = sum(_jpeg_work(page, data[start : start + length]) for start, length in extents if length)
        check_work(coded // planes, shown, options.max_pixels)


def _jpeg_work(page: tifffile.TiffPage, tile: bytes) -> int:
    stream = jpeg_stream.parse((page.jpegheader or b"") + tile)
    if stream.frame is None:
        raise damaged()
    if len(stream.scans) > jpeg_stream.MAX_SCANS:
        raise too_many("scans", jpeg_stream.MAX_SCANS)
    return math.prod(struct.unpack_from(">xHH", stream.frame.content))
