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
from underprint.pictures.metadata import Metadata, exif
from underprint.pictures.palette import Palette
from underprint.pictures.picture_file import (
    SIGNATURE,
    DecodeOptions,
    EncodeOptions,
    PictureFile,
    lost_frames,
    lost_low_depth,
    lost_private_data,
    truncated,
)
from underprint.pictures.pillow_images import from_image, saved
from underprint.pictures.raster import Raster, check_size

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PALETTE = 3
_DEFLATE_LEVEL = 4
_PIXELS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_COPIED = (b"gAMA", b"cHRM", b"sRGB", b"mDCV", b"cLLI", b"pHYs", b"tIME", b"oFFs", b"sCAL", b"sTER")
# True only as long as the depth and colour type stay the same.
_TIED_TO_TYPE = (b"bKGD", b"sBIT")
# Animation is reported by its frame count; the rest only describes the old coding.
_OUTDATED = (b"acTL", b"fcTL", b"fdAT", b"hIST", b"sPLT", b"iDOT")


@dataclass(frozen=True)
class Encoding:
    """A PNG's depth and colour type, and the chunks that `Metadata` has no place for."""

    pixel_type: bytes
    chunks: list[Chunk]

    @property
    def extras(self) -> list[str]:
        return ["its PNG text"] if any(kind in png_metadata.TEXTS for kind, _ in self.chunks) else []


def decode(data: bytes, options: DecodeOptions) -> PictureFile:
    width, height, bits, colour_type = struct.unpack_from(">IIBB", data, 16)
    check_size(height, width, options.max_pixels)
    chunks, end = _split(data)
    bare = _join(chunk for chunk in chunks if chunk[0] in _PIXELS)
    if colour_type == _PALETTE:
        raster = from_image(PngImagePlugin.PngImageFile(io.BytesIO(bare)))
    else:
        raster = Raster.from_channels(imagecodecs.png_decode(bare))

    metadata, others = png_metadata.read([chunk for chunk in chunks if chunk[0] not in _PIXELS])
    copied = _COPIED + png_metadata.TEXTS + (_TIED_TO_TYPE if colour_type != _PALETTE else ())
    losses = lost_low_depth(bits)
    for kind, content in others:
        if kind == b"acTL":
            losses += lost_frames(int.from_bytes(content[:4]))
        elif kind == b"caBX":
            losses.append(SIGNATURE)
        elif kind not in copied + _TIED_TO_TYPE + _OUTDATED:
            losses.append(lost_private_data(f"its {kind.decode('latin-1')} chunk"))
    if end < len(data):
        losses.append(lost_private_data(f"{len(data) - end} bytes after the picture"))
    encoding = Encoding(data[24:26], [chunk for chunk in others if chunk[0] in copied])
    return PictureFile(raster, "PNG", metadata, losses, exif.orientation(metadata.exif), encoding)


def encode(raster: Raster, metadata: Metadata, options: EncodeOptions) -> bytes:
    if isinstance(raster.native, Palette):
        data = saved(raster, "PNG")
    else:
        data = bytes(imagecodecs.png_encode(np.ascontiguousarray(raster.channels()), _DEFLATE_LEVEL))
    (header, *pixels), _ = _split(data)
    copied = []
    if encoding := options.encoding:
        same_type = encoding.pixel_type == data[24:26]
        copied = [chunk for chunk in encoding.chunks if same_type or chunk[0] not in _TIED_TO_TYPE]
        metadata = replace(metadata, dpi=None)
    return _join([header, *png_metadata.write(metadata), *copied, *pixels])


def _split(data: bytes) -> tuple[list[Chunk], int]:
    """The chunks, and where the last one ends."""
    chunks: list[Chunk] = []
    position = len(_SIGNATURE)
    while not chunks or chunks[-1][0] != b"IEND":
        end = position + 8 + int.from_bytes(data[position : position + 4])
        if end + 4 > len(data):
            raise truncated()
        kind, content = data[position + 4 : position + 8], data[position + 8 : end]
        if kind in _PIXELS and _checksum(kind, content) != data[end : end + 4]:
            raise ValueError(f"wrong checksum in {kind.decode()}")
        chunks.append((kind, content))
        position = end + 4
    return chunks, position


def _join(chunks: Iterable[Chunk]) -> bytes:
    parts = [_SIGNATURE]
    for kind, content in chunks:
        parts += [len(content).to_bytes(4), kind, content, _checksum(kind, content)]
    return b"".join(parts)


def _checksum(kind: bytes, content: bytes) -> bytes:
    return zlib.crc32(content, zlib.crc32(kind)).to_bytes(4)
