"""Whether two thumbnails may share a picture, be it cropped, framed, turned or mirrored. Doubt counts as yes."""

from __future__ import annotations

import cv2
import numpy as np

from underprint.ledger.likeness import grey_of
from underprint.pictures import Pixels

_FEWEST_POINTS = 40  # with fewer, a failure to match says nothing
_AGREEING = 6  # matches that fit one affine map; any three do
_NEAREST_RATIO = 0.8  # Lowe's test against the second nearest
_TOLERANCE = 3.0  # pixels
_CONTRAST = 0.015  # far below SIFT's usual threshold, so that skies and night shots have points too


class Features:
    """The SIFT points of one thumbnail, as it is and mirrored."""

    def __init__(self, thumbnail: bytes) -> None:
        grey = grey_of(thumbnail)
        self._sides = [_points(grey), _points(grey[:, ::-1])]

    def may_be_in(self, thumbnail: bytes) -> bool:
        other = _points(grey_of(thumbnail))
        return any(
            min(len(side[0]), len(other[0])) < _FEWEST_POINTS or _agreeing(side, other) >= _AGREEING
            for side in self._sides
        )


def _points(grey: Pixels) -> tuple[Pixels, Pixels]:
    stretched = cv2.normalize(grey, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    points, descriptors = cv2.SIFT.create(contrastThreshold=_CONTRAST).detectAndCompute(stretched, None)
    return np.array([point.pt for point in points], np.float32), descriptors


def _agreeing(first: tuple[Pixels, Pixels], second: tuple[Pixels, Pixels]) -> int:
    pairs = cv2.BFMatcher().knnMatch(first[1], second[1], 2)
    matches = [best for best, runner_up in pairs if best.distance < _NEAREST_RATIO * runner_up.distance]
    # SIFT gives one spot several points, and many spots may match one; neither is further evidence.
    spots = {tuple(second[0][match.trainIdx]): tuple(first[0][match.queryIdx]) for match in matches}
    spots = {source: target for target, source in spots.items()}
    if len(spots) < _AGREEING:
        return 0
    _, agreeing = cv2.estimateAffine2D(np.array([*spots]), np.array([*spots.values()]), None, cv2.RANSAC, _TOLERANCE)
    return int(agreeing.sum())
