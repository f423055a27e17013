"""A picture's brightness at several sizes. It is the same for every key."""

from __future__ import annotations

from underprint.pictures import Pixels, Raster
from underprint.watermark.instant.format.texture import View
from underprint.watermark.instant.format.tiers import WORKING_SIDES, side_of, tier_for
from underprint.watermark.instant.frames import Frame
from underprint.watermark.instant.looks import Patch
from underprint.watermark.instant.search.surveys import Level
from underprint.watermark.luma import luma

LUMA_SIDE = 1100  # a picture is held at no less than this size, which leaves a tenth of it enough pixels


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

    def level(self, side: float, view: View) -> Level:
        if (side, view) not in self._levels:
            patch = self.resized(side)
            self._levels[side, view] = Level(patch.frame, patch.texture(view))
        return self._levels[side, view]

    def patch(self, frame: Frame) -> Patch:
        return Patch(frame, frame.sample(self.luma))
