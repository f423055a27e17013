"""Whether samples look like N(0, I): the three tests of the SKN paper's section S6. Samples are rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Samples = NDArray[np.float64]

BATCH = 100
LEVEL = 0.05


def normality_p(samples: Samples, *, standard: bool = False) -> Samples:
    """Test 1: each column's Kolmogorov-Smirnov p-value, against its own best normal or the `standard` one."""
    scores = samples if standard else stats.zscore(samples, ddof=1)
    return np.array([stats.kstest(column, "norm").pvalue for column in scores.T])


def zero_mean_p(samples: Samples) -> float:
    """Test 2: Hotelling's p-value for a mean of zero."""
    count, dimensions = samples.shape
    mean = samples.mean(0)
    distance = mean @ np.linalg.pinv(np.cov(samples.T), hermitian=True) @ mean
    ratio = count * (count - dimensions) / (dimensions * (count - 1)) * distance
    return float(stats.f.sf(ratio, dimensions, count - dimensions))


def identity_covariance_p(samples: Samples, *, corrected: bool = True) -> float:
    """Test 3: the likelihood-ratio p-value for an identity covariance.

    Without Bartlett's correction, as the paper prints it, it rejects 70% of truly normal batches of 100 by 32.
    """
    count, dimensions = samples.shape
    covariance = np.cov(samples.T)
    divergence = np.trace(covariance) - np.linalg.slogdet(covariance).logabsdet - dimensions
    weight = count - 1 - (2 * dimensions + 1 - 2 / (dimensions + 1)) / 6 if corrected else count
    return float(stats.chi2.sf(weight * divergence, dimensions * (dimensions + 1) / 2))


@dataclass(frozen=True)
class Normality:
    """Tables 6 and 7 of the paper, for one network.

    Attributes:
        count: how many samples were tested.
        covariance: the mean covariance of the batches of 100.
        mean: the mean of each dimension.
        normal, standard_normal: the shares of dimensions that pass test 1, in its two forms.
        zero_mean, identity_covariance, identity_covariance_as_printed: the shares of batches that pass tests 2 and 3.
    """

    count: int
    covariance: Samples
    mean: Samples
    normal: float
    standard_normal: float
    zero_mean: float
    identity_covariance: float
    identity_covariance_as_printed: float

    @classmethod
    def of(cls, samples: Samples) -> Normality:
        """Run every test at the 5% level, on at least one batch of samples."""
        batches = [samples[start : start + BATCH] for start in range(0, len(samples) - BATCH + 1, BATCH)]
        return cls(
            len(samples),
            np.mean([np.cov(batch.T) for batch in batches], axis=0),
            samples.mean(0),
            _passing(normality_p(samples)),
            _passing(normality_p(samples, standard=True)),
            _passing([zero_mean_p(batch) for batch in batches]),
            _passing([identity_covariance_p(batch) for batch in batches]),
            _passing([identity_covariance_p(batch, corrected=False) for batch in batches]),
        )


def _passing(p_values: Samples | list[float]) -> float:
    return float(np.mean(np.asarray(p_values) >= LEVEL))
