"""What a search finds."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from underprint.pictures import Raster
from underprint.stats.paper_tests import PaperTests
from underprint.watermark.payload import Packed, Payload, as_text, pack, packed

Outline = tuple[tuple[float, float], ...]  # four corners as (x, y), in pixels from the upright picture's top left


@dataclass(frozen=True)
class Geometry:
    """How the marked picture lies in the suspect: mirrored first, then stretched, turned and scaled.

    Attributes:
        scale: the side of the whole marked picture over the suspect's (geometric means). It is 1 for a whole copy of
            any resolution, 2 for a crop to a quarter of the area, and 0.5 if the picture fills a quarter of a page.
        rotation: degrees anticlockwise, from -180 to 180.
        mirrored: whether left and right were swapped.
        aspect: how much wider the picture became, over how much taller.
    """

    scale: float
    rotation: float
    mirrored: bool
    aspect: float


@dataclass(frozen=True)
class Place:
    """Where a mark is in a file that holds more than one picture. Pages and frames count from 1."""

    member: str | None = None
    page: int | None = None
    frame: int | None = None
    seconds: tuple[float, float] | None = None

    def meets(self, other: Place) -> bool:
        """Whether one picture can be in both places."""
        spans = (
            self.seconds and other.seconds and (self.seconds[0] < other.seconds[1], other.seconds[0] < self.seconds[1])
        )
        return (self.member, self.page, self.frame) == (other.member, other.page, other.frame) and all(spans or ())


@dataclass(frozen=True)
class Detection:
    """One mark in a picture, or the lack of any.

    Attributes:
        found: whether `p_value` is at most alpha.
        log10_p: the p-value's logarithm, which stays exact where the p-value underflows.
        payload: what the mark carries; None if it is bare, unreadable or not found.
        geometry: how the marked picture was turned and scaled; None if it is not found, and with a trained key.
        key_fingerprint: which key's mark was found; None if none was.
        tests: with a trained key, the length, angle and combined p-values.
        outline: the corners of the part that carries the mark; None if it is not found.
        place: the page, member, frame or seconds that carry it; None for a plain picture.
    """

    found: bool
    log10_p: float
    payload: Payload | None = None
    geometry: Geometry | None = None
    key_fingerprint: str | None = None
    tests: PaperTests | None = None
    outline: Outline | None = None
    place: Place | None = None

    @property
    def p_value(self) -> float:
        """A bound on the chance of evidence this strong in a picture that none of the keys marked."""
        return max(math.pow(10, self.log10_p), math.ulp(0))

    def as_json(self) -> dict[str, object]:
        """The fields that the command and the service give. The payload is a string, as JSON readers round integers."""
        payload = self.payload
        return {
            "found": self.found,
            "log10_p": self.log10_p,
            "payload": None if payload is None else as_text(payload),
            "payload_type": None if payload is None else pack(payload).kind.name.lower(),
            "geometry": self.geometry and asdict(self.geometry),
            "key_fingerprint": self.key_fingerprint,
            "outline": self.outline and [list(corner) for corner in self.outline],
            "place": self.place and asdict(self.place),
        } | ({"tests": asdict(self.tests)} if self.tests else {})

    def __bool__(self) -> bool:
        return self.found


@dataclass(frozen=True)
class MarkedPart:
    """What a suspect shows inside a mark's outline, laid as the original lay.

    Attributes:
        brightness: in grey levels.
        surety: how surely each pixel carries the mark, from 0 to 1.
        side: the geometric mean of the whole original's sides, in these pixels.
    """

    brightness: NDArray[np.float32]
    surety: NDArray[np.float32]
    side: float


class Fit(Protocol):
    """Exactly how a mark lies in its suspect."""

    def part(self) -> MarkedPart:
        """The marked part, upright."""

    def heat(self) -> NDArray[np.float32]:
        """The mark's local strength, from 0 to 1, on a grid that covers the suspect."""

    def subtracted(self, raster: Raster) -> Raster:
        """The suspect's `raster` without the mark."""


@dataclass(frozen=True)
class Match:
    """A detection, with what tracing, drawing and replacing need besides. It is never given to a user.

    Attributes:
        readable: whether all that the mark says was read. An unreadable mark and a bare one both lack a payload.
        fit: None unless the mark was found, by a key that can tell where.
        suspected: where there are signs of a mark that is too faint to find.
        crowded: fingerprints of the keys whose marks are suspected in the same place as this one.
    """

    detection: Detection
    readable: bool = False
    fit: Fit | None = field(default=None, repr=False)
    suspected: Outline | None = None
    crowded: frozenset[str] = frozenset()

    def reads(self, payload: Packed | None) -> bool:
        """Whether a whole mark was found, with just this payload."""
        return self.readable and packed(self.detection.payload) == payload


def whole_outline(size: tuple[int, int]) -> Outline:
    """The outline of a picture with this height and width, clockwise from its top left."""
    height, width = map(float, size)
    return (0.0, 0.0), (width, 0.0), (width, height), (0.0, height)
