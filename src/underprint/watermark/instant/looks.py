"""A suspect picture, and one look at it: a frame, a view, and the secret network's pass over the result."""

from __future__ import annotations

import functools
import weakref

import cv2
import numpy as np
from numpy.typing import NDArray

from underprint.backend import Array, Size, backend_for
from underprint.pictures import Raster
from underprint.watermark.instant import pilot
from underprint.watermark.instant.anchor import Shapes
from underprint.watermark.instant.bands import SIGNATURE, Floats
from underprint.watermark.instant.fields import Filters
from underprint.watermark.instant.frames import Frame, resizing
from underprint.watermark.instant.layers import Activations
from underprint.watermark.instant.texture import Texture, View
from underprint.watermark.instant.tiers import WORKING_SIDES, scaled_to, tier_for
from underprint.watermark.luma import luma

LUMA_SIDE = 1100  # a suspect is held at no less than this size, which leaves a tenth of it enough pixels
SEARCH_VIEW = View(0.85, 0.6)

_HEAT_CELL = 8


class Suspect:
    """What looking at one picture needs, whichever the key."""

    _known: weakref.WeakKeyDictionary[Raster, Suspect] = weakref.WeakKeyDictionary()

    def __init__(self, plane: Array, tier: int) -> None:
        self.luma, self.tier = plane, tier
        self.size: Size = (plane.shape[-2], plane.shape[-1])
        self._levels: dict[float, tuple[Floats, NDArray[np.complex64]]] = {}

    @classmethod
    def of(cls, raster: Raster) -> Suspect:
        """The one suspect for `raster`, so that several keys share the work."""
        if raster not in cls._known:
            cls._known[raster] = cls(luma(raster, LUMA_SIDE), tier_for(raster.full_size))
        return cls._known[raster]

    @property
    def unedited(self) -> Frame:
        """The frame that this picture would have been marked in."""
        return Frame.whole(self.size, WORKING_SIDES[self.tier])

    def level(self, side: float) -> tuple[Floats, NDArray[np.complex64]]:
        """The autocorrelation at one size, and its log-polar spectra."""
        if side not in self._levels:
            plane = backend_for(self.luma).resize(self.luma, scaled_to(self.size, side))
            lags = pilot.autocorrelation(Texture(plane, SEARCH_VIEW, pilot.LAG_REACH))
            self._levels[side] = lags, pilot.polar_spectra(lags)
        return self._levels[side]


class Look:
    """The secret network's pass over one frame. Nothing in it depends on the signature."""

    def __init__(self, suspect: Suspect, filters: Filters, frame: Frame, view: View) -> None:
        self.suspect, self.filters, self.frame = suspect, filters, frame
        self.plane = frame.sample(suspect.luma)
        self.anchor = Shapes(self.plane).anchor(filters.anchors)
        self.texture = Texture(self.plane, view, SIGNATURE.reach)
        self.hidden = [self.texture.response(taps).real for taps in filters.hidden]
        self.activations = Activations(self.texture, self.anchor, self.hidden)

    @functools.cached_property
    def output(self) -> Floats:
        return self.activations.output()

    def heat(self, signs: Floats) -> Floats:
        """How surely each part of the suspect follows `signs`, from 0 to 1. It is for people, and never evidence."""
        texture, ops = self.texture, self.texture.ops
        agreement = self.activations.gated * texture.back(texture.spectrum * texture.response(SIGNATURE.field(signs)))
        cells = tuple(max(1, n // _HEAT_CELL) for n in self.frame.size)
        local = ops.resize(agreement, (cells[0], cells[1]))
        mean, square = (ops.numpy(ops.blur(plane, 3.0)) for plane in (local, local * local))
        surety = np.clip((mean / np.sqrt(square + 0.002 * square.mean() + 1e-30) - 0.2) / 0.25, 0, 1)
        grid = scaled_to(self.suspect.size, 256)
        onto_grid = resizing(self.suspect.size, grid) @ self.frame.matrix @ resizing(surety.shape, self.frame.size)
        # The repeated border reaches the frame's very edge; the mask then ends it there.
        inside = cv2.warpPerspective(np.ones_like(surety), onto_grid, grid[::-1], flags=cv2.INTER_NEAREST)
        spread = cv2.warpPerspective(surety, onto_grid, grid[::-1], borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(spread * inside, np.float32)
