"""Small copies of pictures, to show them or to tell them apart."""

from __future__ import annotations

import cv2
import numpy as np

from underprint.pictures.raster import Pixels, Raster, to_depth

THUMBNAIL_SIDE = 320

_SAMPLES_PER_SIDE = 4  # averaged into each small pixel, which is enough to hide aliasing
_FAINT = 3.0  # grey levels; stronger shapes all count the same


def shrunk(raster: Raster, longest_side: int) -> Pixels:
    """The picture as 8-bit grey or RGB, laid on white, and at most `longest_side` pixels long."""
    height, width = raster.colour.shape[:2]
    factor = min(1, longest_side / max(height, width))
    size = max(1, round(width * factor)), max(1, round(height * factor))
    samples = size[0] * _SAMPLES_PER_SIDE, size[1] * _SAMPLES_PER_SIDE

    def resized(pixels: Pixels) -> Pixels:
        if factor * _SAMPLES_PER_SIDE < 1:
            pixels = cv2.resize(pixels, samples, interpolation=cv2.INTER_LINEAR)
        return np.atleast_3d(to_depth(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8))

    if raster.alpha is None:
        return resized(raster.colour)
    opacity = to_depth(raster.alpha, np.float32)[..., None]
    return resized(1 + (to_depth(raster.colour, np.float32) - 1) * opacity)


def coarse_shapes(grey: Pixels) -> Pixels:
    """From -1 to 1, whether each place is darker or brighter than its surroundings."""
    shapes: Pixels = np.tanh((cv2.GaussianBlur(grey, (0, 0), 0.7) - cv2.GaussianBlur(grey, (0, 0), 2.0)) / _FAINT)
    return shapes
