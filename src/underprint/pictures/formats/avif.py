"""AVIF. Pillow reads the metadata; it would reduce the pixels to 8 bits."""

from __future__ import annotations

import io
from dataclasses import dataclass

import imagecodecs
import numpy as np
from PIL import AvifImagePlugin

from underprint.pictures.formats.avif_metadata import with_metadata
from underprint.pictures.formats.heif_boxes import Container
from underprint.pictures.metadata import Metadata, exif
from underprint.pictures.picture_file import DecodeOptions, EncodeOptions, PictureFile, lost_frames
from underprint.pictures.raster import Raster, check_size, from_bits, to_bits

_QUALITY, _LOSSLESS_QUALITY, _SPEED = 88, 100, 8
_SRGB = (1, 13)
_UNSPECIFIED = (2, 2)
_IDENTITY_MATRIX, _BT601_MATRIX = 0, 6


@dataclass(frozen=True)
class Encoding:
    bits: int = 12
    lossless: bool = False


def decode(data: bytes, options: DecodeOptions) -> PictureFile:
    container = Container.parse(data)
    check_size(*container.size, options.max_pixels)
    image = AvifImagePlugin.AvifImageFile(io.BytesIO(data))
    codes = container.colour_codes
    metadata = Metadata(
        icc=image.info.get("icc_profile", b""),
        exif=image.info.get("exif", b"").removeprefix(exif.PREFIX),
        xmp=image.info.get("xmp", b""),
        cicp=codes[:2] if codes else None,
    )
    # Asked for one frame of several, imagecodecs writes them all into that one's buffer.
    samples = imagecodecs.avif_decode(data) if image.n_frames == 1 else np.asarray(image)
    bits = 8 if samples.dtype == np.uint8 else _deep_bits(container)
    losses = lost_frames(image.n_frames) + container.losses()
    encoding = Encoding(bits, lossless=codes is not None and codes[2] == _IDENTITY_MATRIX)
    # Pillow has put the container's rotation, which is the one that counts, into the EXIF.
    orientation = exif.orientation(metadata.exif)
    return PictureFile(Raster.from_channels(from_bits(samples, bits)), "AVIF", metadata, losses, orientation, encoding)


def encode(raster: Raster, metadata: Metadata, options: EncodeOptions) -> bytes:
    encoding: Encoding = options.encoding or Encoding()
    samples = np.ascontiguousarray(raster.channels())
    bits = 8 if samples.dtype == np.uint8 else encoding.bits
    primaries, transfer = metadata.cicp or (_UNSPECIFIED if metadata.icc else _SRGB)
    data = imagecodecs.avif_encode(
        samples if bits == 8 else to_bits(samples, bits),
        _LOSSLESS_QUALITY if encoding.lossless else _QUALITY,
        speed=_SPEED,
        bitspersample=bits,
        primaries=primaries,
        transfer=transfer,
        matrix=_IDENTITY_MATRIX if encoding.lossless else _BT601_MATRIX,
    )
    return with_metadata(bytes(data), metadata)


def _deep_bits(container: Container) -> int:
    # A grid of tiles has no coding of its own, but its tiles come first.
    coding = next(content for kind, content in container.primary_properties + container.properties if kind == b"av1C")
    return 12 if coding[2] & 0x20 else 10
