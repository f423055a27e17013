"""The small copies that a ledger keeps of an original."""

from __future__ import annotations

import functools
import math

import cv2
import numpy as np

from underprint.ledger.likeness import grey_of
from underprint.pictures import Pixels, Raster
from underprint.pictures.pillow_images import saved
from underprint.pictures.small_copies import THUMBNAIL_SIDE, coarse_shapes, shrunk
from underprint.watermark.results import MarkedPart

__all__ = ["THUMBNAIL_SIDE", "likeliest", "shrunk", "thumbnail_of"]

_QUALITY = 80
_MOST_COMPARED = 6  # each further comparison is another chance of a false match
_RANKING_SIDE = 48


def thumbnail_of(raster: Raster, longest_side: int = THUMBNAIL_SIDE) -> bytes:
    """A small JPEG, without metadata."""
    return saved(Raster(shrunk(raster, longest_side)), "JPEG", quality=_QUALITY)


def likeliest(thumbnails: list[bytes], part: MarkedPart) -> list[bytes]:
    """The few thumbnails of one original that are worth comparing closely with `part`, the likeliest first."""
    if len(thumbnails) == 1:
        return thumbnails
    side = _RANKING_SIDE * min(max(1, round(part.side / math.sqrt(part.brightness.size))), 3)
    seen = _shapes(part.brightness, side / part.side)

    def agreement(thumbnail: bytes) -> float:
        known = _recorded_shapes(thumbnail, side)
        surroundings = np.pad(known, [(length, length) for length in seen.shape])
        return float(cv2.matchTemplate(surroundings, seen, cv2.TM_CCORR).max() / (known.std() + 0.01))

    return sorted(thumbnails, key=agreement, reverse=True)[:_MOST_COMPARED]


@functools.lru_cache(1024)  # each photo of a proof sheet is ranked against all of them
def _recorded_shapes(thumbnail: bytes, side: int) -> Pixels:
    grey = grey_of(thumbnail)
    return _shapes(grey, side / math.sqrt(grey.size))


def _shapes(grey: Pixels, zoom: float) -> Pixels:
    size = [max(1, round(length * zoom)) for length in grey.shape[::-1]]
    return coarse_shapes(cv2.resize(grey, size, interpolation=cv2.INTER_AREA))
