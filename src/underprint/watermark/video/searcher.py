"""One key's search of one track, stretch by stretch.

Which sums of outputs there are, and each one's share of the union bound, never depends on the signature. What has been
found only decides which of them are skipped. docs/video.md has the proof.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator, Sequence

from underprint.stats.tails import shares
from underprint.watermark.instant.finder import Finder
from underprint.watermark.instant.fit import in_pixels
from underprint.watermark.instant.frames import Frame
from underprint.watermark.instant.network import InstantNetwork, shape_problem
from underprint.watermark.instant.search.following import SURE
from underprint.watermark.instant.search.pilot import Peak
from underprint.watermark.instant.search.reader import Reading
from underprint.watermark.network import Network
from underprint.watermark.options import Scope, Search
from underprint.watermark.results import Match, Outline
from underprint.watermark.suspect import Suspect
from underprint.watermark.video.checks import VideoReader
from underprint.watermark.video.guesses import from_pilot, unedited
from underprint.watermark.video.sightings import Sighting
from underprint.watermark.video.stretch import SECONDS, Stretch, Watch, Window
from underprint.watermark.video.tracker import Tracker

_HALF, _THIRD = math.log(1 / 2), math.log(1 / 3)
_LENGTHS = (SECONDS, SECONDS / 2, SECONDS / 4)  # any five seconds hold a whole window of the shortest
_DOUBTS = 2  # faint peaks that are followed in a whole stretch
_WORTH_ALL_FRAMES = 3.8  # a pilot's score
_MOST_LAYERS = 4  # marks on top of each other
_TELLTALE = 6.5  # a pilot this clear, with nothing to read, is taken for a faint mark's
_LIKELY_GUESSES = 2
_THOROUGHLY = 4.6  # seconds, so that any five have a frame that is searched as thoroughly as a picture
_SLACK = 3


class FrameSearcher:
    """Searches single frames as pictures, which any kind of key can do.

    Attributes:
        log10_p: of the best evidence that fell short.
        suspected: when and where there were signs of a mark that is too faint to find.
    """

    def __init__(self, network: Network, search: Search, track: int) -> None:
        self._network, self._search, self._track = network, search, track
        self.sightings: list[Sighting] = []
        self.log10_p = 0.0
        self._due: float | None = None
        self.suspected: list[tuple[float, float, Outline]] = []

    def search(self, stretch: Stretch, log_weight: float) -> None:
        pictures = math.ceil(self._search.pictures * len(stretch.times) / math.exp(log_weight))
        for index, scope in self._chosen(stretch):
            search = dataclasses.replace(self._search, scope=scope, pictures=pictures)
            for match in self._matches(Suspect(stretch.raster(index)), search):
                if match.detection.found:
                    self._found(match, stretch, index)
                else:
                    self.log10_p = min(self.log10_p, match.detection.log10_p)
                    # A mark that was found in a sum can be too faint for one frame.
                    if match.suspected and not any(
                        each.start <= stretch.times[index] <= each.end for each in self.sightings
                    ):
                        self._suspect(stretch, [index], match.suspected)

    def _suspect(self, stretch: Stretch, frames: Sequence[int], outline: Outline) -> None:
        self.suspected.append((stretch.edges[frames[0]], stretch.edges[frames[-1] + 1], outline))

    def _chosen(self, stretch: Stretch) -> Iterator[tuple[int, Scope]]:
        """A frame every few seconds, and a quicker look at any other scene."""
        chosen = []
        if self._due is None:
            self._due = min(stretch.edges[0] + _THOROUGHLY / 2, stretch.times[len(stretch.times) // 2])
        for index, seconds in enumerate(stretch.times):
            if stretch.edges[index + 1] > self._due:
                chosen.append(index)
                self._due = seconds + _THOROUGHLY
                yield index, self._search.scope
        for index in stretch.windows(SECONDS)[0].sparse:
            if stretch.differs(index, chosen):
                chosen.append(index)
                yield index, min(self._search.scope, Scope.QUICK)

    def _matches(self, frame: Suspect, search: Search) -> Iterator[Match]:
        return self._network.matches(frame, search)

    def _found(self, match: Match, stretch: Stretch, index: int) -> None:
        self.sightings.append(
            Sighting(match, self._track, stretch.edges[index], stretch.edges[index + 1], stretch.times[index])
        )


class Searcher(FrameSearcher):
    """Searches sums of frames first, which an instant key can."""

    _network: InstantNetwork

    def __init__(self, network: InstantNetwork, search: Search, track: int, reader: VideoReader) -> None:
        super().__init__(network, search, track)
        self._reader, self._tracker = reader, Tracker(network, search, track)
        self.sightings = self._tracker.sightings
        self._unread: list[tuple[float, Watch, Sequence[int], float]] = []
        self._telltales: list[tuple[Peak, Sequence[int]]] = []

    def search(self, stretch: Stretch, log_weight: float) -> None:
        """A third of the weight is for the whole picture, one for the pilot's guesses, and one for single frames."""
        if shape_problem(stretch.size, _SLACK):
            return
        tracker, scope, log_weight = self._tracker, self._search.scope, log_weight + _THIRD
        tracker.begin(stretch)
        windows = list(dict.fromkeys(window for length in _LENGTHS for window in stretch.windows(length)))
        blind = list(shares(unedited(stretch), log_weight))
        for frame, share in blind[:_LIKELY_GUESSES] if scope == Scope.QUICK else blind:
            self._read_windows(frame, windows, share, dense=False)
        for window, share in shares(windows if scope > Scope.UNEDITED else (), log_weight):
            if not tracker.fills(stretch.content, window.frames):
                self._follow_pilot(stretch, window, windows, share)
        for frame, share in blind[:_LIKELY_GUESSES] if scope != Scope.QUICK else ():
            self._read_windows(frame, windows, share, dense=True)
        if scope > Scope.UNEDITED:
            super().search(stretch, log_weight)
        self._settle_unread()
        self._settle_telltales(stretch)

    def _follow_pilot(self, stretch: Stretch, window: Window, windows: list[Window], log_weight: float) -> None:
        """Every sure peak is read, even where a mark is known, since a later mark would name somebody else."""
        tracker, scope = self._tracker, self._search.scope
        inside = [each for each in windows if set(each.frames) <= set(window.frames)]
        guesses = from_pilot(stretch, window, self._network.follower, scope, _DOUBTS * (window is windows[0]))
        for guess, guess_share in shares(guesses, log_weight):
            peak = guess.peak
            if tracker.accounts_for(peak.in_luma, window.frames):
                continue
            for frame, share in shares(guess.frames, guess_share):
                self._read_windows(frame, inside, share, dense=False, again=peak.score >= SURE)
                if scope == Scope.FULL and peak.score > _WORTH_ALL_FRAMES:
                    self._read_windows(frame, inside, share, dense=True)
                if tracker.accounts_for(peak.in_luma, window.frames, anywhere=True):
                    break
            if peak.score > _TELLTALE:
                self._telltales.append((peak, window.frames))

    def _read_windows(
        self, frame: Frame, windows: list[Window], log_weight: float, *, dense: bool, again: bool = False
    ) -> None:
        """Read each window's sum, and then each frame of the first; where marks are known, only that sum `again`.

        Half of the weight is for a frame a second, and half for all of them.
        """
        sums = [(window.frames, window.frames if dense else window.sparse) for window in windows]
        sums += [((index,), (index,)) for index in sums[0][1]]
        for number, ((span, frames), share) in enumerate(shares(sums, log_weight + _HALF)):
            if (again and not number) or not self._tracker.fills(frame, span):
                self._read_sum(self._tracker.watch(frame), frames, share + _HALF)

    def _read_sum(self, watch: Watch, frames: Sequence[int], log_weight: float) -> None:
        """Read every mark in one sum. The tests of their seconds take `log_weight` as well."""
        for _ in range(_MOST_LAYERS):
            reading = self._reading(watch, frames, log_weight)
            if not self._search.finds(reading.log_p):
                self.log10_p = min(self.log10_p, self._search.log10_p(reading.log_p))
                return
            if not reading.whole:
                self._unread.append((reading.log_p, watch, frames, log_weight))
                return
            self._tracker.found_in_sum(reading, watch, frames, log_weight)

    def _reading(self, watch: Watch, frames: Sequence[int], log_weight: float) -> Reading:
        return self._reader.read(watch.output(frames), log_weight, self._tracker.known(watch.frame, frames))

    def _settle_unread(self) -> None:
        """Marks that were found but not read, unless those that were read since account for them."""
        unread, self._unread = sorted(self._unread, key=lambda each: each[0]), []
        noted: list[int] = []
        for _, watch, frames, log_weight in unread:
            if any(frames[0] <= index <= frames[-1] for index in noted):
                continue
            if self._search.finds((reading := self._reading(watch, frames, log_weight)).log_p):
                self._tracker.found_in_sum(reading, watch, frames, log_weight)
                noted += range(frames[0], frames[-1] + 1)

    def _settle_telltales(self, stretch: Stretch) -> None:
        telltales, self._telltales = self._telltales, []
        for peak, frames in telltales:
            if not self._tracker.accounts_for(peak.in_luma, frames, anywhere=True):
                self._suspect(stretch, frames, in_pixels(peak.outline, stretch.whole.size, stretch.size))

    def _chosen(self, stretch: Stretch) -> Iterator[tuple[int, Scope]]:
        return (each for each in super()._chosen(stretch) if not self._tracker.fills(stretch.content, each[:1]))

    def _matches(self, frame: Suspect, search: Search) -> Iterator[Match]:
        return Finder(frame, self._network.follower, self._reader, search).matches()

    def _found(self, match: Match, stretch: Stretch, index: int) -> None:
        self._tracker.found_in_frame(match, index)
