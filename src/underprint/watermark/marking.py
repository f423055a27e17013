"""Marking that is only called done once the mark has been read back."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from underprint.errors import AlreadyMarkedError, CapacityError, UnderprintError
from underprint.keys import Key
from underprint.pictures import Pixels, Raster
from underprint.watermark.detection import read_back
from underprint.watermark.earlier_marks import without_earlier_marks
from underprint.watermark.luma import psnr_between
from underprint.watermark.network import Embedder
from underprint.watermark.networks import network_for
from underprint.watermark.options import Marking
from underprint.watermark.payload import Packed, pack
from underprint.watermark.results import Detection
from underprint.watermark.suspect import Suspect

Stored = TypeVar("Stored")
Store = Callable[[Pixels], tuple[Stored, Raster]]  # keeps marked colours, and gives what a reader would then see

_SHORTER_PAYLOADS = (32, 16, 8, 4, 1)


@dataclass(frozen=True)
class Marked(Generic[Stored]):
    """A marked picture as it was stored, and what was read back from that."""

    stored: Stored
    detection: Detection
    _before: Pixels = field(repr=False)
    _after: Pixels = field(repr=False)

    @functools.cached_property
    def psnr(self) -> float:
        """The size of the mark in decibels, before any lossy encoding."""
        return psnr_between(self._before, self._after)


@dataclass(frozen=True)
class Original:
    """A picture that has been searched for earlier marks and analysed, and can now be marked any number of times.

    Attributes:
        replaced: the marks that were taken out of it.
    """

    raster: Raster
    key: Key
    marking: Marking
    replaced: list[Detection]
    _embedder: Embedder

    def mark(self, payload: Packed | None, store: Store[Stored]) -> Marked[Stored]:
        """Try harder and harder, until the mark can be read from what `store` keeps."""
        if marked := self._attempt(payload, store):
            return marked
        height, width = self.raster.full_size
        wanted = "a mark" if payload is None else f"a payload of {_bytes(len(payload.data))}"
        strength = "" if self.marking.psnr is None else f" at {self.marking.psnr:g} dB"
        raise CapacityError(
            f"the picture ({width}x{height} pixels) is too small or too flat to hold {wanted}{strength}; "
            + self._what_fits(payload, store)
        )

    def _attempt(self, payload: Packed | None, store: Store[Stored]) -> Marked[Stored] | None:
        for colour in self._embedder(payload):
            stored, seen = store(colour)
            if (match := read_back(seen, self.key, self.marking.alpha)).reads(payload):
                return Marked(stored, match.detection, self.raster.colour, colour)
        return None

    def _what_fits(self, payload: Packed | None, store: Store[Stored]) -> str:
        """Advice that has been tried."""
        if payload is None or not self._attempt(None, store):
            return "not even a bare mark fits, which takes more pixels, more visible detail or a lower PSNR"
        for length in _SHORTER_PAYLOADS:
            if length < len(payload.data) and self._attempt(pack(payload.data[:length]), store):
                return f"{_bytes(length)} would fit"
        return "a bare mark, with no payload, would fit"


def prepare(raster: Raster, key: Key, marking: Marking) -> Original:
    """Make one picture ready to be marked."""
    picture, replaced = without_earlier_marks(Suspect(raster), key, marking)
    (embedder,) = network_for(key).embedders([picture], marking)
    return Original(picture.raster, key, marking, replaced, embedder)


def mark_each(
    rasters: Sequence[Raster],
    payloads: Sequence[Packed | None],
    stores: Sequence[Store[Stored]],
    key: Key,
    marking: Marking,
) -> list[Stored | UnderprintError]:
    """Each picture as it was stored, or why it cannot be marked. The network gets them in batches."""
    network = network_for(key)
    outcomes: dict[int, Stored | UnderprintError] = {}

    @contextlib.contextmanager
    def noting_refusal(index: int) -> Iterator[None]:
        try:
            yield
        except (AlreadyMarkedError, CapacityError) as error:
            outcomes[index] = error

    for start in range(0, len(rasters), network.batch_size):
        pictures = {}
        for index, raster in enumerate(rasters[start : start + network.batch_size], start):
            with noting_refusal(index):
                pictures[index], _ = without_earlier_marks(Suspect(raster), key, marking)
        for index, embedder in zip(pictures, network.embedders([*pictures.values()], marking), strict=True):
            with noting_refusal(index):
                original = Original(pictures[index].raster, key, marking, [], embedder)
                outcomes[index] = original.mark(payloads[index], stores[index]).stored
    return [outcomes[index] for index in range(len(rasters))]


def _bytes(count: int) -> str:
    return "1 byte" if count == 1 else f"{count} bytes"
