"""A picture of where a mark is."""

from __future__ import annotations

import os

import cv2
import numpy as np

from underprint.pictures import Picture, Pixels, Raster, Source, as_raster, read, to_depth
from underprint.watermark.detection import Finding, Keys, distinct_keys, examine, suspect_raster

_LONGEST_SIDE = 1600
_TINT = np.array([0, 220, 130], np.float32)


def mark_map(picture: Picture | Source, key: Keys, *, alpha: float | None = None) -> Pixels:
    """The picture as 8-bit RGB, at most 1600 pixels long: green where a mark was found, and dimmed elsewhere."""
    keys = distinct_keys(key)
    finding = examine(suspect_raster(picture, keys), keys, alpha)
    shown = read(picture).raster if isinstance(picture, str | bytes | os.PathLike) else as_raster(picture)
    return draw_map(shown, finding)


def draw_map(raster: Raster, finding: Finding) -> Pixels:
    """Lay the `finding`'s local strength over `raster`."""
    height, width = raster.colour.shape[:2]
    shrink = min(1, _LONGEST_SIDE / max(height, width))
    size = max(1, round(width * shrink)), max(1, round(height * shrink))
    colour = to_depth(np.atleast_3d(cv2.resize(raster.colour, size, interpolation=cv2.INTER_AREA)), np.uint8)
    grid = finding.evidence.heat() if finding.found else np.zeros((1, 1), np.float32)
    heat = cv2.resize(grid, size, interpolation=cv2.INTER_LINEAR)[..., None]
    dimmed = colour.mean(2, keepdims=True, dtype=np.float32) * 0.5
    drawn: Pixels = np.rint(dimmed + heat * (0.62 * colour + 0.38 * _TINT - dimmed)).astype(np.uint8)
    return drawn
