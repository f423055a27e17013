"""AVIF. imagecodecs codes the pixels at any depth, but knows no metadata, crop or rotation."""

from __future__ import annotations

from dataclasses import dataclass, field

import imagecodecs
import numpy as np

from underprint.pictures.boxes import Box
from underprint.pictures.formats import heif_metadata
from underprint.pictures.formats.heif_boxes import Container
from underprint.pictures.formats.heif_coding import picture_alone
from underprint.pictures.metadata import Metadata
from underprint.pictures.picture_file import DecodeOptions, EncodeOptions, PictureFile
from underprint.pictures.raster import Pixels, Raster, from_bits, to_bits
from underprint.pictures.size_bound import best_within

_QUALITIES, _LOSSLESS_QUALITY, _SPEED = range(30, 89, 2), 100, 8
_SRGB = (1, 13)
_UNSPECIFIED = (2, 2)
_IDENTITY_MATRIX, _BT601_MATRIX, _KEPT_MATRICES = 0, 6, (1, 5, 6, 9)
_CHROMA = {0: "444", 8: "422", 12: "420"}
_BRANDS = b"avifmif1miaf"
# What an HDR picture says of the light that it is meant to be seen in, and of the colours that it holds.
_VIEWING = (b"amve", b"cclv", b"reve", b"ndwt")


@dataclass(frozen=True)
class Encoding:
    bits: int = 12
    matrix: int = _BT601_MATRIX
    chroma: str = "444"
    properties: list[Box] = field(default_factory=list)

    @property
    def extras(self) -> list[str]:
        return ["its HDR viewing conditions"] if self.properties else []


def decode(data: bytes, options: DecodeOptions) -> PictureFile:
    container = Container.parse(data)
    picture = container.items[container.primary]
    alone, damaged = picture_alone(container, container.primary, b"av01", options)
    flags = heif_metadata.coding_property(container, b"av1C")[2]
    bits = 8 if not flags & 0x40 else 12 if flags & 0x20 else 10
    samples = heif_metadata.cropped(_samples(alone.to_bytes(_BRANDS), bits), picture)
    matrix = (heif_metadata.colour_codes(container) or (*_UNSPECIFIED, _BT601_MATRIX))[2]
    encoding = Encoding(
        bits,
        matrix if matrix in (_IDENTITY_MATRIX, *_KEPT_MATRICES) else _BT601_MATRIX,
        _CHROMA.get(flags & 12, "444"),
        [box for box in picture.properties if box[0] in _VIEWING],
    )
    return PictureFile(
        Raster.from_channels(samples),
        "AVIF",
        heif_metadata.read(container),
        heif_metadata.losses(container),
        heif_metadata.orientation(picture),
        encoding,
        lossy=matrix != _IDENTITY_MATRIX,
        damaged=damaged,
    )


def encode(raster: Raster, metadata: Metadata, options: EncodeOptions) -> bytes:
    # A source that sets a bound on size has most likely halved its chroma already.
    encoding: Encoding = options.encoding or Encoding(chroma="444" if options.budget == np.inf else "420")
    bits = 8 if raster.colour.dtype == np.uint8 else encoding.bits
    primaries, transfer = metadata.cicp or (_UNSPECIFIED if metadata.icc else _SRGB)

    def at_quality(part: Raster, quality: int) -> bytes:
        samples = np.ascontiguousarray(part.channels())
        data = imagecodecs.avif_encode(
            samples if bits == 8 else to_bits(samples, bits),
            quality,
            speed=_SPEED,
            bitspersample=bits,
            pixelformat=f"yuv{encoding.chroma}" if part.colour.shape[2] == 3 else None,
            primaries=primaries,
            transfer=transfer,
            matrix=encoding.matrix,
        )
        container = Container.parse(bytes(data))
        if part is raster:
            container.items[container.primary].properties += encoding.properties
            heif_metadata.add(container, metadata)
        return container.to_bytes(_BRANDS)

    if encoding.matrix == _IDENTITY_MATRIX:
        return at_quality(raster, _LOSSLESS_QUALITY)
    return best_within(
        options.budget, raster, options.before, _QUALITIES, at_quality, lambda data: _samples(data, bits), metadata.size
    )


def _samples(data: bytes, bits: int) -> Pixels:
    return from_bits(imagecodecs.avif_decode(data), bits)
