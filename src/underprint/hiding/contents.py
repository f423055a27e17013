"""What is hidden, and for whom."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from underprint.errors import CapacityError, OptionError
from underprint.keys import Key
from underprint.pictures import Pixels, Raster, to_depth, white_level, without_hidden_pixels
from underprint.pictures.operations import Size, size_of

Floats = NDArray[np.float32]

MAX_FILE_BYTES = 256 * 2**20
COARSE_NOTE = "Only a coarse version of the secret is left: the container was compressed or edited too much."


@dataclass(frozen=True)
class SecretFile:
    """Bytes that are hidden exactly. `name` is empty if they have none."""

    data: bytes = field(repr=False)
    name: str = ""

    def __post_init__(self) -> None:
        if len(self.data) > MAX_FILE_BYTES:
            raise file_too_large()


Secret = Pixels | SecretFile
"""A picture is H x W x 1 to 4 of uint8."""


@dataclass(frozen=True)
class FoundSecret:
    """A secret in a container. A few bytes can describe a huge picture, so it is decoded only when asked for.

    Attributes:
        decode: gives the secret, or refuses a picture of over the number of pixels that it is given.
        coarse: the sharp copy was lost, and this is the coarse one.
    """

    decode: Callable[[int], Secret]
    coarse: bool = False


@dataclass(frozen=True)
class Recipient:
    """A key, and the secrets that it will reveal.

    Attributes:
        key: None only for the paper's models, which have no key.
        losses: what the secrets lose on the way. The method adds what it gives up to fit them in.
    """

    key: Key | None
    secrets: list[Secret]
    losses: list[str] = field(default_factory=list)

    def add(self, secret: Secret, losses: list[str]) -> None:
        self.secrets.append(secret)
        self.losses.extend(losses)


@dataclass(frozen=True)
class Share:
    """One recipient's share of a container: every `count`-th place, from `index`."""

    index: int = 0
    count: int = 1

    @classmethod
    def up_to(cls, most: int) -> list[Share]:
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
    return np.atleast_3d(without_hidden_pixels(raster.at_depth(np.uint8)).channels())


def has_transparency(raster: Raster) -> bool:
    return raster.alpha is not None and bool(raster.alpha.min() < white_level(raster.alpha.dtype))


def loses_depth(raster: Raster) -> bool:
    """Whether 8 bits are too few for the samples that `raster` really has."""
    if raster.colour.dtype == np.uint8:
        return False
    rows = raster.channels()
    return not all(np.allclose(to_depth(to_depth(row, np.uint8), row.dtype), row, rtol=0, atol=1e-6) for row in rows)


def container_pixels(raster: Raster) -> Pixels:
    return np.ascontiguousarray(to_depth(raster.colour, np.uint8))


def already_holds() -> OptionError:
    return OptionError("the cover already holds a secret for this key, which gets in the way; use another")


def file_too_large() -> CapacityError:
    return CapacityError(f"the secret is over the limit of {MAX_FILE_BYTES // 2**20} MiB")
