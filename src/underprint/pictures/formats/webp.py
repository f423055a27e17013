"""WebP. A lossless file stays lossless."""

from __future__ import annotations

import io
from dataclasses import dataclass

from PIL import WebPImagePlugin

from underprint.pictures.metadata import Metadata, exif
from underprint.pictures.picture_file import (
    SIGNATURE,
    EncodeOptions,
    PictureFile,
    lost_frames,
    lost_private_data,
    truncated,
)
from underprint.pictures.pillow_images import from_image, saved
from underprint.pictures.raster import Raster, check_size

_LOSSY_QUALITY = 92
_LOSSLESS_EFFORT = 40
_KNOWN = {b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ANIM", b"ANMF", b"ICCP", b"EXIF", b"XMP "}


@dataclass(frozen=True)
class Encoding:
    lossless: bool


def decode(data: bytes) -> PictureFile:
    kinds = _chunk_kinds(data)
    if kinds[:1] == [b"VP8X"]:
        # The decoder makes its canvas as soon as it opens the file.
        check_size(int.from_bytes(data[27:30], "little") + 1, int.from_bytes(data[24:27], "little") + 1)
    image = WebPImagePlugin.WebPImageFile(io.BytesIO(data))
    metadata = Metadata(
        icc=image.info.get("icc_profile", b""),
        exif=image.info.get("exif", b"").removeprefix(exif.PREFIX),
        xmp=image.info.get("xmp", b""),
    )
    losses = lost_frames(image.n_frames) + [
        SIGNATURE if kind == b"C2PA" else lost_private_data(f"its {kind.decode('latin-1')} chunk")
        for kind in kinds
        if kind not in _KNOWN
    ]
    encoding = Encoding(lossless=b"VP8 " not in kinds)
    return PictureFile(from_image(image), "WEBP", metadata, losses, exif.orientation(metadata.exif), encoding)


def encode(raster: Raster, metadata: Metadata, options: EncodeOptions) -> bytes:
    lossless = options.exact or (options.encoding is not None and options.encoding.lossless)
    return saved(
        raster,
        "WEBP",
        lossless=lossless,
        exact=True,
        quality=_LOSSLESS_EFFORT if lossless else _LOSSY_QUALITY,
        icc_profile=metadata.icc,
        exif=metadata.exif,
        xmp=metadata.whole_xmp,
    )


def _chunk_kinds(data: bytes) -> list[bytes]:
    end = 8 + int.from_bytes(data[4:8], "little")
    if end > len(data):
        raise truncated()
    kinds, position = [], 12
    while position + 8 <= end:
        kinds.append(data[position : position + 4])
        length = int.from_bytes(data[position + 4 : position + 8], "little")
        position += 8 + length + length % 2
    return kinds
