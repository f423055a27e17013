"""A picture's brightness at several sizes. It is the same for every key."""

from __future__ import annotations

import functools

import numpy as np

from underprint.pictures import Pixels, Raster
from underprint.quadrilaterals import quadrilaterals
from underprint.watermark.instant.format.texture import View
from underprint.watermark.instant.format.tiers import WORKING_SIDES, side_of, tier_for
from underprint.watermark.instant.frames import Frame, projected
from underprint.watermark.instant.looks import Patch
from underprint.watermark.instant.search.surveys import Level
from underprint.watermark.luma import luma
from underprint.watermark.outlines import covered_share

LUMA_SIDE = 1100  # a picture is held at no less than this size, which leaves a tenth of it enough pixels

_OUTLINE_SIDE = 360  # the size at which outlines are looked for
_OUTLINES, _LEAST_DRAWN, _SHORTEST_LINE = 12, 0.7, 26
_SMALLEST_PART = 0.15  # of the side
_LEAST_SKEW = 4.0  # pixels by which a corner misses a parallelogram's, which the pilot finds unaided
_SAME_PART = 0.8
_BLANK_SHARE = 0.1  # of a page's pixels have exactly its background's tone, at the least


class Pyramid:
    """The part of the plane `luma` that `frame` shows, and the `tier` that it would be marked in."""

    def __init__(self, luma: Pixels, frame: Frame, tier: int) -> None:
        self.luma, self.frame, self.tier = luma, frame, tier
        self._patches: dict[tuple[float, int], Patch] = {}
        self._levels: dict[tuple[float, View], Level] = {}

    @classmethod
    def of(cls, raster: Raster, backdrop: float = 1) -> Pyramid:
        """The whole picture. What is see-through is laid on a `backdrop`, from 0 for black to 1 for white."""
        plane = luma(raster, LUMA_SIDE, backdrop)
        return cls(plane, Frame.of_plane(plane), tier_for(raster.full_size))

    def within(self, frame: Frame, tier: int) -> Pyramid:
        """Another part of the same picture, upright as `frame` shows it."""
        return Pyramid(self.luma, frame, tier)

    @property
    def side(self) -> float:
        """The geometric mean of its sides, in pixels of the luma."""
        return side_of(self.frame.size) * self.frame.scale

    @property
    def unedited(self) -> Patch:
        """The patch that this picture would have been marked in."""
        return self.resized(WORKING_SIDES[self.tier])

    def resized(self, side: float, turn: int = 0) -> Patch:
        """All of it, with sides whose geometric mean is `side`; `turn` is as for `Frame.flipped`."""
        if (side, turn) not in self._patches:
            self._patches[side, turn] = self.patch(self.frame.resized(side).flipped(turn))
        return self._patches[side, turn]

    @functools.cached_property
    def is_page(self) -> bool:
        """Whether it looks like a screenshot or a page, on which a picture may be small."""
        plane = self.unedited.plane[::2, ::2]
        return bool(
            np.bincount(np.clip(plane.ravel() + 0.5, 0, 255).astype(np.uint8)).max() > _BLANK_SHARE * plane.size
        )

    @functools.cached_property
    def skewed_parts(self) -> list[Pyramid]:
        """What lies inside the clearest outlines that may be a picture, a page or a screen seen at an angle."""
        frame = self.frame.resized(_OUTLINE_SIDE)
        grey = np.clip(frame.sample(self.luma), 0, 255).astype(np.uint8)
        parts: list[Frame] = []
        for corners in quadrilaterals(
            grey, _OUTLINE_SIDE * _SMALLEST_PART, _OUTLINES, least_drawn=_LEAST_DRAWN, shortest=_SHORTEST_LINE
        ):
            part = Frame.of_corners(projected(frame.matrix, corners))
            skewed = np.linalg.norm(corners[0] - corners[1] + corners[2] - corners[3]) > _LEAST_SKEW
            if skewed and not any(
                min(covered_share(part.outline, other.outline), covered_share(other.outline, part.outline)) > _SAME_PART
                for other in parts
            ):
                parts.append(part)
        return [self.within(part, tier_for(part.size)) for part in parts]

    def level(self, side: float, view: View) -> Level:
        if (side, view) not in self._levels:
            patch = self.resized(side)
            self._levels[side, view] = Level(patch.frame, patch.texture(view))
        return self._levels[side, view]

    def patch(self, frame: Frame) -> Patch:
        return Patch(frame, frame.sample(self.luma))
