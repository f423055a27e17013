"""A suspect picture, and one look at it: a frame, a view, and the secret network's pass over the result."""

from __future__ import annotations

import copy
import weakref
from collections.abc import Iterator
from typing import ClassVar

import cv2
import numpy as np

from underprint.backend import Array, Size, backend_for
from underprint.pictures import Raster
from underprint.watermark.instant import pilot
from underprint.watermark.instant.anchor import VISIBLE, Shapes
from underprint.watermark.instant.bands import SIGNATURE, Floats
from underprint.watermark.instant.fields import Filters
from underprint.watermark.instant.frames import Frame, Matrix, resizing
from underprint.watermark.instant.layers import Activations
from underprint.watermark.instant.texture import ON_PAGE, Texture, View
from underprint.watermark.instant.tiers import WORKING_SIDES, scaled_to, side_of, tier_for
from underprint.watermark.luma import luma

LUMA_SIDE = 1100  # a suspect is held at no less than this size, which leaves a tenth of it enough pixels

_LAG_REACH = SIGNATURE.reach + 5
_HEAT_CELL = 8


class Suspect:
    """What looking at one picture, or at a batch of one size, needs, whichever the key."""

    _known: ClassVar[weakref.WeakKeyDictionary[Raster, Suspect]] = weakref.WeakKeyDictionary()

    def __init__(self, plane: Array, tier: int) -> None:
        self.luma, self.tier = plane, tier
        self.size: Size = (plane.shape[-2], plane.shape[-1])
        self.first_looks: dict[Filters, Look] = {}  # taken ahead, together with the rest of a batch
        self._surveys: dict[float, tuple[Texture, pilot.Survey]] = {}

    @classmethod
    def of(cls, raster: Raster, plane: Array | None = None) -> Suspect:
        """The one suspect for `raster`, so that several keys share the work. `plane` is its luma, if that is known."""
        if raster not in cls._known:
            cls._known[raster] = cls(luma(raster, LUMA_SIDE) if plane is None else plane, tier_for(raster.full_size))
        return cls._known[raster]

    @property
    def unedited(self) -> Frame:
        """The frame that this picture would have been marked in."""
        return Frame.whole(self.size, WORKING_SIDES[self.tier])

    def survey(self, side: float) -> pilot.Survey:
        """The whole suspect's autocorrelation, at one size."""
        if side not in self._surveys:
            plane = backend_for(self.luma).resize(self.luma, scaled_to(self.size, side))
            texture = Texture(plane, ON_PAGE, pilot.LAG_REACH)
            del texture.edges
            self._surveys[side] = texture, pilot.Survey(pilot.autocorrelation(texture), side / side_of(self.size))
        return self._surveys[side][1]

    def part_surveys(self, side: float) -> Iterator[pilot.Survey]:
        """The same for nine overlapping quarters, in which a small picture stands out more."""
        zoom, texture = self.survey(side).zoom, self._surveys[side][0]
        quarter = max(1, texture.shape[0] // 2), max(1, texture.shape[1] // 2)
        return (pilot.Survey(lags, zoom) for _, lags in pilot.tile_autocorrelations(texture, quarter, 3))


class Look:
    """The secret network's pass over one frame. Nothing in it depends on the signature."""

    def __init__(self, suspect: Suspect, filters: Filters, frame: Frame, view: View, visible: float = VISIBLE) -> None:
        self.suspect_size, self.filters, self.frame = suspect.size, filters, frame
        self.plane = frame.sample(suspect.luma)
        self.texture, self._shapes = Texture(self.plane, view, SIGNATURE.reach), Shapes(self.plane, visible)
        self.adjustment: Matrix = np.eye(2)
        self._turn = 1
        self._pass([self.texture.response(taps) for taps in filters.hidden])

    def _pass(self, hidden: list[Array]) -> None:
        ops, turn = self.texture.ops, self._turn
        self.hidden = hidden
        self.anchor = self._shapes.anchor(ops.array(taps[::turn, ::turn].copy()) for taps in self.filters.anchors)
        self.activations = Activations(self.texture, self.anchor, hidden)
        self._gated = self.activations.gated
        self._lags = ops.numpy(self.activations.lags(_LAG_REACH))

    def half_turned(self) -> Look:
        """The look at this frame upside down. Turning the filters instead saves the front end."""
        look = self.adjusted(-np.eye(2))
        look._turn = -self._turn
        look._pass([response.conj() for response in self.hidden])
        return look

    def __getitem__(self, index: int) -> Look:
        """One picture's share of a look at a batch, which can be read but not turned."""
        look = copy.copy(self)
        look.texture = copy.copy(self.texture)
        look.texture.spectrum = self.texture.spectrum[index]
        look._gated, look._lags = self._gated[index], self._lags[index]
        return look

    def adjusted(self, linear: Matrix) -> Look:
        """Nearly the look at a slightly different frame, for free: only the long lags mind a few per cent."""
        look = copy.copy(self)
        look.adjustment = self.adjustment @ linear
        return look

    @property
    def output(self) -> Floats:
        """The network's output: the lags' coefficients in the signature's band."""
        return SIGNATURE.coefficients(pilot.sampled(self._lags, SIGNATURE.lags @ self.adjustment.T))

    def heat(self, signs: Floats) -> Floats:
        """How surely each part of the suspect follows `signs`, from 0 to 1. It is for people, and never evidence."""
        texture, ops, turn = self.texture, self.texture.ops, self._turn
        agreement = self._gated * texture.filtered(texture.response(SIGNATURE.field(signs)[::turn, ::turn]))
        cells = tuple(max(1, n // _HEAT_CELL) for n in self.frame.size)
        local = ops.resize(agreement, (cells[0], cells[1]))
        mean, square = (ops.numpy(ops.blur(plane, 3.0)) for plane in (local, local * local))
        surety = np.clip((mean / np.sqrt(square + 0.002 * square.mean() + 1e-30) - 0.2) / 0.25, 0, 1)
        grid = scaled_to(self.suspect_size, 256)
        onto_grid = resizing(self.suspect_size, grid) @ self.frame.matrix @ resizing(surety.shape, self.frame.size)
        # The repeated border reaches the frame's very edge; the mask then ends it there.
        inside = cv2.warpPerspective(np.ones_like(surety), onto_grid, grid[::-1], flags=cv2.INTER_NEAREST)
        spread = cv2.warpPerspective(surety, onto_grid, grid[::-1], borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(spread * inside, np.float32)
