"""Where a change can hide, and how strong it may be before it shows."""

from __future__ import annotations

from underprint.backend import Array, backend_for

# Fitted to SSIM and to SSIMULACRA 2, which judge a picture as a whole.
_MOST_GRAIN, _MOST_BLOTCHES = 0.0155, 0.149
# Set by eye, for the worst spot: the most grey levels on a flat colour, and how texture adds to them.
_PEAK_ON_FLAT, _PEAK_PER_TEXTURE = 2.3, 2.5
_TOO_FAINT_TO_SEE, _PLAIN_TO_SEE = 1.0, 1.6  # grey levels of change on a smooth part: 48 and 44 dB
_MASKING, _BUSIEST = 0.36, 20  # the power of a part's texture that it hides, up to this many grey levels of texture


class Visibility:
    """What one working plane, or a batch of them, hides."""

    def __init__(self, plane: Array, magnification: float) -> None:
        """`magnification` is the picture's pixels to a working pixel."""
        self._plane = plane
        self._ops = ops = backend_for(plane)
        self._activity = ops.xp.clip(self._texture(2.0, 0.6), 0, _BUSIEST) + 1
        self._peak = ops.bilinear(_PEAK_ON_FLAT + _PEAK_PER_TEXTURE * self._texture(0.8, 0.3), plane.shape[-2:])
        # Enlarged, the mark is coarser and shows more; but a large picture is mostly seen reduced, so that levels off.
        self._enlargement = min(max(magnification, 1), 2) ** 0.77 * max(magnification / 2, 1) ** 0.37

    def _texture(self, scale: float, spread: float) -> Array:
        """The strength of detail finer than `scale`, at half size. Erosion keeps a lone edge from counting."""
        ops = self._ops
        detail = self._plane - ops.blur(self._plane, scale)
        return ops.blur(ops.erode(ops.xp.sqrt(ops.blur(ops.halved(detail * detail), spread))), 0.7)

    def mask(self, rms: float = _PLAIN_TO_SEE) -> Array:
        """The relative size of change to aim for at each place. A faint mark need not hide, and lasts best if even."""
        need = min(max((rms - _TOO_FAINT_TO_SEE) / (_PLAIN_TO_SEE - _TOO_FAINT_TO_SEE), 0), 1)
        return self._ops.bilinear(self._activity ** (_MASKING * need), self._plane.shape[-2:])

    def limited(self, change: Array) -> Array:
        """`change`, in grey levels, with the peaks that would show rounded off."""
        return self._ops.tanh(change / self._peak) * self._peak

    def invisible(self, change: Array) -> Array:
        """As much of `change`, whose root mean square is one, as a viewer does not notice; in grey levels."""
        ops, plane = self._ops, self._plane
        kept = ops.xp.clip(plane + change, 0, 255) - plane
        grain, blotches = self._exposure(plane, kept), self._exposure(ops.halved(plane), ops.halved(kept))
        rms = ops.xp.minimum((_MOST_GRAIN / grain) ** 0.5, blotches**-0.415 * (_MOST_BLOTCHES / self._enlargement))
        return ops.xp.clip(change * rms, -self._peak, self._peak)

    def _exposure(self, plane: Array, change: Array) -> Array:
        """The change's energy against the local variance that masks it, much as SSIM measures it."""
        variance = self._ops.box(plane * plane, 5) - self._ops.box(plane, 5) ** 2
        return (change * change / (2 * variance + 60)).mean((-2, -1))[..., None, None] + 1e-9
