"""Rings of DCT coefficients. Every secret field is a sign for each coefficient of one ring."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Band:
    """The coefficients (v, u) of a square's orthonormal DCT-II with `low`**2 <= u**2 + v**2 < `high`**2, by rows.

    With `even`, only those whose basis function is unchanged by a half turn.
    """

    side: int
    low: int
    high: int
    even: bool = False

    @functools.cached_property
    def indices(self) -> tuple[NDArray[np.intp], ...]:
        v, u = np.indices((self.side, self.side))
        inside = (self.low**2 <= u * u + v * v) & (u * u + v * v < self.high**2)
        return np.nonzero(inside & ((u + v) % 2 == 0) if self.even else inside)

    @property
    def count(self) -> int:
        return len(self.indices[0])

    @property
    def reach(self) -> int:
        return self.side // 2

    @functools.cached_property
    def lags(self) -> NDArray[np.float64]:
        """Each sample's (x, y) from the square's centre, on the last axis."""
        return np.dstack(np.meshgrid(*[np.arange(self.side, dtype=float) - self.reach] * 2))

    def field(self, coefficients: Floats) -> Floats:
        """The square with these coefficients (on the last axis), scaled to length one if they are signs."""
        basis = dct_basis(self.side)[: self.high]
        grid = np.zeros((*coefficients.shape[:-1], len(basis), len(basis)))
        grid[..., self.indices[0], self.indices[1]] = coefficients * self.count**-0.5
        return np.asarray(basis.T @ grid @ basis, np.float32)

    def coefficients(self, square: Floats) -> Floats:
        """A square's coefficients in this band, on the last axis."""
        basis = dct_basis(self.side)[: self.high]
        return np.asarray((basis @ square @ basis.T)[..., self.indices[0], self.indices[1]], np.float32)


@functools.cache
def dct_basis(side: int) -> NDArray[np.float64]:
    """The orthonormal DCT-II, a row for each frequency. Double precision keeps BLAS's threads out of the result."""
    basis = np.cos(np.outer(np.arange(side), np.arange(side) + 0.5) * np.pi / side)
    return np.asarray(basis / np.linalg.norm(basis, axis=1, keepdims=True))


# The filters are as large as robustness allows: the more signs they have, the harder they are to fit.
# A coefficient's frequency is its index over twice the side, in cycles per sample.
SIGNATURE = Band(69, 11, 41)
HIDDEN = Band(33, 5, 16)
ANCHOR = Band(7, 2, 6)
PILOT = Band(97, 17, 52, even=True)
