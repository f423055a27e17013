"""Tail bounds that hold for every picture."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")


def unit_length(vector: NDArray[Any]) -> NDArray[np.float32]:
    """`vector` scaled to length one, or zeros if it has no direction. The bound below rests on this."""
    wide = vector.astype(np.float64)  # the squares of a flat picture's rounding errors underflow in single precision
    length = math.sqrt(wide @ wide)
    return (wide / length if 0 < length < math.inf else np.zeros_like(wide)).astype(np.float32)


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


def shares(items: Iterable[Item], log_weight: float) -> Iterator[tuple[Item, float]]:
    """Each item with the logarithm of its part of a weight. However many there are, the parts add up to no more.

    >>> [round(math.exp(share), 2) for _, share in shares("abc", 0.0)]
    [0.29, 0.13, 0.08]
    """
    for number, item in enumerate(items, 1):
        yield item, log_weight + math.log(number**-0.5 - (number + 1) ** -0.5)
