"""Choosing the quality of a lossy copy: the best that fits a size, but never one that rounds the mark away."""

from __future__ import annotations

import bisect
import functools
import math
from collections.abc import Callable

import cv2
import numpy as np

from underprint.pictures.raster import Pixels, Raster, to_depth

_LEAST_SURVIVAL = 0.6
_SAMPLE_PIXELS = 400_000
_TILE = 128  # a whole number of any codec's blocks, so that the sample keeps the source's grid
_MARK_SIDE = 512  # a mark is no finer than this many steps across the picture


def best_within(
    budget: float,
    raster: Raster,
    before: Pixels | None,
    qualities: range,
    compress: Callable[[Raster, int], bytes],
    decompress: Callable[[bytes], Pixels],
    overhead: int = 0,
) -> bytes:
    """`raster` at the highest of `qualities` that fits `budget`, or the lowest that keeps its change from `before`.

    Qualities are tried on a sample of a large picture. `compress` adds `overhead` bytes to the whole picture only.
    """
    if budget == math.inf:
        return compress(raster, qualities[-1])
    sample = Raster(_sampled(raster.colour), None if raster.alpha is None else _sampled(raster.alpha))
    if sample.colour is raster.colour or raster.native:
        sample, overhead = raster, 0
    trial = functools.cache(lambda quality: compress(sample, quality))
    scale = raster.colour.size / sample.colour.size

    @functools.cache
    def keeps_change(quality: int) -> bool:
        if before is None or raster.native or before.shape != raster.colour.shape:
            return True
        blur = math.sqrt(before.shape[0] * before.shape[1]) / _MARK_SIDE
        return _survival(_sampled(before), sample, decompress(trial(quality)), blur) >= _LEAST_SURVIVAL

    while True:
        fitting = bisect.bisect_right(qualities, (budget - overhead) / scale, key=lambda quality: len(trial(quality)))
        index = max(fitting - 1, 0)
        if not keeps_change(qualities[index]):
            index = bisect.bisect_left(qualities, True, index, len(qualities) - 1, key=keeps_change)
        quality = qualities[index]
        data = trial(quality) if sample is raster else compress(raster, quality)
        if len(data) <= budget or index >= fitting or sample is raster:
            return data
        scale = 1.02 * (len(data) - overhead) / len(trial(quality))


def _sampled(pixels: Pixels) -> Pixels:
    """Tiles from all over a large picture, joined."""
    step = math.sqrt(pixels.shape[0] * pixels.shape[1] / _SAMPLE_PIXELS)
    if step < 1.5 or min(pixels.shape[:2]) < _TILE:
        return pixels
    rows, columns = (
        ((np.arange(0.5, max(side // _TILE / step, 1)) * step).astype(int).clip(0, side // _TILE - 1)[:, None] * _TILE)
        + np.arange(_TILE)
        for side in pixels.shape[:2]
    )
    sample: Pixels = pixels[np.ix_(rows.ravel(), columns.ravel())]
    return sample


def _survival(before: Pixels, changed: Raster, decoded: Pixels, blur: float) -> float:
    """The share of the change of brightness that is still there in `decoded`."""
    old, new, kept = (
        to_depth(Raster.from_channels(pixels).colour, np.float32).mean(axis=2)
        for pixels in (before, changed.colour, decoded)
    )
    weights = 1 if changed.alpha is None else to_depth(changed.alpha, np.float32)
    wanted, made = (cv2.GaussianBlur((plane - old) * weights, (0, 0), max(blur / 2, 0.5)) for plane in (new, kept))
    power = float(np.vdot(wanted, wanted))
    return float(np.vdot(wanted, made)) / power if power else 1
