"""A bounded number of plain pictures from any file, for a process that holds no key and cannot search."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from underprint.errors import PictureError
from underprint.pictures import Raster, Source
from underprint.watermark.media.parts import Part, caveat_about, in_one_line, parts_of

MOST_PICTURES = 24

_MOST_FRAMES = 12
_FRAMES_A_SECOND = 2


def sample_pictures(source: Source, min_pixels: int, max_pixels: int) -> list[Raster]:
    """Up to `MOST_PICTURES`, with `max_pixels` in all. The first one's `caveat` says what they leave out."""
    rasters: list[Raster] = []
    caveats: list[str] = []
    failure, pixels = None, 0
    with contextlib.closing(parts_of(source, min_pixels, max_pixels)) as parts:
        for part in parts:
            try:
                stills, caveat = _stills(part, max_pixels)
            except PictureError as error:
                stills, caveat, failure = [], str(error), failure or error
            caveats += [caveat_about(part.place, caveat)] if caveat else []
            pixels += sum(math.prod(still.colour.shape[:2]) for still in stills)
            if len(rasters) + len(stills) > MOST_PICTURES or (rasters and pixels > max_pixels):
                caveats.insert(0, f"only its first {len(rasters)} pictures were searched")
                break
            rasters += stills
    if failure and not rasters:
        raise failure
    first, *others = rasters or [Raster(np.zeros((1, 1, 1), np.uint8))]
    return [replace(first, caveat=in_one_line(caveats)), *others]


def first_picture(source: Source, max_pixels: int) -> Raster:
    """Something to show for a video or a document."""
    with contextlib.closing(parts_of(source, max_pixels, max_pixels)) as parts:
        for part in parts:
            if isinstance(part.content, Raster):
                return part.in_colour(max_pixels) or part.content
            if isinstance(part.content, Path):
                from underprint.video.decoding import frame_at
                from underprint.video.probe import probe

                return frame_at(part.content, (probe(part.content, max_pixels).seconds or 0) / 4)
            if not isinstance(part.content, PictureError):
                return part.content.picture.raster
    raise PictureError("the file has no picture to show")


def _stills(part: Part, max_pixels: int) -> tuple[list[Raster], str | None]:
    content = part.content
    if isinstance(content, PictureError):
        raise content
    if isinstance(content, Raster):
        return [content], content.caveat
    if isinstance(content, Path):
        from underprint.video.decoding import Samples

        samples = Samples(content, _FRAMES_A_SECOND, max_pixels)
        frames = _spread((Raster(sample.luma[..., None]) for sample in samples), max_pixels)
    elif len(frames := _spread((frame.raster for frame in content), max_pixels)) == len(content):
        return frames, None
    return frames, f"only {len(frames)} of its frames were searched, and each by itself"


def _spread(frames: Iterator[Raster], max_pixels: int) -> list[Raster]:
    """Some from all over a stream whose length is not known."""
    kept: list[Raster] = []
    step = 1
    for number, frame in enumerate(frames):
        if number % step == 0:
            kept.append(frame)
        if len(kept) > min(_MOST_FRAMES, max(1, max_pixels // math.prod(frame.full_size))):
            kept, step = kept[::2], 2 * step
    return kept
