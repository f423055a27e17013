"""Compressing pixels the way a source JPEG was, within a budget of bytes."""

from __future__ import annotations

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, JpegImagePlugin

from underprint.pictures.formats import jpeg_metadata, jpeg_stream

NEW_QUALITY = 95
_FULL_CHROMA, _HALF_CHROMA, _QUARTER_CHROMA = 0, 1, 2
_SUBSAMPLING: dict[tuple[int, ...], int] = {(2, 1): _HALF_CHROMA, (2, 2): _QUARTER_CHROMA, (4, 1): _QUARTER_CHROMA}
_YCCK = 2
_COARSE_STEP = 7
_LARGE_PIXELS = 4_000_000


@dataclass(frozen=True)
class Settings:
    """`tables` has 64 quantisation steps for each component, row by row; without it, `quality` is used."""

    tables: list[list[int]] | None = None
    subsampling: int = _FULL_CHROMA
    progressive: bool = False
    optimise: bool = False
    quality: int = NEW_QUALITY

    @classmethod
    def at_quality(cls, quality: int) -> Settings:
        """For a picture from another format. Full chroma is the first thing to give up for size."""
        return cls() if quality >= NEW_QUALITY else cls(subsampling=_QUARTER_CHROMA, optimise=True, quality=quality)

    @classmethod
    def of(cls, image: JpegImagePlugin.JpegImageFile) -> Settings:
        tables = [[min(max(step, 1), 255) for step in image.quantization[layer[3]]] for layer in image.layer]
        # Pillow would subsample a fourth component too, and that is the black ink.
        ratio = tuple(image.layer[0][axis] // image.layer[1][axis] for axis in (1, 2)) if image.mode == "RGB" else ()
        return cls(tables, _SUBSAMPLING.get(ratio, _FULL_CHROMA), bool(image.info.get("progressive")))


def compress_within(image: Image.Image, settings: Settings, budget: float) -> bytes:
    """The segments and scans of the best coding that fits `budget`, without start marker or metadata."""
    if image.mode == "CMYK":
        image = _as_ycck(image)
    for candidate in _best_first(settings, image.width * image.height):
        coded = _compress(image, candidate)
        if len(coded) <= budget:
            break
    return coded


def _best_first(settings: Settings, pixels: int) -> Iterator[Settings]:
    if settings.tables is None:
        yield settings
        return
    tight = replace(settings, optimise=True)
    luma = np.reshape(settings.tables[0], (8, 8))
    # In a large picture a mark spans whole blocks, so only their lowest frequencies carry it.
    carrying, bands = (2, [2]) if pixels > _LARGE_PIXELS else (4, [8, 3, 2])
    # The source's coefficients sit on its steps, so coarse steps round a faint change away. Half steps keep most of it.
    if luma[:carrying, :carrying].mean() > _COARSE_STEP:
        for band in bands:
            finer = luma.copy()
            finer[:band, :band] = (luma[:band, :band] + 1) // 2
            yield replace(tight, tables=[finer.ravel().tolist(), *settings.tables[1:]])
    yield settings
    yield tight
    for coarser in (1.15, 1.3, 1.5, 2, 3, 5):
        yield replace(tight, tables=np.rint(np.multiply(settings.tables, coarser)).clip(1, 255).astype(int).tolist())


def _compress(image: Image.Image, settings: Settings) -> bytes:
    buffer = io.BytesIO()
    try:
        image.save(
            buffer,
            "JPEG",
            quality=-1 if settings.tables else settings.quality,
            qtables=settings.tables,
            subsampling=settings.subsampling,
            progressive=settings.progressive,
            optimize=settings.optimise,
        )
    except OSError:
        if not (settings.progressive or settings.optimise):
            raise
        # For these Pillow allows two bytes a pixel, which fine grain outgrows. A plain file has the same pixels.
        return _compress(image, replace(settings, progressive=False, optimise=False))
    data = buffer.getvalue()
    stream = jpeg_stream.parse(data)
    segments = [segment for segment in stream.segments if not segment.is_metadata]
    if image.mode == "CMYK":
        segments.insert(0, jpeg_metadata.segment(jpeg_metadata.ADOBE, bytes([0, 100, 0, 0, 0, 0, _YCCK])))
    return b"".join([*map(bytes, segments), memoryview(data)[stream.first_scan :]])


def _as_ycck(inks: Image.Image) -> Image.Image:
    """Adobe's coding of CMYK, which is much the smaller; Pillow has none, and inverts whatever it is given."""
    *coloured, black = inks.split()
    transformed = Image.merge("RGB", coloured).convert("YCbCr").point(lambda value: 255 - value)
    return Image.merge("CMYK", [*transformed.split(), black])
