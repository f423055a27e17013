"""CMYK pictures: an RGB view to work on, and the way back to the inks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from underprint.pictures.orientation import turned_pixels
from underprint.pictures.raster import Pixels, Raster, quantised, to_depth, white_level

# Under heavy black ink a change of brightness needs far more coloured ink; past this factor we settle for less.
_MAX_INK_GAIN = 4


@dataclass(frozen=True, eq=False)
class Inks:
    """H x W x 4 amounts of cyan, magenta, yellow and black, where 0 is bare paper."""

    amounts: Pixels

    def raster(self, alpha: Pixels | None = None) -> Raster:
        """The plain RGB view, which uses no profile so that it can be undone."""
        unprinted = white_level(self.amounts.dtype) - self.amounts[..., :3]
        return Raster(quantised(unprinted * self._share_without_black(), self.amounts.dtype), alpha, self)

    def recoloured(self, old_colour: Pixels, new_colour: Pixels) -> Inks:
        """Put the change into the coloured inks. Black stays as it is, and with it text and overprints."""
        change = np.subtract(new_colour, old_colour, dtype=np.float32)
        change /= np.maximum(self._share_without_black(), 1 / _MAX_INK_GAIN)
        coloured = quantised(self.amounts[..., :3] - change, self.amounts.dtype)
        return Inks(np.dstack([coloured, self.amounts[..., 3]]))

    def turned(self, orientation: int) -> Inks:
        return Inks(turned_pixels(self.amounts, orientation))

    def at_8_bits(self) -> Inks:
        return Inks(to_depth(self.amounts, np.uint8))

    def _share_without_black(self) -> Pixels:
        share: Pixels = 1 - self.amounts[..., 3:] / np.float32(white_level(self.amounts.dtype))
        return share
