"""Searching every frame of an animation: in sums, as a video's are, and each by itself, as a slide may need."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2

from underprint.errors import PictureError
from underprint.keys import Key
from underprint.pictures import Raster
from underprint.pictures.animations import Animation
from underprint.video.decoding import Sample
from underprint.watermark.detection import all_marks
from underprint.watermark.luma import luma
from underprint.watermark.media.scenes import Cuts
from underprint.watermark.options import Scope, Search
from underprint.watermark.results import Detection, Match, Place
from underprint.watermark.suspect import Suspect
from underprint.watermark.video.search import search_samples
from underprint.watermark.video.stretch import RATE

_SHORTEST, _INSTEAD = 10, 100  # milliseconds; browsers slow down a frame that asks for too little time


@dataclass(frozen=True)
class _Run:
    """One mark, in `frames`. Its match describes it in the frame `best`. Frames count from 0."""

    match: Match
    best: int
    frames: frozenset[int]


class FrameSearch:
    """What is found in an animation.

    Attributes:
        matches: one for each mark, the strongest first; or one that says how near the search came.
        caveat: why the search stopped early, if it did.
    """

    def __init__(self, animation: Animation, keys: list[Key], search: Search) -> None:
        self._animation, self._keys, self._edges = animation, keys, [0.0]
        self._runs: dict[object, _Run] = {}
        self._log10_p = 0.0
        self.caveat: str | None = None
        # Half of alpha is for the sums, and half for the single frames.
        frames = self._searched_singly(replace(search, pictures=2 * search.pictures * len(animation)))
        findings = search_samples(frames, keys, replace(search, pictures=2 * search.pictures))
        for sighting in findings.sightings:
            first, end, best = (round(seconds * RATE) for seconds in (sighting.start, sighting.end, sighting.best))
            self._note(sighting.match, best, frozenset([best, *range(max(first, 0), min(end, len(self._edges) - 1))]))
        self._shown = sorted(self._explained(), key=lambda run: (not run.match.readable, run.match.detection.log10_p))
        nearest = Match(Detection(False, min(self._log10_p, findings.log10_p)))
        self.matches, self.caveat = list(map(self._placed, self._shown)) or [nearest], findings.caveat or self.caveat

    def frame(self, match: Match) -> Raster:
        """The frame to which a match's outline refers; or if it is not found, the first."""
        index = next(
            (run.best for run, own in zip(self._shown, self.matches, strict=False) if own.detection == match.detection),
            0,
        )
        return next(itertools.islice(self._animation, index, None)).raster

    def marked_share(self, match: Match) -> float:
        return len(self._runs[_identity(match)].frames) / len(self._animation)

    def _searched_singly(self, search: Search) -> Iterator[Sample]:
        """The frames, as evenly as a video's are sampled. Only one that begins a scene is searched for edits."""
        is_cut = Cuts()
        for index, (start, end, raster) in enumerate(self._timed()):
            self._edges[index:] = start, end
            scope = search.scope if is_cut(raster) else Scope.UNEDITED
            for match in all_marks(Suspect(raster), self._keys, replace(search, scope=scope)):
                if match.detection.found:
                    self._note(match, index, frozenset([index]))
                self._log10_p = min(self._log10_p, match.detection.log10_p)
            yield Sample(0, index / RATE, cv2.convertScaleAbs(luma(raster, math.inf)))

    def _timed(self) -> Iterator[tuple[float, float, Raster]]:
        """Each frame that decodes, after the seconds at which a browser begins and ends to show it."""
        end = 0.0
        try:
            for frame in self._animation:
                yield end, (end := end + _shown_for(frame.milliseconds)), frame.raster
        except PictureError:
            if not end:
                raise
            self.caveat = f"the file is damaged after its frame {len(self._edges) - 1}"

    def _note(self, match: Match, best: int, frames: frozenset[int]) -> None:
        new = _Run(match, best, frames)
        old = self._runs.get(_identity(match), new)
        better = min(old, new, key=lambda run: run.match.detection.log10_p)
        crowded = replace(better.match, crowded=old.match.crowded | match.crowded)
        self._runs[_identity(match)] = _Run(crowded, better.best, old.frames | frames)

    def _explained(self) -> Iterator[_Run]:
        """A mark that was too faint to read in some frames is not another, if it was read in a sum of them."""
        for run in self._runs.values():
            key = run.match.detection.key_fingerprint
            read = (each for each in self._runs.values() if each.match.readable)
            if run.match.readable or run.frames.difference(
                *(each.frames for each in read if each.match.detection.key_fingerprint == key)
            ):
                yield run

    def _placed(self, run: _Run) -> Match:
        """A frame is named only if no other mark spans it, since a ledger takes other frames for other places."""
        first, last = min(run.frames), max(run.frames)
        others = (each.frames for each in self._shown if each is not run and len(each.frames) > 1)
        is_alone = first == last and not any(min(frames) <= first <= max(frames) for frames in others)
        seconds = round(self._edges[first], 3), round(self._edges[last + 1], 3)
        place = Place(frame=first + 1 if is_alone else None, seconds=seconds)
        return replace(run.match, detection=replace(run.match.detection, place=place))


def _shown_for(milliseconds: float | None) -> float:
    """In seconds. A still that is not shown gets a moment, so that it has a place."""
    return 0.001 if milliseconds is None else (milliseconds if milliseconds > _SHORTEST else _INSTEAD) / 1000


def _identity(match: Match) -> object:
    return match.detection.key_fingerprint, match.readable, type(match.detection.payload), match.detection.payload
