"""A found mark's place in its picture, and what can be done once that is known."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass

import cv2
import numpy as np

from underprint.backend import Size
from underprint.pictures import Raster
from underprint.watermark.instant.format.bands import Floats
from underprint.watermark.instant.format.tiers import WORKING_SIDES, scaled_to, side_of
from underprint.watermark.instant.frames import Frame, Matrix, corners, projected, resizing
from underprint.watermark.instant.looks import Look
from underprint.watermark.instant.marker.removal import added_by_mark
from underprint.watermark.instant.search.pyramid import LUMA_SIDE
from underprint.watermark.luma import Painter, luma
from underprint.watermark.outlines import covered_share
from underprint.watermark.results import Geometry, MarkedPart, Outline, whole_outline

_HEAT_CELL, _HEAT_SIDE = 8, 256
_NEARLY_ALL = 0.97


@dataclass(frozen=True)
class InstantFit:
    """A mark of this `tier` follows `signs` all over `look`, whose frame lies in a luma of `luma_size`."""

    look: Look
    signs: Floats
    tier: int
    luma_size: Size

    @property
    def frame(self) -> Frame:
        return self.look.frame

    @property
    def geometry(self) -> Geometry:
        """The frame's linear part in a user's terms."""
        mirrored = bool(np.linalg.det(self.frame.linear) < 0)
        (a, b), (c, d) = (self.frame.linear @ np.diag([-1 if mirrored else 1, 1])).tolist()
        return Geometry(
            scale=round(self.frame.scale * WORKING_SIDES[self.tier] / side_of(self.luma_size), 2),
            rotation=round(math.degrees(math.atan2(b - c, a + d)), 1) + 0.0,
            mirrored=mirrored,
            aspect=round(math.hypot(a, c) / math.hypot(b, d), 2),
        )

    def part(self) -> MarkedPart:
        plane = self.look.patch.plane
        surety = cv2.resize(self._surety, plane.shape[::-1], interpolation=cv2.INTER_LINEAR)
        return MarkedPart(plane, np.asarray(surety, np.float32), WORKING_SIDES[self.tier])

    def heat(self) -> Floats:
        return self.frame.spread(self._surety, self.luma_size, scaled_to(self.luma_size, _HEAT_SIDE))

    def subtracted(self, raster: Raster) -> Raster:
        change = added_by_mark(self.frame, luma(raster, LUMA_SIDE), self.look.filters, self.signs)
        return raster.recoloured(Painter(raster, change).dithered(-1))

    @functools.cached_property
    def _surety(self) -> Floats:
        """How surely each cell of the frame follows the signs, from 0 to 1. It is never evidence."""
        rows, columns = (max(1, n // _HEAT_CELL) for n in self.frame.size)
        local = cv2.resize(self.look.agreement(self.signs), (columns, rows), interpolation=cv2.INTER_AREA)
        mean, square = (cv2.GaussianBlur(plane, (0, 0), 3.0) for plane in (local, local * local))
        return np.asarray(
            np.clip((mean / np.sqrt(square + 0.002 * square.mean() + 1e-30) - 0.2) / 0.25, 0, 1), np.float32
        )


def in_pixels(outline: Matrix, luma_size: Size, size: Size) -> Outline:
    """Corners in a luma, as a user is told them for the picture of this `size`."""
    if covered_share(corners(luma_size), outline) > _NEARLY_ALL:
        return whole_outline(size)
    points = np.clip(projected(resizing(luma_size, size), outline) + 0.5, 0, size[::-1])
    return tuple((x, y) for x, y in points.round(1).tolist())
