"""A suspect picture, and one look at it: a frame, a view, and the secret network's pass over the result."""

from __future__ import annotations

import copy

import cv2
import numpy as np

from underprint.backend import Array
from underprint.watermark.instant import pilot
from underprint.watermark.instant.anchor import VISIBLE, Shapes
from underprint.watermark.instant.bands import SIGNATURE, Floats
from underprint.watermark.instant.fields import Filters
from underprint.watermark.instant.frames import Frame, Matrix, resizing
from underprint.watermark.instant.layers import Activations
from underprint.watermark.instant.pyramid import Pyramid
from underprint.watermark.instant.texture import Texture, View
from underprint.watermark.instant.tiers import scaled_to

_LAG_REACH = SIGNATURE.reach + 5
_HEAT_CELL = 8


class Look:
    """The secret network's pass over one frame. Nothing in it depends on the signature."""

    def __init__(self, suspect: Pyramid, filters: Filters, frame: Frame, view: View, visible: float = VISIBLE) -> None:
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
