"""The secret network: its output, and the gradient that marking climbs."""

from __future__ import annotations

from underprint.backend import Array
from underprint.watermark.instant.format.bands import SIGNATURE
from underprint.watermark.instant.format.texture import Texture

_SATURATION = 0.6


class Activations:
    """One forward pass. `hidden` holds the responses of the two hidden filters at the texture's size."""

    def __init__(self, texture: Texture, anchor: Array, hidden: list[Array]) -> None:
        ops = texture.ops
        self.texture, self._anchor, self._hidden = texture, anchor, hidden
        filtered = [texture.filtered(response) for response in hidden]
        self._gains = [_SATURATION / ops.rms(plane) for plane in filtered]
        self._units = [ops.tanh(plane * gain) for plane, gain in zip(filtered, self._gains, strict=True)]
        self.gated = self._units[0] * self._units[1] * anchor
        self._gated_spectrum = texture.forward(self.gated)

    def lags(self, reach: int = SIGNATURE.reach) -> Array:
        """The gated product's correlation with the texture, pooled over all positions."""
        return self.texture.lags(self._gated_spectrum * self.texture.spectrum.conj(), reach)

    def gradient(self, head: Array) -> Array:
        """The spectrum of the change of texture that raises the output along the signature whose response is `head`."""
        texture = self.texture
        pull = texture.filtered(head) * self._anchor
        total = self._gated_spectrum * head.conj()
        for unit, other, gain, response in zip(self._units, self._units[::-1], self._gains, self._hidden, strict=True):
            total = total + texture.forward(pull * other * (1 - unit * unit)) * (response.conj() * gain)
        return total
