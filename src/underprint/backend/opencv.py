"""The back end for NumPy arrays, on OpenCV."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from underprint.backend.protocol import Array, Backend, Size, Taps

_SQUARE = np.ones((3, 3), np.uint8)

# glibc hands freed planes back to the kernel, and faulting them in again takes a fifth of a search. Freeing one
# large block, never touched, raises the size up to which it keeps them (see M_MMAP_THRESHOLD in mallopt(3)).
np.empty(31 << 20, np.uint8)


def _each(planes: Array, operation: Callable[[Array], Array]) -> Array:
    if planes.ndim == 2:
        return operation(planes)
    return np.stack([_each(plane, operation) for plane in planes])


class OpenCVBackend(Backend):
    xp = np

    def array(self, values: NDArray[Any]) -> Array:
        return values

    def numpy(self, values: Array) -> NDArray[Any]:
        return np.asarray(values)

    def separable(self, planes: Array, across: Taps, down: Taps) -> Array:
        return _each(planes, lambda plane: cv2.sepFilter2D(plane, -1, across, down, borderType=cv2.BORDER_REFLECT))

    def correlate(self, planes: Array, taps: Array) -> Array:
        return _each(planes, lambda plane: cv2.filter2D(plane, -1, taps, borderType=cv2.BORDER_CONSTANT))

    def box(self, planes: Array, width: int) -> Array:
        return _each(planes, lambda plane: cv2.blur(plane, (width, width), borderType=cv2.BORDER_REFLECT))

    def erode(self, planes: Array) -> Array:
        return _each(planes, lambda plane: cv2.erode(plane, _SQUARE))

    def pad(self, planes: Array, size: Size) -> Array:
        below, right = size[0] - planes.shape[-2], size[1] - planes.shape[-1]
        return _each(planes, lambda plane: cv2.copyMakeBorder(plane, 0, below, 0, right, cv2.BORDER_REPLICATE))

    def resize(self, planes: Array, size: Size) -> Array:
        shrinks = size[0] * size[1] < planes.shape[-2] * planes.shape[-1]
        method = cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
        return _each(planes, lambda plane: cv2.resize(plane, size[::-1], interpolation=method))

    def bilinear(self, planes: Array, size: Size) -> Array:
        return _each(planes, lambda plane: cv2.resize(plane, size[::-1], interpolation=cv2.INTER_LINEAR))

    # With any other `norm`, NumPy transforms in double precision; and if it pads, one row at a time.

    def spectrum(self, planes: Array, size: Size) -> Array:
        rows = np.zeros((*planes.shape[:-1], size[1]), np.float32)
        rows[..., : planes.shape[-1]] = planes
        result = np.zeros((*planes.shape[:-2], size[0], size[1] // 2 + 1), np.complex64)
        np.fft.rfft(rows, norm="ortho", out=result[..., : planes.shape[-2], :])
        return np.fft.fft(result, axis=-2, norm="ortho", out=result)

    def response(self, taps: Array, size: Size) -> Array:
        offsets = np.arange(taps.shape[-1]) - taps.shape[-1] // 2
        rows = np.zeros((*taps.shape[:-1], size[1]), np.float32)
        rows[..., offsets] = taps * math.sqrt(size[0] * size[1])
        result = np.zeros((*taps.shape[:-2], size[0], size[1] // 2 + 1), np.complex64)
        result[..., offsets, :] = np.fft.rfft(rows, norm="ortho")
        return np.fft.fft(result, axis=-2, norm="ortho", out=result)

    def planes(self, spectrum: Array, size: Size, rows: slice | Array) -> Array:
        return np.fft.irfft(
            np.fft.ifft(spectrum, axis=-2, norm="ortho", out=spectrum)[..., rows, :], size[1], norm="ortho"
        )

    def tanh(self, planes: Array) -> Array:
        # Without AVX-512, NumPy's own takes four times as long.
        result = _each(planes + planes, cv2.exp)
        result += 1
        np.divide(-2, result, out=result)
        result += 1
        return result

    def rms(self, planes: Array) -> Array:
        norms = _each(planes, lambda plane: np.float32(cv2.norm(plane)))
        return (norms * np.float32((planes.shape[-2] * planes.shape[-1]) ** -0.5) + np.float32(1e-9))[..., None, None]
