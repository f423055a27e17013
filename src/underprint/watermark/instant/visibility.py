"""Where a change can hide, and how strong it may be before it shows."""

from __future__ import annotations

from underprint.backend import Array, backend_for


def mask(plane: Array) -> Array:
    """The relative size of change that each place hides: more in texture, but not beside a lone edge."""
    ops = backend_for(plane)
    detail = plane - ops.blur(plane, 2.0)
    activity = ops.blur(ops.erode(ops.xp.sqrt(ops.blur(detail * detail, 1.5))), 1.0)
    return (ops.xp.clip(activity, 0, 20) + 1) ** 0.36


def invisible_rms(plane: Array, change: Array, magnification: float) -> float:
    return 1.65
