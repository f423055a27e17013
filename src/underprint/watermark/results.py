"""What a key's network reports, and what `detect` makes of it."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from underprint.stats.paper_tests import PaperTests
from underprint.watermark.payload import Packed, Payload, as_text, pack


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
class Evidence:
    """One look at a picture by one key.

    Attributes:
        log_p: the natural logarithm of a p-value that allows for every look this key may take.
        payload: the payload, if its check held.
        complete: whether all that the mark says was read, so that no further look can add to it.
        geometry: works out where the mark lies, if this kind of key can tell.
        heat: works out the mark's local strength, 0 to 1, on a grid that covers the picture.
        tests: a trained key's further p-values.
    """

    log_p: float
    payload: Packed | None
    complete: bool
    geometry: Callable[[], Geometry | None]
    heat: Callable[[], NDArray[np.float32]]
    tests: PaperTests | None = None


@dataclass(frozen=True)
class Detection:
    """The verdict on one picture.

    Attributes:
        found: whether `p_value` is at most alpha.
        log10_p: the p-value's logarithm, which stays exact where the p-value underflows.
        payload: what the mark carries; None if it is bare, unreadable or not found.
        geometry: where the mark lies; None if it is not found, and with a trained key.
        key_fingerprint: which key's mark was found; None if none was.
        tests: with a trained key, the length, angle and combined p-values.
    """

    found: bool
    log10_p: float
    payload: Payload | None = None
    geometry: Geometry | None = None
    key_fingerprint: str | None = None
    tests: PaperTests | None = None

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
        } | ({"tests": asdict(self.tests)} if self.tests else {})

    def __bool__(self) -> bool:
        return self.found
