"""Where a change can hide, and how strong it may be before it shows."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from underprint.backend import Array, backend_for

_MOST_GRAIN = 0.0145
_MOST_BLOTCHES = 0.142


def mask(plane: Array) -> Array:
    """The relative size of change that each place hides: more in texture, but not beside a lone edge."""
    ops = backend_for(plane)
    detail = plane - ops.blur(plane, 2.0)
    activity = ops.erode(ops.xp.sqrt(ops.blur(ops.halved(detail * detail), 0.6)))
    return ops.bilinear((ops.xp.clip(ops.blur(activity, 0.7), 0, 20) + 1) ** 0.36, plane.shape[-2:])


def invisible_rms(plane: Array, change: Array, magnification: float) -> NDArray[np.float64]:
    """How many grey levels of `change`, whose own root mean square is one, a viewer does not notice.

    `magnification` is the picture's pixels to a working pixel. The constants were fitted to SSIM and SSIMULACRA 2.
    """
    ops = backend_for(plane)
    change = ops.xp.clip(plane + change, 0, 255) - plane
    grain, blotches = _exposure(plane, change), _exposure(ops.halved(plane), ops.halved(change))
    # Enlarged, the mark is coarser and shows more; but a large picture is mostly seen reduced, so that levels off.
    enlargement = min(max(magnification, 1), 2) ** 0.77 * max(magnification / 2, 1) ** 0.37
    return np.asarray(np.minimum(np.sqrt(_MOST_GRAIN / grain), _MOST_BLOTCHES * blotches**-0.415 / enlargement))


def _exposure(plane: Array, change: Array) -> NDArray[np.float64]:
    """The change's energy against the local variance that masks it, much as SSIM measures it."""
    ops = backend_for(plane)
    variance = ops.box(plane * plane, 5) - ops.box(plane, 5) ** 2
    return ops.numpy((change * change / (2 * variance + 60)).mean((-2, -1))).astype(np.float64) + 1e-9
