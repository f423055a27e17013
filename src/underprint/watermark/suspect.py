"""A picture that is ready to be searched."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar, cast

from underprint.pictures import Raster

T = TypeVar("T")


class Suspect:
    """A picture with the work on it that no key affects, so that several keys and several copies share that."""

    def __init__(self, raster: Raster) -> None:
        self.raster = raster
        self._prepared: dict[object, object] = {}

    def prepared(self, prepare: Callable[[Raster], T]) -> T:
        """What `prepare` makes of the picture. It runs only once."""
        if prepare not in self._prepared:
            self._prepared[prepare] = prepare(self.raster)
        return cast(T, self._prepared[prepare])
