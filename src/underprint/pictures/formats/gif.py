"""Still GIF. Pillow does not handle the application blocks that hold a profile or XMP."""

from __future__ import annotations

import io
import re
import struct
from collections.abc import Iterator

import numpy as np
from PIL import GifImagePlugin, Image

from underprint.pictures.limits import counted
from underprint.pictures.metadata import Metadata, dpi_for_aspect
from underprint.pictures.palette import Palette
from underprint.pictures.picture_file import (
    SIGNATURE,
    DecodeOptions,
    EncodeOptions,
    PictureFile,
    lost_frames,
    truncated,
)
from underprint.pictures.pillow_images import from_image, saved, to_image
from underprint.pictures.raster import Raster, check_size

_FRAME, _EXTENSION, _END = b",", b"!", b";"
_CONTROL, _COMMENT = b"!\xf9", b"!\xfe"
_BLOCK_START = re.compile(b"[,!;]")
_APPLICATION = b"!\xff\x0b"
_XMP, _ICC, _C2PA = _APPLICATION + b"XMP DataXMP", _APPLICATION + b"ICCRGBG1012", _APPLICATION + b"C2PA_GIF"
# XMP is stored unsplit; wherever a reader's jumps land in this ramp, it leads them to the end.
_XMP_RAMP = bytes([1, *range(255, -1, -1), 0])


def decode(data: bytes, options: DecodeOptions) -> PictureFile:
    width, height = struct.unpack_from("<HH", data, 6)
    check_size(height, width, options.max_pixels)
    blocks = list(counted(blocks_of(data), "blocks"))
    first = next((number for number, block in enumerate(blocks) if block.startswith(_FRAME)), None)
    if first is None:
        raise truncated()
    # Pillow gets only the first frame, since its time grows with the square of a comment's length.
    control = [block for block in blocks[:first] if block.startswith(_CONTROL)][-1:]
    bare = b"".join([data[: first_block(data)], *control, blocks[first], _END])
    image = GifImagePlugin.GifImageFile(io.BytesIO(bare))
    metadata = Metadata(
        icc=b"".join(b"".join(_pieces(block, len(_ICC))) for block in blocks if block.startswith(_ICC)),
        xmp=next((block[len(_XMP) : -len(_XMP_RAMP)] for block in blocks if block.startswith(_XMP)), b""),
        comment=b"\n".join(b"".join(_pieces(block, 2)) for block in blocks if block.startswith(_COMMENT)),
        dpi=dpi_for_aspect(data[12] + 15, 64) if data[12] else None,
    )
    losses = lost_frames(sum(block.startswith(_FRAME) for block in blocks))
    losses += [SIGNATURE for block in blocks if block.startswith(_C2PA)]
    check_size(image.height, image.width, options.max_pixels)
    return PictureFile(from_image(image.convert("P") if image.mode == "L" else image), "GIF", metadata, losses)


def encode(raster: Raster, metadata: Metadata, options: EncodeOptions) -> bytes:
    if not isinstance(raster.native, Palette) or isinstance(to_image(raster).info.get("transparency"), bytes):
        raster = _with_new_palette(raster)
    data = saved(raster, "GIF", comment=metadata.comment, interlace=False)
    blocks = b""
    if metadata.icc:
        pieces = (metadata.icc[start : start + 255] for start in range(0, len(metadata.icc), 255))
        blocks += _ICC + b"".join(bytes([len(piece)]) + piece for piece in pieces) + b"\0"
    if metadata.xmp:
        blocks += _XMP + metadata.whole_xmp.replace(b"\0", b"") + _XMP_RAMP
    start = first_block(data)
    aspect = 0 if metadata.pixel_aspect == 1 else min(max(round(64 * metadata.pixel_aspect) - 15, 1), 255)
    return b"GIF89a" + data[6:12] + bytes([aspect]) + data[13:start] + blocks + data[start:]


def _with_new_palette(raster: Raster) -> Raster:
    """Up to 255 colours, dithered so that brightness holds on average, and one entry for what is mostly clear."""
    image = to_image(Raster(raster.colour)).convert("RGB")
    quantised = from_image(image.quantize(palette=image.quantize(255), dither=Image.Dither.FLOYDSTEINBERG))
    assert isinstance(quantised.native, Palette)
    if raster.alpha is None:
        return quantised
    entries = np.vstack([quantised.native.entries[:255], np.zeros(4, np.uint8)])
    return Palette(np.where(raster.alpha < 128, np.uint8(255), quantised.native.indices), entries).raster()


def _colour_table_bytes(flags: int) -> int:
    return 3 << (flags & 7) + 1 if flags & 0x80 else 0


def first_block(data: bytes) -> int:
    return 13 + _colour_table_bytes(data[10])


def blocks_of(data: bytes) -> Iterator[bytes]:
    start = first_block(data)
    while (found := _BLOCK_START.search(data, start)) and (kind := found[0]) != _END:
        start = found.start()
        pieces = start + 2 if kind == _EXTENSION else start + 11 + _colour_table_bytes(data[start + 9])
        end = pieces + sum(1 + len(piece) for piece in _pieces(data, pieces)) + 1
        yield data[start:end]
        start = end


def _pieces(data: bytes, position: int) -> Iterator[bytes]:
    """The contents of a run of sub-blocks."""
    while position < len(data):
        if not (length := data[position]):
            return
        yield data[position + 1 : position + 1 + length]
        position += 1 + length
    raise truncated()
