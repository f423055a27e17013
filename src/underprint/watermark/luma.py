"""From a picture to the brightness plane that a mark lives in, and from a change of brightness back to pixels."""

from __future__ import annotations

import math

import cv2
import numpy as np

from underprint.backend import backend_for
from underprint.pictures import Pixels, Raster, quantised, white_level

_STRIP_SAMPLES = 1 << 18  # full-size work goes strip by strip, to stay in the cache and to hold little memory
_SAMPLE_PIXELS = 40_000
_ENLARGED = 1.2  # more than resizing can add to a change's root mean square


def luma(raster: Raster, least_side: float, backdrop: float = 1) -> Pixels:
    """Brightness as float32 in 0..255, shrunk by a whole factor to no less than `least_side`.

    What is see-through is laid on a `backdrop`, from 0 for black to 1 for white.
    """
    height, width, channels = raster.colour.shape
    factor = max(1, min(int(math.sqrt(height * width) / least_side), height, width))
    rows = factor * max(1, _STRIP_SAMPLES // (width * factor))
    white = white_level(raster.colour.dtype)
    plane = np.empty((height // factor, width // factor), np.float32)
    for top in range(0, len(plane) * factor, rows):
        target = plane[top // factor : (top + rows) // factor]
        window = slice(top, top + len(target) * factor), slice(target.shape[1] * factor)
        strip = raster.colour[window]
        if factor == 1:  # averaging would hide the rounding of a brightness kept in whole numbers
            strip = strip.astype(np.float32)
        grey = cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY) if channels == 3 else strip[..., 0]
        grey = grey.astype(np.float32, copy=False)
        if raster.alpha is not None:
            grey = white * backdrop + (grey - white * backdrop) * (raster.alpha[window] * np.float32(1 / white))
        target[...] = cv2.resize(grey, target.shape[::-1], interpolation=cv2.INTER_AREA) * np.float32(255 / white)
    return plane


def psnr_between(original: Pixels, changed: Pixels) -> float:
    """The peak signal-to-noise ratio in decibels."""
    square = cv2.norm(original, changed, cv2.NORM_L2SQR) / original.size
    return 10 * math.log10(white_level(original.dtype) ** 2 / square) if square else math.inf


def rms_at(psnr: float) -> float:
    """The root mean square change, in 8-bit grey levels, that gives `psnr`."""
    return 255 * math.pow(10, -psnr / 20)


class Painter:
    """Adds a small plane of brightness changes to a picture. All channels change alike, so grey stays grey."""

    def __init__(self, raster: Raster, change: Pixels) -> None:
        self._colour = raster.colour
        level = np.float32(white_level(raster.colour.dtype) / 255)
        self._change = backend_for(change).resize(change * level, raster.colour.shape[:2])
        self._rms = float(backend_for(change).rms(change)[0, 0])
        if raster.alpha is not None:
            self._change[raster.alpha == 0] = 0

    def with_gain(self, gain: float, least_psnr: float) -> Pixels:
        """The picture with `gain` times the change, or with less if that would fall below `least_psnr`."""
        painted = _added(self._colour, self._change, gain)
        if abs(gain) * self._rms * _ENLARGED + 0.5 < rms_at(
            least_psnr
        ):  # safe however it rounds, so no need to measure
            return painted
        while (shortfall := least_psnr - psnr_between(self._colour, painted)) > 0:
            gain *= math.pow(10, -(shortfall + 0.02) / 20)
            painted = _added(self._colour, self._change, gain)
        return painted

    def dithered(self, gain: float) -> Pixels:
        """The picture with `gain` times the change on average, even where that is too small to outlast rounding."""
        step = np.float32(0.98 if self._colour.dtype.kind == "u" else 0)
        noise = (np.random.default_rng(0).random(self._change.shape, np.float32) - 0.5) * step
        return _added(self._colour, self._change * np.float32(gain) + noise, 1)

    def at_psnr(self, psnr: float) -> Pixels:
        """The picture with as much of the change as `psnr` allows, after rounding and clipping."""
        step = max(1, math.isqrt(self._change.size // _SAMPLE_PIXELS))
        colour, change = self._colour[::step, ::step].copy(), self._change[::step, ::step].copy()
        gain = rms_at(psnr)
        for _ in range(3):
            excess = psnr_between(colour, _added(colour, change, gain)) - psnr - 0.04
            gain *= math.pow(10, min(excess, 3) / 20)
        return self.with_gain(gain, psnr)


def _added(colour: Pixels, change: Pixels, gain: float) -> Pixels:
    height, width, channels = colour.shape
    result = np.empty(colour.shape, colour.dtype)
    rows = max(1, _STRIP_SAMPLES // (width * channels))
    middle = np.full((min(rows, height), width), 128, np.uint8)
    for top in range(0, height, rows):
        strip = slice(top, top + rows)
        if colour.dtype == np.uint8:
            # OpenCV is fastest within one type, so the step travels as bytes about 128.
            step = cv2.convertScaleAbs(change[strip], alpha=gain, beta=128)
            up, down = (cv2.subtract(*pair) for pair in ((step, middle[: len(step)]), (middle[: len(step)], step)))
            if channels == 3:
                up, down = (cv2.cvtColor(part, cv2.COLOR_GRAY2RGB) for part in (up, down))
            cv2.subtract(cv2.add(colour[strip], up), down, result[strip])
        else:
            result[strip] = quantised(colour[strip] + change[strip, :, None] * np.float32(gain), colour.dtype)
    return result
