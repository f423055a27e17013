"""WebP. A lossless file stays lossless."""

from __future__ import annotations

import io
from dataclasses import dataclass

import numpy as np
from PIL import WebPImagePlugin

from underprint.pictures.limits import MAX_PARTS, too_many
from underprint.pictures.metadata import Metadata, exif
from underprint.pictures.picture_file import (
    SIGNATURE,
    DecodeOptions,
    EncodeOptions,
    PictureFile,
    lost_frames,
    lost_private_data,
    truncated,
)
from underprint.pictures.pillow_images import from_image, saved
from underprint.pictures.raster import Pixels, Raster, check_size
from underprint.pictures.size_bound import best_within

_QUALITIES = range(40, 93)
_LOSSLESS_EFFORT = 40
_MISSPELT_XMP = b"XMP\0"
_KNOWN = {_MISSPELT_XMP, b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ANIM", b"ANMF", b"ICCP", b"EXIF", b"XMP "}


@dataclass(frozen=True)
class Encoding:
    lossless: bool


def decode(data: bytes, options: DecodeOptions) -> PictureFile:
    chunks = _chunks(data)
    if b"VP8X" in chunks:
        # The decoder makes its canvas as soon as it opens the file.
        check_size(
            int.from_bytes(data[27:30], "little") + 1, int.from_bytes(data[24:27], "little") + 1, options.max_pixels
        )
    image = WebPImagePlugin.WebPImageFile(io.BytesIO(data))
    check_size(image.height, image.width, options.max_pixels)
    metadata = Metadata(
        icc=bytes(chunks.get(b"ICCP", b"")),
        exif=bytes(chunks.get(b"EXIF", b"")).removeprefix(exif.PREFIX),
        xmp=bytes(chunks.get(b"XMP ", chunks.get(_MISSPELT_XMP, b""))),
    )
    losses = lost_frames(image.n_frames) + [
        SIGNATURE if kind == b"C2PA" else lost_private_data(f"its {kind.decode('latin-1')} chunk")
        for kind in chunks
        if kind not in _KNOWN
    ]
    encoding = Encoding(lossless=b"VP8 " not in chunks)
    orientation = exif.orientation(metadata.exif)
    return PictureFile(from_image(image), "WEBP", metadata, losses, orientation, encoding, lossy=not encoding.lossless)


def encode(raster: Raster, metadata: Metadata, options: EncodeOptions) -> bytes:
    lossless = options.exact or (options.encoding is not None and options.encoding.lossless)
    described = {"icc_profile": metadata.icc, "exif": metadata.exif, "xmp": metadata.whole_xmp}
    if lossless:
        return saved(raster, "WEBP", lossless=True, exact=True, quality=_LOSSLESS_EFFORT, **described)

    def at_quality(part: Raster, quality: int) -> bytes:
        return saved(part, "WEBP", exact=True, quality=quality, **(described if part is raster else {}))

    return best_within(options.budget, raster, options.before, _QUALITIES, at_quality, _decoded, metadata.size)


def _decoded(data: bytes) -> Pixels:
    return np.asarray(WebPImagePlugin.WebPImageFile(io.BytesIO(data)))


def _chunks(data: bytes) -> dict[bytes, memoryview]:
    end = 8 + int.from_bytes(data[4:8], "little")
    if end > len(data):
        raise truncated()
    chunks: dict[bytes, memoryview] = {}
    position = 12
    for _ in range(MAX_PARTS):
        if position + 8 > end:
            return chunks
        length = int.from_bytes(data[position + 4 : position + 8], "little")
        chunks[data[position : position + 4]] = memoryview(data)[position + 8 : position + 8 + length]
        position += 8 + length + length % 2
    raise too_many("chunks")
