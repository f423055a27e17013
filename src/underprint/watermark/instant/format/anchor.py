"""The anchor: secret signs read from a picture's coarse shapes, which tie a mark to its own picture."""

from __future__ import annotations

from collections.abc import Iterable

from underprint.backend import Array, backend_for

CELL = 6  # working pixels to a coarse sample
VISIBLE = 10.0  # shapes of this many grey levels count by half; a forger cannot plant stronger ones unseen
_SHARPNESS = 4.0


class Shapes:
    """The public half: coarse shapes with their contrast flattened, and how far each is strong enough to count."""

    def __init__(self, luma: Array, visible: float = VISIBLE) -> None:
        self._ops = ops = backend_for(luma)
        self._shape = height, width = luma.shape[-2:]
        cells = -(-height // CELL), -(-width // CELL)
        self._padded = CELL * cells[0], CELL * cells[1]
        half = ops.halved(ops.pad(luma, self._padded))
        self._half = half.shape[-2:]
        coarse = ops.resize(ops.blur(half, 1.3), cells)
        coarse = coarse - ops.blur(coarse, 3.0)
        energy = ops.blur(coarse * coarse, 3.0)
        self.coarse = coarse
        self.contrast = ops.xp.sqrt(energy + 0.25)
        self.gate = energy * energy / (energy * energy + visible**4)

    def anchor(self, filters: Iterable[Array]) -> Array:
        """The gated product of the secret filters' soft signs, at the working size."""
        ops = self._ops
        product = ops.resize(self.gate, self._half)
        for taps in filters:
            filtered = ops.correlate(self.coarse, taps) * (_SHARPNESS / self.contrast)
            product = product * ops.tanh(ops.resize(filtered, self._half))
        return ops.bilinear(product, self._padded)[..., : self._shape[0], : self._shape[1]]
