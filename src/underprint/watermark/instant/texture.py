"""The public front end: fine detail with its edges, local contrast and spectrum flattened."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import fft

from underprint.backend import Array, Size, backend_for

_NEIGHBOURHOOD = 2.8
_ISOTROPY = 0.05
_SPECTRUM_BOX = 31


@dataclass(frozen=True)
class View:
    """How much the front end trusts faint and fine detail. A reader may pick any; a mark does not depend on it."""

    finest: float  # the blur, in working pixels, that takes the finest detail away
    floor: float  # detail fainter than this many grey levels is not amplified


CLEAN = View(0.75, 0.31)
WORN = View(1.0, 0.83)


class Edges:
    """The local direction of a plane's detail."""

    def __init__(self, detail: Array) -> None:
        self._ops = ops = backend_for(detail)
        self.slopes = x, y = ops.dx(detail), ops.dy(detail)
        self._xx, self._xy, self._yy = (ops.blur(product, _NEIGHBOURHOOD) for product in (x * x, x * y, y * y))

    def avoided(self, slopes: tuple[Array, Array], isotropy: float, floor: float) -> Array:
        """Minus the Laplacian of the plane with these `slopes`, taken mostly along the edges so that they drop out."""
        x, y = slopes
        energy = self._xx + self._yy
        slack = isotropy * energy + floor * floor
        scale = -1 / (energy + 2 * slack)
        across = ((self._yy + slack) * x - self._xy * y) * scale
        down = ((self._xx + slack) * y - self._xy * x) * scale
        return self._ops.dx(across) + self._ops.dy(down)


class Texture:
    """A plane's texture, held as a spectrum with room for correlations up to `reach`."""

    def __init__(self, luma: Array, view: View, reach: int) -> None:
        self.ops = ops = backend_for(luma)
        self.shape: Size = (luma.shape[-2], luma.shape[-1])
        height, width = (fft.next_fast_len(max(n, reach + 1) + reach, real=True) for n in self.shape)
        self.size: Size = (height, width)
        self.edges = Edges(ops.blur(luma, view.finest) - ops.blur(luma, 1.7 * view.finest))
        detail = self.edges.avoided(self.edges.slopes, _ISOTROPY, view.floor)
        spectrum = self.forward(detail / ops.xp.sqrt(ops.blur(detail * detail, _NEIGHBOURHOOD) + view.floor**2 / 4))
        power = ops.box(abs(spectrum) ** 2, _SPECTRUM_BOX)
        self.spectrum = spectrum * (1 / ops.xp.sqrt(power + 0.3 * power.mean((-2, -1))[..., None, None] + 1e-12))

    def forward(self, planes: Array) -> Array:
        """The spectrum of planes that are as large as this texture."""
        return self.ops.spectrum(planes, self.size)

    def back(self, spectrum: Array) -> Array:
        """The inverse of `forward`."""
        return self.ops.planes(spectrum, self.size)[..., : self.shape[0], : self.shape[1]]

    def response(self, taps: Array) -> Array:
        """The spectrum of an odd square of `taps`, centred on the origin."""
        reach = taps.shape[-1] // 2
        height, width = self.size
        down = np.exp(2j * np.pi * reach / height * np.arange(height)).astype(np.complex64)
        across = np.exp(2j * np.pi * reach / width * np.arange(width // 2 + 1)).astype(np.complex64)
        return self.forward(self.ops.array(taps)) * self.ops.array(down[:, None] * across)

    def lags(self, product: Array, reach: int) -> Array:
        """The correlation whose spectrum is `product`, from -`reach` to `reach` on both axes."""
        offsets = self.ops.array(np.arange(-reach, reach + 1))
        return self.ops.planes(product, self.size)[..., offsets, :][..., offsets]
