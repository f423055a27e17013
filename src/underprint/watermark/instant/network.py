"""The instant key's network, as marking and detection use it."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence

from underprint.backend import Array, Size
from underprint.errors import CapacityError
from underprint.keys import Key
from underprint.pictures import Pixels
from underprint.watermark.instant.finder import FIRST_SHARE, Finder
from underprint.watermark.instant.format.fields import Filters
from underprint.watermark.instant.format.signatures import Signatures
from underprint.watermark.instant.format.tiers import WORKING_SIDES, tier_for
from underprint.watermark.instant.frames import Frame
from underprint.watermark.instant.looks import Look, Patch
from underprint.watermark.instant.marker.embedder import InstantEmbedder, batch_changes
from underprint.watermark.instant.search.following import Follower
from underprint.watermark.instant.search.pyramid import LUMA_SIDE
from underprint.watermark.instant.search.reader import Reader
from underprint.watermark.instant.views import CLEAN
from underprint.watermark.network import Embedder, Network
from underprint.watermark.options import Marking, Search
from underprint.watermark.payload import Packed
from underprint.watermark.results import Detection, Geometry, Match, whole_outline
from underprint.watermark.suspect import Suspect

_SHORTEST_SIDE = 48
_MOST_ELONGATION = 40
_EDITED_SLACK = 3  # how far past those limits an edit can take a marked picture
_SURE_LOG10_P = -100  # a first look this good is at the right geometry, and a better fit would add little


class InstantNetwork(Network):
    """Everything that is drawn from one key."""

    default_alpha = 1e-9
    batch_size = 1
    pixels_needed = LUMA_SIDE**2

    def __init__(self, key: Key) -> None:
        self.filters, self.signatures = Filters(key), Signatures(key)
        self.follower = Follower(self.filters)

    def embedders(self, pictures: Sequence[Suspect], marking: Marking) -> Iterator[Embedder]:
        for picture in pictures:
            problem = shape_problem(picture.raster.full_size)
            yield (
                functools.partial(_refuse, problem)
                if problem
                else InstantEmbedder(picture, marking, self.filters, self.signatures)
            )

    def matches(self, suspect: Suspect, search: Search) -> Iterator[Match]:
        yield Match(Detection(False, 0.0))
        if not shape_problem(suspect.raster.full_size, _EDITED_SLACK):
            yield from Finder(suspect, self.follower, Reader(self.signatures), search).matches()

    def embed_batch(self, lumas: Array, payloads: Sequence[Packed | None], marking: Marking) -> Array | None:
        if shape_problem((lumas.shape[-2], lumas.shape[-1])):
            return None
        return batch_changes(lumas, payloads, marking, self.filters, self.signatures)

    def read_batch(self, lumas: Array, search: Search) -> list[Match | None]:
        if shape_problem(size := (lumas.shape[-2], lumas.shape[-1]), _EDITED_SLACK):
            return super().read_batch(lumas, search)
        frame = Frame.of_plane(lumas).resized(WORKING_SIDES[tier := tier_for(size)])
        matches: list[Match | None] = []
        for output in Look(Patch(frame, frame.sample(lumas)), self.filters, CLEAN).output:
            reading = Reader(self.signatures, checks=1).read(output, FIRST_SHARE)
            log10_p, payload = search.log10_p(reading.log_p), reading.payload.value if reading.payload else None
            geometry = Geometry(round(WORKING_SIDES[reading.tier] / WORKING_SIDES[tier], 2), 0.0, False, 1.0)
            detection = Detection(
                True, log10_p, payload, geometry, self.signatures.key.fingerprint, outline=whole_outline(size)
            )
            matches.append(
                Match(detection, readable=True)
                if reading.whole and search.finds(reading.log_p) and log10_p < _SURE_LOG10_P
                else None
            )
        return matches


def shape_problem(size: Size, slack: int = 1) -> str | None:
    """Why a picture of this size cannot be marked, with the limits widened `slack` times; None if it can."""
    picture = f"the picture ({size[1]}x{size[0]} pixels)"
    if min(size) * slack < _SHORTEST_SIDE:
        return f"{picture} is too small for any mark; each side needs {_SHORTEST_SIDE} pixels"
    if max(size) > min(size) * _MOST_ELONGATION * slack:
        return f"{picture} is too narrow for any mark; one side may be {_MOST_ELONGATION} times the other"
    return None


def _refuse(problem: str, _: Packed | None) -> Iterator[Pixels]:
    raise CapacityError(problem)
