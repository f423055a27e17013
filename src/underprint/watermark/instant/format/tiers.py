"""The working sizes. A larger picture gets a finer mark, which is harder to see and outlasts closer crops."""

from __future__ import annotations

import bisect
import math

from underprint.backend import Size

WORKING_SIDES = (232, 304, 384, 480, 600)
_FIRST_SIDES = (340, 420, 850, 1800)  # the picture sizes at which the next tier starts


def side_of(size: Size) -> float:
    """The geometric mean of a picture's sides."""
    return math.sqrt(size[0] * size[1])


def tier_for(size: Size) -> int:
    """The tier that a picture of this size is marked in."""
    return bisect.bisect(_FIRST_SIDES, side_of(size))


def scaled_to(size: Size, side: float) -> Size:
    """The size with the same shape whose sides have the geometric mean `side`."""
    factor = side / side_of(size)
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))
