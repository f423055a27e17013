"""The options of marking and detection, and the checks on them."""

from __future__ import annotations

import enum
import math
import numbers
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from underprint.errors import OptionError
from underprint.watermark.results import Outline

PSNR_RANGE = (20, 70)
EFFORT_RANGE = (1, 10)


class MarkOptions(TypedDict, total=False):
    """How to mark; see `mark`."""

    psnr: float | None
    alpha: float | None
    effort: int | None
    strong: bool
    replace: bool
    fresh: bool


class SearchOptions(TypedDict, total=False):
    """How to search; see `detect`."""

    alpha: float | None
    quick: bool
    corners: Outline | None


@dataclass(frozen=True)
class Marking:
    """`MarkOptions`, checked."""

    psnr: float | None = None
    alpha: float | None = None
    effort: int | None = None
    strong: bool = False
    replace: bool = False
    fresh: bool = False

    def __post_init__(self) -> None:
        check_alpha(self.alpha)
        low, high = PSNR_RANGE
        if self.psnr is not None and not (isinstance(self.psnr, numbers.Real) and low <= float(self.psnr) <= high):
            raise OptionError(f"psnr is between {low} and {high} decibels, not {self.psnr!r}")
        low, high = EFFORT_RANGE
        if self.effort is not None and not (isinstance(self.effort, numbers.Integral) and low <= self.effort <= high):
            raise OptionError(f"effort is a whole number from {low} to {high}, not {self.effort!r}")
        if self.replace and self.fresh:
            raise OptionError("a fresh picture has no mark to replace", hint="give only one of {replace} and {fresh}")


class Scope(enum.IntEnum):
    """Which geometries a search tries. Each includes those before it."""

    UNEDITED = enum.auto()
    QUICK = enum.auto()
    FULL = enum.auto()


@dataclass(frozen=True)
class Search:
    """What one key is to look for.

    Attributes:
        alpha: the false-positive probability over all of the `keys` keys that search this picture.
        corners: where the user says that the picture lies.
        pictures: how many pictures of one file share `alpha`.
    """

    alpha: float
    scope: Scope = Scope.FULL
    keys: int = 1
    corners: Outline | None = None
    pictures: int = 1

    def log10_p(self, log_p: float) -> float:
        """The reported logarithm of a p-value that allows for one key and one picture, given as a natural one."""
        return min(0.0, log_p + math.log(self.keys * self.pictures)) / math.log(10)

    def finds(self, log_p: float) -> bool:
        return self.log10_p(log_p) <= math.log10(self.alpha)


def check_alpha(alpha: float | None) -> None:
    if alpha is not None and not (isinstance(alpha, numbers.Real) and 0 < float(alpha) < 1):
        raise OptionError(f"alpha is a probability above 0 and below 1, such as 1e-9; not {alpha!r}")


def checked_corners(corners: object) -> Outline | None:
    """Four points in any order, put in order around the shape that they make."""
    if corners is None:
        return None
    try:
        points = np.array(corners, float).reshape(4, 2)
    except (TypeError, ValueError):
        raise OptionError("corners are four points, each an x and a y in pixels") from None
    if np.isfinite(points).all():
        x, y = (points - points.mean(0)).T
        points = points[np.argsort(np.arctan2(y, x))]
        x, y = (np.roll(points, -1, 0) - points).T
        if (x * np.roll(y, -1) - y * np.roll(x, -1) > 0).all():
            return tuple((x, y) for x, y in points.tolist())
    raise OptionError("the corners do not make a four-sided shape; give the picture's own four corners")
