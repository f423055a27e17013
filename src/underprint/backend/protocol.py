"""What a back end offers."""

from __future__ import annotations

import functools
import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = Any  # a NumPy array or a PyTorch tensor
Size = tuple[int, int]  # height, width
Taps = NDArray[np.float32]

_DERIVATIVE = (np.array([1, -8, 0, 8, -1]) / 12).astype(np.float32)
_IDENTITY = np.ones(1, np.float32)


@functools.lru_cache(maxsize=64)
def _gaussian(sigma: float) -> Taps:
    reach = math.ceil(2.5 * sigma)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return np.asarray(taps / taps.sum(), np.float32)


class Backend(ABC):
    """Operations on planes. Filters continue a plane by reflection, and two back ends agree up to rounding."""

    xp: Any  # the array library, for the pointwise functions that NumPy and PyTorch name alike

    @abstractmethod
    def array(self, values: NDArray[Any]) -> Array:
        """`values` on this back end."""

    @abstractmethod
    def numpy(self, values: Array) -> NDArray[Any]:
        """`values` as a NumPy array."""

    @abstractmethod
    def separable(self, planes: Array, across: Taps, down: Taps) -> Array:
        """Correlate rows with `across` and columns with `down`; both have an odd length."""

    @abstractmethod
    def correlate(self, planes: Array, taps: Array) -> Array:
        """Correlate with a small odd square of `taps`, taking everything outside the plane as zero."""

    @abstractmethod
    def box(self, planes: Array, width: int) -> Array:
        """The mean over an odd square around each sample."""

    @abstractmethod
    def erode(self, planes: Array) -> Array:
        """The least of each 3 x 3 neighbourhood."""

    @abstractmethod
    def pad(self, planes: Array, size: Size) -> Array:
        """Grow to `size` by repeating the last row and column."""

    @abstractmethod
    def resize(self, planes: Array, size: Size) -> Array:
        """Shrink by averaging over areas, or enlarge with a cubic."""

    @abstractmethod
    def bilinear(self, planes: Array, size: Size) -> Array:
        """Resize as cheaply as can be: good for halving, and for enlarging what is smooth."""

    @abstractmethod
    def spectrum(self, planes: Array, size: Size) -> Array:
        """The orthonormal real FFT of the planes, padded with zeros to `size`."""

    @abstractmethod
    def response(self, taps: Array, size: Size) -> Array:
        """What a spectrum of this `size` is multiplied by to convolve with odd squares of `taps`."""

    @abstractmethod
    def planes(self, spectrum: Array, size: Size, rows: slice | Array) -> Array:
        """Some `rows` of the inverse of `spectrum`, which this may overwrite."""

    @abstractmethod
    def tanh(self, planes: Array) -> Array:
        """The hyperbolic tangent of each sample."""

    @abstractmethod
    def rms(self, planes: Array) -> Array:
        """Each plane's root mean square, plus a trace so that it can divide; the shape is (..., 1, 1)."""

    def blur(self, planes: Array, sigma: float) -> Array:
        """A Gaussian blur, cut off at 2.5 sigma."""
        return self.separable(planes, _gaussian(sigma), _gaussian(sigma))

    def halved(self, planes: Array) -> Array:
        """About the mean of each 2 x 2 block."""
        return self.bilinear(planes, ((planes.shape[-2] + 1) // 2, (planes.shape[-1] + 1) // 2))

    def dx(self, planes: Array) -> Array:
        """The derivative along rows."""
        return self.separable(planes, _DERIVATIVE, _IDENTITY)

    def dy(self, planes: Array) -> Array:
        """The derivative along columns."""
        return self.separable(planes, _IDENTITY, _DERIVATIVE)

    def unit(self, planes: Array) -> Array:
        """Each plane scaled to a root mean square of one."""
        return planes * (1 / self.rms(planes))
