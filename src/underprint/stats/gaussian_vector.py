"""The tests of a vector's length and angle against N(0, I), from Chen et al. (ECCV 2024), as natural logarithms."""

from __future__ import annotations

import math
import sys

from scipy import special

_UNDERFLOW = 1e-290  # below this, SciPy's tails give way to forms that are worked in logarithms


def log_length_tail(squared_length: float, dimensions: int) -> float:
    """log P(|y|^2 >= `squared_length`) for standard normal y: the paper's HT4L.

    >>> round(math.exp(log_length_tail(63, 32)), 6)
    0.000869
    """
    shape, half = dimensions / 2, squared_length / 2
    if (tail := special.gammaincc(shape, half)) > _UNDERFLOW:
        return math.log(tail)
    # DLMF 8.5.3
    return shape * math.log(half) - half - math.lgamma(shape) + math.log(special.hyperu(1, 1 + shape, half))


def log_angle_tail(cosine: float, dimensions: int, *, two_sided: bool = False) -> float:
    """The log chance that a uniform direction lies this close to a given one (or its opposite): the paper's HT4A.

    >>> round(math.exp(log_angle_tail(0.5, 32)), 10)
    0.0015236545
    """
    log_both_caps = _log_both_caps(abs(cosine), dimensions)
    if two_sided:
        return log_both_caps
    return log_both_caps - math.log(2) if cosine >= 0 else math.log1p(-math.exp(log_both_caps) / 2)


def log_fisher(log_first: float, log_second: float) -> float:
    """Fisher's combination of two independent p-values: the chi-squared tail with four degrees of freedom."""
    log_product = log_first + log_second
    return min(0.0, log_product + math.log1p(-log_product))


def _log_both_caps(cosine: float, dimensions: int) -> float:
    shape = (dimensions - 1) / 2
    # A cosine that has rounded to 1 is not known to be exactly 1.
    sine_squared = max((1 - cosine) * (1 + cosine), sys.float_info.epsilon)
    if (tail := special.betainc(shape, 0.5, sine_squared)) > _UNDERFLOW:
        return math.log(tail)
    # DLMF 8.17.7
    series = special.hyp2f1(shape, 0.5, shape + 1, sine_squared)
    return shape * math.log(sine_squared) + math.log(series / shape) - float(special.betaln(shape, 0.5))
