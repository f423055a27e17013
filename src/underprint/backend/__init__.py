"""The few array operations that the instant network needs, on OpenCV for NumPy arrays and on PyTorch for tensors.

Planes are float32 with the shape (..., height, width); leading axes are a batch. Arithmetic, indexing and `@` are
the array library's own.
"""

from __future__ import annotations

import numpy as np

from underprint.backend.opencv import OpenCVBackend
from underprint.backend.protocol import Array, Backend, Size

__all__ = ["Array", "Backend", "Size", "backend_for"]

_OPENCV = OpenCVBackend()


def backend_for(array: Array) -> Backend:
    """The back end that works on `array` where it lies."""
    if isinstance(array, np.ndarray):
        return _OPENCV
    from underprint.backend.pytorch import TorchBackend

    return TorchBackend(array.device)
