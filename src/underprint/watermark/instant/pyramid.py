"""A picture's brightness at several sizes."""

from __future__ import annotations

from collections.abc import Iterator

from underprint.backend import Array, Size, backend_for
from underprint.pictures import Raster
from underprint.watermark.instant import pilot
from underprint.watermark.instant.frames import Frame
from underprint.watermark.instant.texture import ON_PAGE, Texture
from underprint.watermark.instant.tiers import WORKING_SIDES, scaled_to, side_of, tier_for
from underprint.watermark.luma import luma

LUMA_SIDE = 1100  # a suspect is held at no less than this size, which leaves a tenth of it enough pixels


class Pyramid:
    """What looking at one picture, or at a batch of one size, needs, whichever the key."""

    def __init__(self, plane: Array, tier: int) -> None:
        self.luma, self.tier = plane, tier
        self.size: Size = (plane.shape[-2], plane.shape[-1])
        self._surveys: dict[float, tuple[Texture, pilot.Survey]] = {}

    @classmethod
    def of(cls, raster: Raster) -> Pyramid:
        return cls(luma(raster, LUMA_SIDE), tier_for(raster.full_size))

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
