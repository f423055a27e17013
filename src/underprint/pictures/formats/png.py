"""PNG. Pillow would read 16-bit colour as 8-bit, so it only gets the palette pictures."""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace

import imagecodecs
import numpy as np
from PIL import PngImagePlugin

from underprint.pictures.formats import png_metadata
from underprint.pictures.formats.png_metadata import Chunk
from underprint.pictures.formats.png_pixels import stored_rows
from underprint.pictures.limits import MAX_PARTS, too_many
from underprint.pictures.metadata import Metadata, exif
from underprint.pictures.palette import Palette
from underprint.pictures.picture_file import (
    PREVIEWS,
    SIGNATURE,
    DecodeOptions,
    EncodeOptions,
    PictureFile,
    damaged,
    lost_frames,
    lost_low_depth,
    lost_private_data,
    truncated,
)
from underprint.pictures.pillow_images import from_image, saved
from underprint.pictures.raster import Raster, check_size, quantised, white_level

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PALETTE = 3
_DEFLATE_LEVEL = 4
_IDAT_BYTES = 1 << 20
_NARROW_RANGE = b"\0"
_PIXELS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_COPIED = (b"gAMA", b"cHRM", b"sRGB", b"pHYs", b"tIME", b"oFFs", b"sCAL", b"sTER")
# True only as long as the depth and colour type stay the same.
_TIED_TO_TYPE = (b"bKGD", b"sBIT")
# Animation is reported by its frame count; the rest only describes the old coding.
_OUTDATED = (b"acTL", b"fcTL", b"fdAT", b"hIST", b"sPLT", b"iDOT")


@dataclass(frozen=True)
class Encoding:
    """A PNG's depth and colour type, and the chunks that `Metadata` has no place for."""

    pixel_type: bytes
    chunks: list[Chunk]


def decode(data: bytes, options: DecodeOptions) -> PictureFile:
    width, height, bits, colour_type = struct.unpack_from(">IIBB", data, 16)
    check_size(height, width, options.max_pixels)
    chunks, end, intact = split(data)
    if not intact and not options.salvage:
        raise damaged()
    raster, has_all_rows = _raster(data[16:29], chunks)
    described = [chunk for chunk in chunks if chunk[0] not in _PIXELS]
    if options.salvage:  # of all that, a search needs only the orientation and the number of frames
        described = [(kind, content) for kind, content in described if _tells_the_layout(kind, content)]
    metadata, others = png_metadata.read(described)
    if not metadata.icc and not metadata.cicp:
        implied = png_metadata.implied_profile(dict(others), grey=raster.colour.shape[2] == 1)
        metadata = replace(metadata, implied_icc=implied)

    copied = _COPIED + (_TIED_TO_TYPE if colour_type != _PALETTE else ())
    losses = lost_low_depth(bits)
    for kind, content in others:
        if kind == b"acTL":
            kinds = [kind for kind, _ in chunks if kind in (b"fcTL", b"IDAT")]
            # The still picture need not be one of the animation's frames.
            losses += lost_frames(int.from_bytes(content[:4]) + (kinds[0] == b"IDAT"))
        elif kind in (b"caBX", png_metadata.PICTURE_IN_TEXT):
            losses.append(SIGNATURE if kind == b"caBX" else PREVIEWS)
        elif kind not in copied + _TIED_TO_TYPE + _OUTDATED:
            losses.append(lost_private_data(f"its {kind.decode('latin-1')} chunk"))
    if end < len(data):
        losses.append(lost_private_data(f"{len(data) - end} bytes after the picture"))
    encoding = Encoding(data[24:26], [chunk for chunk in others if chunk[0] in copied])
    orientation = exif.orientation(metadata.exif)
    return PictureFile(raster, "PNG", metadata, losses, orientation, encoding, damaged=not (intact and has_all_rows))


def _tells_the_layout(kind: bytes, content: bytes) -> bool:
    raw_exif = content[:21].lower() in (b"raw profile type exif", b"raw profile type app1")
    return kind in (b"eXIf", b"acTL") or (kind in png_metadata.TEXTS and raw_exif)


def _raster(header: bytes, chunks: list[Chunk]) -> tuple[Raster, bool]:
    """The pixels, and whether every row was there."""
    rows, whole = stored_rows(header, b"".join(content for kind, content in chunks if kind == b"IDAT"))
    named = dict(chunks)
    tables = [(kind, named[kind]) for kind in (b"PLTE", b"tRNS") if kind in named]
    pieces = [(b"IDAT", rows[start : start + _IDAT_BYTES]) for start in range(0, len(rows), _IDAT_BYTES)]
    del rows
    bare = join([(b"IHDR", header), *tables, *pieces, (b"IEND", b"")])
    del pieces
    if header[9] == _PALETTE:
        return from_image(PngImagePlugin.PngImageFile(io.BytesIO(bare))), whole
    raster = Raster.from_channels(imagecodecs.png_decode(bare))
    if named.get(b"cICP", b"")[3:] == _NARROW_RANGE:
        step = 256 ** (raster.colour.itemsize - 1)
        stretched = (raster.colour - np.float32(16 * step)) * (white_level(raster.colour.dtype) / (219 * step))
        raster = replace(raster, colour=quantised(stretched, raster.colour.dtype))
    return raster, whole


def encode(raster: Raster, metadata: Metadata, options: EncodeOptions) -> bytes:
    if isinstance(raster.native, Palette):
        data = saved(raster, "PNG")
    else:
        data = bytes(imagecodecs.png_encode(np.ascontiguousarray(raster.channels()), _DEFLATE_LEVEL))
    (header, *pixels), *_ = split(data)
    copied = []
    if encoding := options.encoding:
        same_type = encoding.pixel_type == data[24:26]
        copied = [chunk for chunk in encoding.chunks if same_type or chunk[0] not in _TIED_TO_TYPE]
        if metadata.pixel_aspect == 1:
            metadata = replace(metadata, dpi=None)
        else:  # turning the picture upright may have changed it
            copied = [chunk for chunk in copied if chunk[0] != b"pHYs"]
    return join([header, *png_metadata.write(metadata), *copied, *pixels])


def split(data: bytes) -> tuple[list[Chunk], int, bool]:
    """The chunks, where the last one ends, and whether those of the picture itself are intact."""
    chunks: list[Chunk] = []
    position, intact = len(_SIGNATURE), True
    while not chunks or chunks[-1][0] != b"IEND":
        end = position + 8 + int.from_bytes(data[position : position + 4])
        kind, content = data[position + 4 : position + 8], data[position + 8 : end]
        if end + 4 > len(data) or not kind.isalpha():
            if kind != b"IDAT" and b"IDAT" not in dict(chunks):
                raise truncated()
            return chunks + [(kind, content)] * (kind == b"IDAT"), len(data), False
        if len(chunks) == MAX_PARTS:
            raise too_many("chunks")
        intact = intact and (kind not in _PIXELS or _checksum(kind, content) == data[end : end + 4])
        chunks.append((kind, content))
        position = end + 4
    return chunks, position, intact


def join(chunks: Iterable[Chunk]) -> bytes:
    parts = [_SIGNATURE]
    for kind, content in chunks:
        parts += [len(content).to_bytes(4), kind, content, _checksum(kind, content)]
    return b"".join(parts)


def _checksum(kind: bytes, content: bytes) -> bytes:
    return zlib.crc32(content, zlib.crc32(kind)).to_bytes(4)
