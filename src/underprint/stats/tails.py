"""Tail bounds that hold for every picture."""

from __future__ import annotations

import math


def log_sign_tail(score: float) -> float:
    """Bound log P(u . s >= `score`) for any vector u of length at most one and fair independent signs s.

    This is Hoeffding's inequality, proved in docs/statistics.md.

    >>> log_sign_tail(4.0)
    -8.0
    """
    return -0.5 * score * score if score > 0 else 0.0


def log_union(log_p: float, log_tests: float) -> float:
    """Bound the log chance that the best of exp(`log_tests`) tests does as well as `log_p`."""
    return min(0.0, log_p + log_tests)


def score_needed(log_tests: float) -> float:
    """The score at which the best of exp(`log_tests`) sign tests starts to count as evidence."""
    return math.sqrt(2 * log_tests)
