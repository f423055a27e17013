"""A decoded file: its pixels, what else it holds, and what of that cannot be written again."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from underprint.errors import PictureError
from underprint.pictures.metadata import Metadata
from underprint.pictures.raster import MAX_PIXELS, Pixels, Raster


@dataclass(frozen=True)
class Loss:
    """Something in a file that its marked copy will lack. A `serious` loss needs the user's consent.

    `unsearched` says in other words that detection does not see it either.
    """

    what: str
    serious: bool = False
    unsearched: str = ""


PREVIEWS = Loss("embedded previews, which show the picture unmarked")
SIGNATURE = Loss("its C2PA signature, which any change of pixels breaks", serious=True)
VIDEO = Loss("its motion-photo video", serious=True, unsearched="its motion-photo video was not searched")


def lost_frames(count: int, name: str = "frames") -> list[Loss]:
    unsearched = f"only the first of its {count} {name} was searched"
    return [Loss(f"all but the first of its {count} {name}", True, unsearched)] if count > 1 else []


def lost_low_depth(bits: int) -> list[Loss]:
    return [Loss(f"its {bits}-bit depth, since a faint mark needs 8 bits")] if bits < 8 else []


def lost_private_data(what: str) -> Loss:
    return Loss(f"{what}, which may hold an unmarked copy")


def damaged() -> PictureError:
    return PictureError("the file is damaged or truncated: a part of the picture is missing; copy or download it again")


def truncated() -> PictureError:
    return PictureError("the file is truncated; copy or download it again")


@dataclass(frozen=True, eq=False)
class PictureFile:
    """A picture as read from a file.

    Attributes:
        raster: its first or only picture.
        format: a name from the catalogue, such as "JPEG".
        metadata: what it says about itself.
        losses: what no format can keep; `losses_in` adds what a given one cannot.
        orientation: the EXIF orientation under which the file stores its pixels.
        encoding: the format module's own record of how the file was written.
        data: the file's own bytes.
        lossy: whether its compression is lossy, so that its size bounds that of a lossy copy.
        damaged: whether a part of it is zeroed or missing.
    """

    raster: Raster
    format: str
    metadata: Metadata = field(default_factory=Metadata, repr=False)
    losses: list[Loss] = field(default_factory=list)
    orientation: int = 1
    encoding: Any = field(default=None, repr=False)
    data: bytes = field(default=b"", repr=False)
    lossy: bool = False
    damaged: bool = False

    @property
    def has_more(self) -> bool:
        """Whether the file has further frames, pages or views."""
        return any(loss.unsearched and loss != VIDEO for loss in self.losses)


@dataclass(frozen=True)
class DecodeOptions:
    """What a decoder needs besides the file.

    Attributes:
        max_pixels: the limit on a picture's size, from which the limits on other work follow.
        salvage: whether to decode what is left of a damaged file.
    """

    max_pixels: int = MAX_PIXELS
    salvage: bool = False


@dataclass(frozen=True)
class EncodeOptions:
    """What an encoder needs besides pixels and metadata.

    Attributes:
        encoding: the source's `PictureFile.encoding`, if it was in this same format.
        exact: whether every sample must come back unchanged.
        budget: the size in bytes that a lossy file should stay within.
        before: the pixels before they were changed, if known; the change must survive.
    """

    encoding: Any = None
    exact: bool = False
    budget: float = math.inf
    before: Pixels | None = None
