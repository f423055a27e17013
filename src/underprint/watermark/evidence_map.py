"""A picture of where a mark is."""

from __future__ import annotations

import os
from typing import Unpack

import cv2
import numpy as np

from underprint.errors import OptionError
from underprint.pictures import Picture, Pixels, Raster, Source, as_raster, read, to_depth
from underprint.watermark.detection import all_marks, search_with, suspect_raster
from underprint.watermark.networks import Keys, distinct_keys
from underprint.watermark.options import SearchOptions
from underprint.watermark.results import Match
from underprint.watermark.suspect import Suspect

_LONGEST_SIDE = 1600
_TINT = np.array([0, 220, 130], np.float32)


def mark_map(picture: Picture | Source, key: Keys, **options: Unpack[SearchOptions]) -> Pixels:
    """The picture as 8-bit RGB, at most 1600 pixels long: green where a mark was found, and dimmed elsewhere."""
    keys = distinct_keys(key)
    matches = all_marks(Suspect(suspect_raster(picture, keys)), keys, search_with(keys, **options))
    shown = read(picture).raster if isinstance(picture, str | bytes | os.PathLike) else as_raster(picture)
    return draw_map(shown, matches)


def draw_map(raster: Raster, matches: list[Match]) -> Pixels:
    """Lay each mark's local strength over `raster`."""
    if any(match.detection.found and match.fit is None for match in matches):
        raise OptionError("a trained key reads a picture as a whole, so it cannot draw a map; an instant key can")
    height, width = raster.colour.shape[:2]
    shrink = min(1, _LONGEST_SIDE / max(height, width))
    size = max(1, round(width * shrink)), max(1, round(height * shrink))
    colour = to_depth(np.atleast_3d(cv2.resize(raster.colour, size, interpolation=cv2.INTER_AREA)), np.uint8)
    grid = np.max([match.fit.heat() for match in matches if match.fit] or np.zeros((1, 1, 1), np.float32), 0)
    heat = cv2.resize(grid, size, interpolation=cv2.INTER_LINEAR)[..., None]
    dimmed = colour.mean(2, keepdims=True, dtype=np.float32) * 0.5
    drawn: Pixels = np.rint(dimmed + heat * (0.62 * colour + 0.38 * _TINT - dimmed)).astype(np.uint8)
    return drawn
