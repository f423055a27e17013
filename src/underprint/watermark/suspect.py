"""A picture that is ready to be searched."""

from __future__ import annotations

import functools

from underprint.pictures import Raster
from underprint.watermark.instant.search.pyramid import Pyramid


class Suspect:
    """A picture with the work on it that no key affects, so that several keys and several copies share that."""

    def __init__(self, raster: Raster) -> None:
        self.raster = raster

    @functools.cached_property
    def pyramid(self) -> Pyramid:
        return Pyramid.of(self.raster)
