"""Searching a stream of frames with several keys, in memory that does not grow with its length."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterable
from dataclasses import dataclass

from underprint.keys import Key
from underprint.stats.tails import shares
from underprint.video.decoding import Sample
from underprint.watermark.instant.network import InstantNetwork
from underprint.watermark.networks import network_for
from underprint.watermark.options import Search
from underprint.watermark.outlines import overlap
from underprint.watermark.results import Detection, Match
from underprint.watermark.video.checks import VideoReader
from underprint.watermark.video.searcher import FrameSearcher, Searcher
from underprint.watermark.video.sightings import Sighting, joined
from underprint.watermark.video.stretch import Stretch

MAX_SIGHTINGS = 500  # each holds a frame


@dataclass(frozen=True)
class Findings:
    """Attributes:
    sightings: the strongest first.
    log10_p: of the best evidence that fell short.
    spans: the seconds that were searched, by track.
    caveat: why that is not all of them.
    """

    sightings: list[Sighting]
    log10_p: float
    spans: dict[int, tuple[float, float]]
    caveat: str | None

    @property
    def matches(self) -> list[Match]:
        """As `all_marks` gives them."""
        return [each.placed() for each in self.sightings] or [Match(Detection(False, self.log10_p))]


def search_samples(samples: Iterable[Sample], keys: list[Key], search: Search) -> Findings:
    """Every mark of every key. The stretches of all tracks share alpha, in the order in which they end."""
    networks = [network_for(key) for key in keys]
    readers = [VideoReader(each.signatures) if isinstance(each, InstantNetwork) else None for each in networks]
    searchers: dict[int, list[FrameSearcher]] = {}
    spans: dict[int, tuple[float, float]] = {}
    caveat = None
    for (track, stretch), share in shares(_stretches(samples), 0.0):
        if sum(len(each.sightings) for each in itertools.chain(*searchers.values())) > MAX_SIGHTINGS:
            caveat = f"the search stopped at {stretch.edges[0]:.0f} seconds, after {MAX_SIGHTINGS} finds"
            break
        if track not in searchers:
            searchers[track] = [
                Searcher(network, search, track, reader)
                if reader and isinstance(network, InstantNetwork)
                else FrameSearcher(network, search, track)
                for network, reader in zip(networks, readers, strict=True)
            ]
        spans[track] = spans.get(track, stretch.edges)[0], stretch.edges[-1]
        for searcher in searchers[track]:
            searcher.search(stretch, share)
    every = list(itertools.chain(*searchers.values()))
    sightings = joined(sighting for searcher in every for sighting in searcher.sightings)
    return Findings(
        [_with_crowding(each, keys, searchers[each.track]) for each in sightings],
        min((searcher.log10_p for searcher in every), default=0.0),
        spans,
        caveat,
    )


def _stretches(samples: Iterable[Sample]) -> Iterable[tuple[int, Stretch]]:
    filling: dict[int, Stretch] = {}
    for sample in samples:
        size, start = (sample.luma.shape[0], sample.luma.shape[1]), sample.seconds
        is_first = sample.track not in filling
        if (stretch := filling.get(sample.track)) and not stretch.takes(sample.seconds):
            start = stretch.end(sample.seconds)
            yield sample.track, filling.pop(sample.track)
        filling.setdefault(sample.track, Stretch(size, start, is_first=is_first)).add(sample.seconds, sample.luma)
    for track, stretch in filling.items():
        stretch.end(None)
        yield track, stretch


def _with_crowding(sighting: Sighting, keys: list[Key], searchers: list[FrameSearcher]) -> Sighting:
    crowded = frozenset(
        key.fingerprint
        for key, searcher in zip(keys, searchers, strict=True)
        for start, end, outline in searcher.suspected
        if max(start, sighting.start) < min(end, sighting.end) and overlap(sighting.match.detection.outline, outline)
    )
    return dataclasses.replace(sighting, match=dataclasses.replace(sighting.match, crowded=crowded))
