"""Telling the frames of a moving picture that show something new."""

from __future__ import annotations

from collections.abc import Iterable

import cv2
import numpy as np

from underprint.pictures import Pixels, Raster
from underprint.pictures.small_copies import THUMBNAIL_SIDE, coarse_shapes, shrunk

MAX_STILLS = 1024

_SIDE = 64
_SAME_STILL, _SAME_SCENE = 0.75, 0.3  # correlations of shapes


class Cuts:
    """Called with each frame in turn, says whether it begins another scene."""

    def __init__(self) -> None:
        self._last: Pixels | None = None

    def __call__(self, frame: Raster) -> bool:
        last, self._last = self._last, _shapes(frame)
        return last is None or float(last @ self._last) < _SAME_SCENE


def stills_of(frames: Iterable[tuple[int, Raster]]) -> list[Raster]:
    """Small copies of so many frames that any other looks like one of them. Each frame comes with its track."""
    stills: list[Raster] = []
    kept: dict[int, Pixels] = {}
    count, step = 0, 1
    for track, frame in frames:
        small = Raster(shrunk(frame, THUMBNAIL_SIDE))
        if (shapes := _shapes(small)).any() and (track not in kept or float(kept[track] @ shapes) < _SAME_STILL):
            kept[track] = shapes
            stills += [small] * (count % step == 0)
            count += 1
            if len(stills) > MAX_STILLS:
                stills, step = stills[::2], 2 * step
    return stills


def _shapes(frame: Raster) -> Pixels:
    """Of unit length, or zero for a blank frame."""
    grey = cv2.resize(shrunk(frame, 2 * _SIDE).mean(2, np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    shapes = coarse_shapes(grey).ravel()
    length = float(np.linalg.norm(shapes))
    return shapes / length if length > 1 else shapes * 0
