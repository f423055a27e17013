"""How the outlines of marks lie on each other."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import ArrayLike

_SAME_PLACE = 0.3  # of the smaller one; neighbours on a page share far less, however roughly they are outlined


def covered_share(outline: ArrayLike, by: ArrayLike) -> float:
    """The share of one four-sided area that another covers."""
    first, second = (cv2.convexHull(np.asarray(each, np.float32)) for each in (outline, by))
    # OpenCV can miss the intersection of shapes whose sides coincide, which these often do.
    second = second + np.array([0.013, 0.007], np.float32)
    return min(1.0, cv2.intersectConvexConvex(first, second)[0] / max(cv2.contourArea(first), 1e-9))


def overlap(first: ArrayLike | None, second: ArrayLike | None, least: float = _SAME_PLACE) -> bool:
    """Whether two outlines share over `least` of the smaller one; by default, enough to be in the same place."""
    if first is None or second is None:
        return False
    return max(covered_share(first, second), covered_share(second, first)) > least
