"""The public front end: fine detail with its edges, local contrast and spectrum flattened."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from underprint.backend import Array, Size, backend_for
from underprint.watermark.instant.format.bands import PILOT, Floats

_NEIGHBOURHOOD = 1.2  # a blur at half size
_ISOTROPY = 0.05
_SPECTRUM_BOX = 15
_LEAST_ROOM = PILOT.side  # the largest filter must fit


@dataclass(frozen=True)
class View:
    """How much the front end trusts faint and fine detail. A reader may pick any; a mark does not depend on it."""

    finest: float  # the blur, in working pixels, that takes the finest detail away
    floor: float  # detail fainter than this many grey levels is not amplified
    ceiling: float  # detail harsher than this counts for less and less


class Edges:
    """The local direction of a plane's detail."""

    def __init__(self, detail: Array) -> None:
        self._ops = ops = backend_for(detail)
        self.slopes = x, y = ops.dx(detail), ops.dy(detail)
        self._xx, self._xy, self._yy = (_local_mean(product) for product in (x * x, x * y, y * y))

    def avoided(self, slopes: tuple[Array, Array], isotropy: float, floor: float) -> Array:
        """Minus the Laplacian of the plane with these `slopes`, taken mostly along the edges so that they drop out."""
        ops, (x, y) = self._ops, slopes
        energy = self._xx + self._yy
        slack = isotropy * energy + floor * floor
        scale = 1 / (energy + 2 * slack)
        weights = (self._yy + slack) * -scale, self._xy * scale, (self._xx + slack) * -scale
        across, mixed, down = (ops.bilinear(weight, x.shape[-2:]) for weight in weights)
        return ops.dx(across * x + mixed * y) + ops.dy(down * y + mixed * x)


def _local_mean(planes: Array) -> Array:
    """At half size, which is fine enough and far cheaper."""
    ops = backend_for(planes)
    return ops.blur(ops.halved(planes), _NEIGHBOURHOOD)


def room_for(shape: Size, reach: int) -> Size:
    """A fast FFT size at which correlations up to `reach` do not wrap round."""
    height, width = (cv2.getOptimalDFTSize(max(n + reach, _LEAST_ROOM)) for n in shape)
    return height, width


class Texture:
    """A plane's texture, held as a spectrum with room for correlations up to `reach`.

    It is zero wherever `trusted` is.
    """

    def __init__(self, luma: Array, view: View, reach: int, trusted: Array | None = None) -> None:
        self.ops = ops = backend_for(luma)
        self.shape: Size = (luma.shape[-2], luma.shape[-1])
        self.size = room_for(self.shape, reach)
        self.edges = Edges(ops.blur(luma, view.finest) - ops.blur(luma, 1.7 * view.finest))
        detail = self.edges.avoided(self.edges.slopes, _ISOTROPY, view.floor)
        energy = _local_mean(detail * detail)
        # Print and other harsh detail would drown any mark on it, so it counts for less, like the very faint.
        gain = 1 / ops.xp.sqrt(energy * (1 + energy * view.ceiling**-2) + view.floor**2 / 4)
        detail = detail * ops.bilinear(gain, self.shape)
        spectrum = self.forward(detail if trusted is None else detail * trusted)
        power = ops.box(ops.halved(abs(spectrum) ** 2), _SPECTRUM_BOX)
        whitening = 1 / ops.xp.sqrt(power + 0.3 * power.mean((-2, -1))[..., None, None] + 1e-12)
        self.spectrum = spectrum * ops.bilinear(whitening, spectrum.shape[-2:])

    def forward(self, planes: Array) -> Array:
        """The spectrum of planes that are as large as this texture."""
        return self.ops.spectrum(planes, self.size)

    def filtered(self, response: Array = 1) -> Array:
        """The texture itself, through a filter with this response."""
        return self.back(self.spectrum * response)

    def back(self, spectrum: Array) -> Array:
        """The inverse of `forward`; `spectrum` is used up."""
        return self.ops.planes(spectrum, self.size, slice(self.shape[0]))[..., : self.shape[1]]

    def response(self, taps: Floats) -> Array:
        """The spectrum of odd squares of `taps`, centred on the origin."""
        return self.ops.response(self.ops.array(taps), self.size)

    def lags(self, product: Array, reach: int) -> Array:
        """The correlation whose spectrum is `product`, from -`reach` to `reach` on both axes; `product` is used up."""
        offsets = self.ops.array(np.arange(-reach, reach + 1))
        return self.ops.planes(product, self.size, offsets)[..., offsets]
