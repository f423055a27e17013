"""What is hidden, and for whom."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from underprint.keys import Key
from underprint.pictures import Pixels, Raster

Floats = NDArray[np.float32]

Secret = Pixels | bytes
"""A picture as H x W x 1 to 4 of uint8, or a file's bytes."""


@dataclass(frozen=True)
class Parcel:
    """One recipient's secrets. Only the paper's models, which have no key, take None."""

    key: Key | None
    secrets: list[Secret]


@dataclass(frozen=True)
class Lane:
    """One recipient's share of a container: every `count`-th place, from `index`."""

    index: int = 0
    count: int = 1

    @classmethod
    def up_to(cls, most: int) -> list[Lane]:
        return [cls(index, count) for count in range(1, most + 1) for index in range(count)]

    @property
    def places(self) -> slice:
        return slice(self.index, None, self.count)


def secret_pixels(raster: Raster) -> Pixels:
    return np.atleast_3d(raster.at_depth(np.uint8).channels())
