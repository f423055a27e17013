"""Checks on the numbers that `mark` and `detect` take."""

from __future__ import annotations

import numbers

from underprint.errors import OptionError

PSNR_RANGE = (20, 70)
EFFORT_RANGE = (1, 10)


def checked_alpha(alpha: float | None, default: float) -> float:
    """The false-positive probability to work to."""
    if alpha is None:
        return default
    if not isinstance(alpha, numbers.Real) or not 0 < float(alpha) < 1:
        raise OptionError(f"alpha is a probability above 0 and below 1, such as 1e-9; not {alpha!r}")
    return float(alpha)


def checked_psnr(psnr: float | None) -> float | None:
    """The PSNR to mark at, or None to follow visibility."""
    low, high = PSNR_RANGE
    if psnr is not None and not (isinstance(psnr, numbers.Real) and low <= float(psnr) <= high):
        raise OptionError(f"psnr is between {low} and {high} decibels, not {psnr!r}")
    return None if psnr is None else float(psnr)


def checked_effort(effort: int | None) -> int:
    """How hard to work on a mark."""
    low, high = EFFORT_RANGE
    if effort is None:
        return low
    if not isinstance(effort, numbers.Integral) or not low <= int(effort) <= high:
        raise OptionError(f"effort is a whole number from {low} to {high}, not {effort!r}")
    return int(effort)
