"""From the look that happened to find a mark, to the one that fits it best."""

from __future__ import annotations

import math
from collections.abc import Iterable

import cv2
import numpy as np

from underprint.stats.tails import unit_length
from underprint.watermark.instant.format.signatures import TIERS
from underprint.watermark.instant.format.tiers import WORKING_SIDES
from underprint.watermark.instant.frames import Box, Matrix, projected
from underprint.watermark.instant.looks import Look
from underprint.watermark.instant.search.following import Follower
from underprint.watermark.instant.search.pyramid import Pyramid
from underprint.watermark.instant.search.reader import Reading
from underprint.watermark.instant.search.regions import box_count, picture_box

_SURROUNDINGS = 0.85  # how far a picture is taken to reach beyond the part that was read, in working sides
_LEAST_KEPT = 0.7  # of the score; the right outline loses next to none


def best_fit(
    pyramid: Pyramid, follower: Follower, look: Look, reading: Reading, taken: Iterable[Matrix] = ()
) -> tuple[Look, float]:
    """The upright look at just the marked picture, outside the outlines that are `taken`; and the log of its share.

    The signature picks the frame, the tier and the rectangle, so the share is one of all that it could pick.
    """

    def score(each: Look) -> float:
        return float(unit_length(each.output) @ reading.signs)

    side = WORKING_SIDES[reading.tier]
    look = max(follower.upright(pyramid, look), key=score)
    wider = look.frame.widened(_SURROUNDINGS * side, pyramid.frame.outline)
    around = look if wider is look.frame else Look(pyramid.patch(wider), look.filters, look.view)
    agreement, elsewhere = around.agreement(reading.signs), np.zeros(wider.size, np.uint8)
    for outline in taken:
        cv2.fillConvexPoly(
            elsewhere, np.clip(projected(np.linalg.inv(wider.matrix), outline), -1e5, 1e5).astype(np.int32), 1
        )
    np.negative(np.abs(agreement), out=agreement, where=elsewhere > 0)
    box = picture_box(agreement, around.patch.plane, score(look), side**2)
    log_share = -math.log(2 * TIERS * 2)
    if box == Box(0, 0, *wider.size):
        outlined, log_part = around, -math.log(2)
    else:
        outlined, log_part = Look(around.patch.cut(box), look.filters, look.view), -math.log(box_count(wider.size))
    # A faint mark can be outlined wrongly. Its place is then the look that found it.
    if score(outlined) < _LEAST_KEPT * score(look) and not elsewhere.any():
        return look, log_share - math.log(2)
    return outlined, log_share + log_part
