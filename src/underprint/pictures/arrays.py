"""NumPy arrays to rasters and back."""

from __future__ import annotations

import numpy as np

from underprint.errors import PictureError
from underprint.pictures.raster import Pixels, Raster, check_size

# Resampling leaves floats a little outside 0..1. Anything more means another scale, such as 0..255 or -1..1.
_FLOAT_OVERSHOOT = 0.02


def from_array(array: Pixels) -> Raster:
    """Check a picture array and view it as a raster."""
    if array.ndim not in (2, 3) or (array.ndim == 3 and not 1 <= array.shape[2] <= 4):
        raise PictureError(f"a picture array is H x W, or H x W x 1 to 4 with channels last, not {array.shape}")
    check_size(*array.shape[:2])
    return Raster.from_channels(checked_samples(np.asarray(array)))


def to_array(raster: Raster, model: Pixels) -> Pixels:
    """`raster` with the type and shape of `model`, whose alpha it takes unrounded."""
    channels = raster.channels().astype(model.dtype, copy=False).reshape(model.shape)
    if raster.alpha is not None:
        channels[..., -1] = model[..., -1]
    return channels


def checked_samples(samples: Pixels) -> Pixels:
    """`samples` as uint8, uint16 or float32 in 0..1, copied only if they are not that already."""
    if samples.dtype.kind == "u" and samples.dtype.itemsize <= 2:
        return samples.astype(samples.dtype.newbyteorder("="), copy=False)
    if samples.dtype.kind != "f":
        raise PictureError(f"pixels are uint8, uint16 or floats in 0..1, not {samples.dtype}; convert them first")
    low, high = float(samples.min()), float(samples.max())
    if not (np.isfinite(low) and np.isfinite(high)):
        raise PictureError("the picture has NaN or infinite pixels")
    if low < -_FLOAT_OVERSHOOT or high > 1 + _FLOAT_OVERSHOOT:
        raise PictureError(f"float pixels must lie in 0..1, but these span {low:.4g} to {high:.4g}; rescale them first")
    samples = samples.astype(np.float32, copy=False)
    return samples.clip(0, 1) if low < 0 or high > 1 else samples
