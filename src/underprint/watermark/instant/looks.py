"""A patch of a picture, and one look at it: the secret network's pass over the patch in one view."""

from __future__ import annotations

import copy
import functools

import cv2
import numpy as np

from underprint.backend import Array, backend_for
from underprint.watermark.instant.format.anchor import VISIBLE, Shapes
from underprint.watermark.instant.format.bands import SIGNATURE, Floats
from underprint.watermark.instant.format.fields import Filters
from underprint.watermark.instant.format.layers import Activations
from underprint.watermark.instant.format.texture import Texture, View, room_for
from underprint.watermark.instant.frames import Box, Frame, Matrix

_LAG_REACH = SIGNATURE.reach + 5  # room for `Look.adjusted`


class Patch:
    """A frame's upright `plane`, or a batch of them, with the front end's results. They are the same for every key.

    Only the parts where `trusted` is near 1 count.
    """

    def __init__(self, frame: Frame, plane: Array, *, trusted: Array | None = None, visible: float = VISIBLE) -> None:
        self.frame, self.plane, self._trusted, self._visible = frame, plane, trusted, visible
        self._textures: dict[View, Texture] = {}

    def texture(self, view: View) -> Texture:
        if view not in self._textures:
            self._textures[view] = Texture(self.plane, view, SIGNATURE.reach, self._trusted)
        return self._textures[view]

    def cut(self, box: Box) -> Patch:
        window = slice(box.top, box.bottom), slice(box.left, box.right)
        trusted = None if self._trusted is None else self._trusted[window]
        return Patch(self.frame.cut(box), self.plane[window].copy(), trusted=trusted)

    @functools.cached_property
    def shapes(self) -> Shapes:
        return Shapes(self.plane, self._visible)


class Look:
    """One key's pass over a patch, made when it is first needed. Nothing in it depends on the signature."""

    def __init__(self, patch: Patch, filters: Filters, view: View, *, upside_down: bool = False) -> None:
        self.patch, self.filters, self.view, self.upside_down = patch, filters, view, upside_down
        self._adjustment: Matrix = np.eye(2)

    @property
    def frame(self) -> Frame:
        """The patch's frame as this look takes it: turned over and adjusted."""
        return self.patch.frame if self._is_plain else self.patch.frame.transformed(self.lag_map)

    @property
    def texture(self) -> Texture:
        return self.patch.texture(self.view)

    @functools.cached_property
    def hidden(self) -> list[Array]:
        ops, size = backend_for(self.patch.plane), room_for(self.patch.frame.size, SIGNATURE.reach)
        return [ops.response(ops.array(self._turned(taps)), size) for taps in self.filters.hidden]

    @functools.cached_property
    def anchor(self) -> Array:
        ops = backend_for(self.patch.plane)
        return self.patch.shapes.anchor(ops.array(self._turned(taps).copy()) for taps in self.filters.anchors)

    @functools.cached_property
    def activations(self) -> Activations:
        return Activations(self.texture, self.anchor, self.hidden)

    @functools.cached_property
    def lags(self) -> Floats:
        return self.texture.ops.numpy(self.activations.lags(_LAG_REACH))

    @property
    def output(self) -> Floats:
        """The network's output: the lags' coefficients in the signature's band."""
        if not self._is_plain:
            return SIGNATURE.coefficients(sampled(self.lags, SIGNATURE.lags @ self.lag_map.T))
        inner = slice(_LAG_REACH - SIGNATURE.reach, SIGNATURE.reach - _LAG_REACH)
        return SIGNATURE.coefficients(self.lags[..., inner, inner])

    def in_view(self, view: View) -> Look:
        """The same patch in another view, which needs no new filters or anchor."""
        look = Look(self.patch, self.filters, view, upside_down=self.upside_down)
        look.hidden, look.anchor, look._adjustment = self.hidden, self.anchor, self._adjustment
        return look

    def half_turned(self) -> Look:
        """The look at this patch upside down. Turning the filters instead saves the front end."""
        look = Look(self.patch, self.filters, self.view, upside_down=not self.upside_down)
        look.hidden, look._adjustment = [response.conj() for response in self.hidden], self._adjustment
        return look

    def adjusted(self, linear: Matrix) -> Look:
        """Nearly the look at a slightly different frame, for free: only the long lags mind a few per cent."""
        lags, look = self.lags, copy.copy(self)
        look.lags, look._adjustment = lags, self._adjustment @ linear
        return look

    def agreement(self, signs: Floats) -> Floats:
        """What each pixel of the patch adds to the output's product with `signs`."""
        echo = self.texture.filtered(self.texture.response(self._turned(SIGNATURE.field(signs))))
        return np.asarray(self.activations.gated * echo)

    @property
    def lag_map(self) -> Matrix:
        """From the lags of the marked picture to the patch's."""
        return -self._adjustment if self.upside_down else self._adjustment

    @property
    def _is_plain(self) -> bool:
        return bool((self.lag_map == np.eye(2)).all())

    def _turned(self, taps: Floats) -> Floats:
        return taps[::-1, ::-1] if self.upside_down else taps


def sampled(square: Floats, points: Matrix, interpolation: int = cv2.INTER_CUBIC) -> Floats:
    """An odd square's values at (x, y) from its centre, given on the last of three axes."""
    where = np.add(points, len(square) // 2, dtype=np.float32, casting="same_kind")
    return np.asarray(cv2.remap(square, where[..., 0], where[..., 1], interpolation), np.float32)
