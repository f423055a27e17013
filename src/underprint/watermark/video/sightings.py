"""Marks that have been found in a video, and the seconds in which each is seen."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from underprint.stats.tails import unit_length
from underprint.watermark.instant.fit import InstantFit
from underprint.watermark.instant.format.bands import Floats
from underprint.watermark.instant.format.signatures import GUIDE_SLOTS, Signatures
from underprint.watermark.outlines import overlap
from underprint.watermark.results import Match, Place
from underprint.watermark.video.stretch import SECONDS, Watch

SHOWS = 4.0  # the score at which a frame is taken to show a mark that has been found already; it is never evidence

_CLEAR = 9.0  # a score that no other payload reaches; between two frames that have it, no other is looked at
_PAUSE = 1.0  # seconds without the mark that do not end a run of frames
_SAME_SPAN = SECONDS / 2 + 0.5  # as far apart as the frames that are searched as pictures


@dataclass(eq=False)
class Sighting:
    """One mark at one geometry, from `start` to `end`. `match` describes it in the frame at the time `best`.

    Attributes:
        telling: signs whose product with an output says whether that shows this mark and not another.
        output: what it was found in.
        pauses: the seconds in between in which it was not seen.
    """

    match: Match
    track: int
    start: float
    end: float
    best: float
    telling: Floats | None = None
    output: Floats | None = None
    pauses: float = 0

    @property
    def seen(self) -> float:
        return self.end - self.start - self.pauses

    @property
    def fit(self) -> InstantFit | None:
        return self.match.fit if isinstance(self.match.fit, InstantFit) else None

    @property
    def mark(self) -> tuple[object, ...]:
        """What all sightings of one mark have in common."""
        detection = self.match.detection
        return self.track, detection.key_fingerprint, self.match.readable, type(detection.payload), detection.payload

    def placed(self) -> Match:
        member = f"video track {self.track + 1}" if self.track else None
        place = Place(member=member, seconds=(round(self.start, 2), round(self.end, 2)))
        return dataclasses.replace(self.match, detection=dataclasses.replace(self.match.detection, place=place))


def telling_signs(signs: Floats, has_payload: bool, signatures: Signatures) -> Floats:
    """All payloads of one length share a guide, so it says nothing of which one a frame carries."""
    signs = signs.copy()
    signs[signatures.order[:GUIDE_SLOTS]] *= not has_payload
    return signs


class Scores:
    """How well each frame of a stretch shows one mark."""

    def __init__(self, watch: Watch, telling: Floats) -> None:
        self._stretch = watch.stretch
        self.of = functools.cache(lambda index: float(unit_length(watch.output([index])) @ telling))

    def runs(self) -> list[tuple[int, ...]]:
        """Each run of frames that show it, as those of its frames that were looked at."""
        times = self._stretch.times
        probes = sorted({*self._stretch.windows(SECONDS)[0].sparse, len(times) - 1})
        looked_at = set(probes)
        for first, second in itertools.pairwise(probes):
            low, high = sorted((self.of(first), self.of(second)))
            if low < _CLEAR and high > SHOWS - 1:
                looked_at.update(range(first, second))
        runs: list[list[int]] = []
        missed = False
        for index in sorted(looked_at):
            if self.of(index) < SHOWS:
                missed = True
                continue
            if not runs or (missed and times[index] - times[runs[-1][-1]] > _PAUSE):
                runs.append([])
            runs[-1].append(index)
            missed = False
        return [tuple(run) for run in runs]


def joined(sightings: Iterable[Sighting]) -> list[Sighting]:
    """One sighting for each mark and unbroken span, the strongest first."""
    every = list(_accounted_for(list(sightings)))
    spans: list[Sighting] = []
    for new in sorted(every, key=lambda each: each.start):
        old = next((each for each in reversed(spans) if each.mark == new.mark), None)
        if old and new.start - old.end <= _SAME_SPAN and not _interrupted(old, new, every):
            spans.remove(old)
            better = min(old, new, key=lambda each: each.match.detection.log10_p)
            pauses = old.pauses + new.pauses + max(0, new.start - old.end)
            new = dataclasses.replace(better, start=old.start, end=max(old.end, new.end), pauses=pauses)
        spans.append(new)
    return sorted(spans, key=lambda each: (not each.match.readable, each.match.detection.log10_p))


def _accounted_for(sightings: list[Sighting]) -> Iterator[Sighting]:
    """A mark that was too faint to read in some seconds may have been read in others."""
    for each in sightings:
        if not each.match.readable and each.output is not None:
            output, key = unit_length(each.output), each.mark[:2]
            for other in (other for other in sightings if other.match.readable and other.mark[:2] == key):
                if other.telling is not None and np.abs(output @ other.telling) > _CLEAR:
                    detection = dataclasses.replace(each.match.detection, payload=other.match.detection.payload)
                    match = dataclasses.replace(each.match, detection=detection, readable=True)
                    each = dataclasses.replace(each, match=match)
                    break
        yield each


def _interrupted(first: Sighting, second: Sighting, every: list[Sighting]) -> bool:
    return any(
        other.track == first.track
        and other.mark != first.mark
        and max(other.start, first.end) < min(other.end, second.start)
        and overlap(other.match.detection.outline, first.match.detection.outline)
        for other in every
    )
