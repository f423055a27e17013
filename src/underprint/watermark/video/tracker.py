"""One key's record of one track: turning finds into sightings, and following each into the next stretch."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from underprint.watermark.instant.fit import InstantFit, in_pixels
from underprint.watermark.instant.format.bands import SIGNATURE, Floats
from underprint.watermark.instant.format.signatures import TIERS
from underprint.watermark.instant.format.tiers import WORKING_SIDES
from underprint.watermark.instant.frames import Frame, Matrix, alike
from underprint.watermark.instant.looks import Look
from underprint.watermark.instant.network import InstantNetwork
from underprint.watermark.instant.search.pilot import SAME_PEAK
from underprint.watermark.instant.search.reader import Reader, Reading
from underprint.watermark.instant.search.regions import picture_box
from underprint.watermark.options import Search
from underprint.watermark.outlines import covered_share, overlap
from underprint.watermark.payload import packed
from underprint.watermark.results import Detection, Match
from underprint.watermark.video.sightings import Scores, Sighting, joined, telling_signs
from underprint.watermark.video.stretch import Stretch, Watch

_FILLED = 0.85  # of a guess, which is not looked at where marks are known to cover this much of it
_TOUCHES = 0.1
_LARGER = 1.15  # a frame with this much more area than a whole marked video holds something else too
_OUTLINE_FRAMES = 4
_MANY = 50  # sightings, beyond which past ones are joined to save their frames
_LAPSE = 1.1  # seconds


class Tracker:
    """`sightings` are all of them so far."""

    def __init__(self, network: InstantNetwork, search: Search, track: int) -> None:
        self._network, self._search, self._track = network, search, track
        self.sightings: list[Sighting] = []
        self._current: list[Sighting] = []
        self._watches: list[Watch] = []

    def begin(self, stretch: Stretch) -> None:
        """Go on to the next stretch, with the marks that were still seen at the end of the last."""
        self._stretch, self._watches = stretch, []
        self._current = [each for each in self._current if each.end > stretch.edges[0] - _LAPSE]
        if len(self.sightings) > _MANY:
            past = joined(each for each in self.sightings if each not in self._current)
            self.sightings[:] = [*past, *self._current]
        for each in self._current:
            if each.fit and each.telling is not None and each.match.readable:
                for run in Scores(self.watch(each.fit.frame), each.telling).runs()[:1]:
                    if stretch.edges[run[0]] < each.end + _LAPSE:
                        each.end = stretch.edges[run[-1] + 1]

    def watch(self, frame: Frame) -> Watch:
        """The stretch's looks at `frame`, which are made only once."""
        for each in self._watches:
            if each.frame.size == frame.size and np.array_equal(each.frame.matrix, frame.matrix):
                return each
        self._watches.append(Watch(self._stretch, frame, self._network.filters))
        return self._watches[-1]

    def fills(self, frame: Frame, frames: Sequence[int]) -> bool:
        """Whether marks that have been read account for this part of all of these frames."""
        return all(
            sum(covered_share(frame.outline, fit.frame.outline) for _, fit in self._at([index])) > _FILLED
            for index in frames
        )

    def accounts_for(self, linear: Matrix, frames: Sequence[int], *, anywhere: bool = False) -> bool:
        """Whether a mark with this geometry has been read in all of these frames, or in any."""
        seen = (any(alike(fit.frame.linear, linear, SAME_PEAK) for _, fit in self._at([index])) for index in frames)
        return any(seen) if anywhere else all(seen)

    def known(self, frame: Frame, frames: Sequence[int]) -> Floats:
        """The signs, at every tier, of the marks that have been read in this part of any of these frames."""
        payloads = dict.fromkeys(
            packed(each.match.detection.payload)
            for each, fit in self._at(frames)
            if max(covered_share(frame.outline, fit.frame.outline), covered_share(fit.frame.outline, frame.outline))
            > _TOUCHES
        )
        rows = [self._network.signatures.of(payload, tier) for payload in payloads for tier in range(TIERS)]
        return np.array(rows, np.float32).reshape(-1, SIGNATURE.count)

    def found_in_sum(self, reading: Reading, watch: Watch, frames: Sequence[int], log_weight: float) -> None:
        """Note a mark that was found in the sum of these frames. `log_weight` is for further tests of its seconds."""
        telling = telling_signs(reading.signs, reading.payload is not None, self._network.signatures)
        scores, count = Scores(watch, telling), len(self._stretch.times)
        runs = scores.runs() if reading.whole else []
        own = max(runs, key=lambda run: sum(scores.of(index) for index in run if index in frames), default=())
        if not set(own) & set(frames):
            runs.append(own := tuple(frames))
        for run in runs:
            # The signature chose the run, so its share is one of those of all sets of frames.
            again = Reader(self._network.signatures).rescored(
                reading, watch.output(run), log_weight - count * math.log(2)
            )
            log_p = min(again.log_p, reading.log_p) if run is own else again.log_p
            if self._search.finds(log_p):
                best = sorted(run, key=scores.of, reverse=True)[:_OUTLINE_FRAMES]
                look = self._outlined(watch, best, reading, scores.of(best[0]))
                fit = InstantFit(look, reading.signs, reading.tier, self._stretch.whole.size)
                detection = Detection(
                    True,
                    self._search.log10_p(log_p),
                    reading.payload.value if reading.payload else None,
                    fit.geometry,
                    self._network.signatures.key.fingerprint,
                    outline=in_pixels(look.frame.outline, fit.luma_size, self._stretch.size),
                )
                self._note(Match(detection, reading.whole, fit), run, best[0], telling, watch.output(run))

    def found_in_frame(self, match: Match, index: int) -> None:
        """Note a mark that was found in one frame, and the frames around it that show it in the same place."""
        fit = match.fit
        assert isinstance(fit, InstantFit)
        for other, other_fit in self._at([index], unread=True):
            is_same = not match.readable or other.match.reads(packed(match.detection.payload))
            if is_same and overlap(fit.frame.outline, other_fit.frame.outline):
                return
        telling = telling_signs(fit.signs, match.detection.payload is not None, self._network.signatures)
        runs = Scores(self.watch(fit.frame), telling).runs() if match.readable else []
        run = next((run for run in runs if run[0] <= index <= run[-1]), (index,))
        light = dataclasses.replace(fit, look=self.watch(fit.frame).look(index))
        self._note(dataclasses.replace(match, fit=light), run, index, telling, fit.look.output)

    def _outlined(self, watch: Watch, frames: Sequence[int], reading: Reading, score: float) -> Look:
        """The look at just the marked part of the first of these frames. It holds only pixels until it is used."""
        look, area = watch.look(frames[0]), WORKING_SIDES[reading.tier] ** 2
        if watch.frame.area < _LARGER * area:
            return look
        agreement = np.sum([watch.look(index).agreement(reading.signs) for index in frames], 0)
        return Look(look.patch.cut(picture_box(agreement, look.patch.plane, score, area)), look.filters, look.view)

    def _note(self, match: Match, run: Sequence[int], best: int, telling: Floats, output: Floats) -> None:
        edges, times = self._stretch.edges, self._stretch.times
        sighting = Sighting(match, self._track, edges[run[0]], edges[run[-1] + 1], times[best], telling, output)
        self.sightings.append(sighting)
        self._current.append(sighting)

    def _at(self, frames: Sequence[int], unread: bool = False) -> list[tuple[Sighting, InstantFit]]:
        times = [self._stretch.times[index] for index in frames]
        return [
            (each, each.fit)
            for each in self._current
            if each.fit and (unread or each.match.readable) and any(each.start <= time <= each.end for time in times)
        ]
