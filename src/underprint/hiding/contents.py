"""What is hidden, and for whom."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from underprint.keys import Key
from underprint.pictures import Pixels, Raster
from underprint.pictures.operations import Size, size_of

Floats = NDArray[np.float32]

Secret = Pixels | bytes
"""A picture as H x W x 1 to 4 of uint8, or a file's bytes."""


@dataclass(frozen=True)
class Parcel:
    """One recipient's secrets.

    Attributes:
        key: None only for the paper's models, which have no key.
        losses: filled in by the method, with what it had to give up to fit them in.
    """

    key: Key | None
    secrets: list[Secret]
    losses: list[str] = field(default_factory=list)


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


def lost_detail(secret: Pixels, stored: Size) -> str:
    """In words, for a picture that is not kept exactly."""
    height, width = size_of(secret)
    how = "compressed" if stored == (height, width) else f"shrunk to {stored[1]}x{stored[0]}"
    return f"detail of the {width}x{height} secret, which is {how} to fit this cover"


def secret_pixels(raster: Raster) -> Pixels:
    return np.atleast_3d(raster.at_depth(np.uint8).channels())
