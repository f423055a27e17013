"""Which looks to take at a suspect, and in what order.

The list depends on the picture, the filters and the pilot, and never on the signature: that is what lets one union
bound cover it.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from underprint.watermark.instant.alignment import Aligner
from underprint.watermark.instant.fields import Filters
from underprint.watermark.instant.frames import Frame, Matrix, corners, homography, rotation
from underprint.watermark.instant.looks import Look
from underprint.watermark.instant.pilot import ZOOM_STEP, Proposal, Templates, alike, distinct
from underprint.watermark.instant.pyramid import Pyramid
from underprint.watermark.instant.texture import CLEAN, COMPRESSED, NOISY, ON_PAGE, View
from underprint.watermark.instant.tiers import WORKING_SIDES, side_of

_LEVELS = tuple(384 * ZOOM_STEP**power for power in range(-3, 4))
_MOST_ENLARGEMENT = 2.0  # beyond it, the suspect has too few pixels to hold the mark's band
_SURE = 5.2  # a pilot score that noise hardly reaches
_FAINTEST, _FAINTEST_IN_PART = 3.2, 4.4
_PEAKS = 8
_SURE_PEAKS = 4
_GUESS_BUDGET = 2.5  # for doubtful peaks, in areas of the unedited frame
_SWEEP_STEP, _SWEEP_STEPS = 1.17, 7
_ANGLE_STEPS = 16
_NUDGES = (
    *(rotation(math.radians(degrees)) for degrees in (-3, 3, -6, 6)),
    *(np.diag([stretch, 1 / stretch]) for stretch in (1.05, 1 / 1.05)),
    np.eye(2) / 1.05,
)
_TURNS = ([[-1, 0], [0, 1]], [[0, 1], [-1, 0]])


class Searcher:
    """One key's means of finding geometry."""

    def __init__(self, filters: Filters) -> None:
        self.filters = filters

    @functools.cached_property
    def templates(self) -> Templates:
        return Templates(self.filters.pilot)

    @functools.cached_property
    def aligner(self) -> Aligner:
        return Aligner(self.filters.pilot)

    def unedited_looks(self, suspect: Pyramid) -> Iterator[Look]:
        """The looks that read a picture whose geometry is as it was marked."""
        yield self._look(suspect, suspect.unedited, CLEAN)
        yield self._look(suspect, suspect.unedited, COMPRESSED)

    def looks(self, suspect: Pyramid) -> Iterator[Look]:
        """Every look, the likeliest first."""
        unedited = self.unedited_looks(suspect)
        yield (first := next(unedited))
        followed: list[Matrix] = []
        doubtful: list[Proposal] = []

        def follow(proposals: Iterable[Proposal]) -> Iterator[Look]:
            for proposal in proposals:
                if abs(proposal.score) < _SURE or len(followed) == _SURE_PEAKS:
                    doubtful.append(proposal)
                elif not any(alike(linear, proposal.linear, 0.1) for linear in followed):
                    followed.append(proposal.linear)
                    yield from _either_way(self._followed(suspect, proposal))

        sides = _sides(suspect)
        for side in sides:
            yield from follow(self.templates.match(suspect.survey(side), _FAINTEST))
        yield (worn := next(unedited))
        yield worn.half_turned()
        yield self._look(suspect, suspect.unedited, NOISY)
        for side in (side for side in sides if sides[0] < side < 1.1 * side_of(suspect.size)):  # only on a large page
            parts = (
                self.templates.match(part, _FAINTEST_IN_PART, mild_stretches=True)
                for part in suspect.part_surveys(side)
            )
            yield from follow(distinct(list(itertools.chain.from_iterable(parts))))
        yield from _either_way(self._guesses(suspect, distinct(doubtful)))
        yield from map(first.adjusted, _NUDGES)
        yield from self._without_pilot(suspect)
        if followed:
            yield from self._all_angles(suspect, followed[0])

    def _frame(self, suspect: Pyramid, proposal: Proposal) -> Frame | None:
        """The whole suspect, under a proposal that has been made exact."""
        survey = proposal.survey
        linear = self.aligner.refined(survey.lags, proposal.linear * survey.zoom) / survey.zoom
        return Frame.covering(homography(linear), corners(suspect.size))

    def _followed(self, suspect: Pyramid, proposal: Proposal) -> Iterator[Look]:
        """Read at a sure peak; then narrow down to the marked part, take out any perspective, and read again."""
        outline = corners(suspect.size)
        if not (frame := self._frame(suspect, proposal)):
            return
        yield (look := self._look(suspect, frame, ON_PAGE))
        if part := self.aligner.marked_part(look.texture, frame):
            frame, outline = part, part.outline
            yield (look := self._look(suspect, frame, ON_PAGE))
        yield from (self._look(suspect, frame, view) for view in (COMPRESSED, CLEAN, NOISY))
        for _ in range(3):
            if not (frame := self.aligner.straightened(look.texture, look.frame, outline)):
                return
            yield (look := self._look(suspect, frame, ON_PAGE))
        yield from (self._look(suspect, look.frame, view) for view in (COMPRESSED, CLEAN))

    def _guesses(self, suspect: Pyramid, proposals: list[Proposal]) -> Iterator[Look]:
        """Read at doubtful peaks, as far as a fixed amount of work goes."""
        budget = _GUESS_BUDGET * suspect.unedited.area
        for rank, proposal in enumerate(proposals[:_PEAKS]):
            frame = self._frame(suspect, proposal)
            for view in (COMPRESSED, CLEAN) if rank == 0 else (COMPRESSED,):
                if frame and frame.area <= budget:
                    budget -= frame.area
                    yield self._look(suspect, frame, view)

    def _without_pilot(self, suspect: Pyramid) -> Iterator[Look]:
        """The common edits, tried blind in case the pilot was removed: resizing, flips, quarter turns and crops."""
        own_side = WORKING_SIDES[suspect.tier]
        for side in WORKING_SIDES:
            if own_side < side < side_of(suspect.size) + 120:
                yield self._look(suspect, Frame.whole(suspect.size, side), CLEAN)
        for turn in _TURNS:
            matrix = suspect.unedited.matrix @ homography(np.array(turn, np.float64))
            if frame := Frame.covering(matrix, corners(suspect.size)):
                yield from _either_way([self._look(suspect, frame, CLEAN)])
        largest = max(384, own_side)
        for step in range(1, _SWEEP_STEPS + 1):
            look = self._look(suspect, Frame.whole(suspect.size, largest / _SWEEP_STEP ** (step - 1 / 3)), CLEAN)
            yield from (look.adjusted(np.eye(2) * _SWEEP_STEP ** (third / 3)) for third in (0, -1, 1))

    def _all_angles(self, suspect: Pyramid, linear: Matrix) -> Iterator[Look]:
        """A sure peak that led nowhere may be a decoy: the true pilot, turned. Its scale then still holds."""
        for step in sorted(range(-_ANGLE_STEPS // 2, _ANGLE_STEPS // 2), key=abs)[1:]:
            turned = linear @ rotation(math.pi * step / _ANGLE_STEPS)
            frame = Frame.covering(homography(turned), corners(suspect.size))
            if frame and frame.area < 4 * suspect.unedited.area:
                for look in _either_way([self._look(suspect, frame, CLEAN)]):
                    yield from (look.adjusted(rotation(math.pi * third / 3 / _ANGLE_STEPS)) for third in (0, -1, 1))

    def _look(self, suspect: Pyramid, frame: Frame, view: View) -> Look:
        return Look(suspect, self.filters, frame, view)


def _either_way(looks: Iterable[Look]) -> Iterator[Look]:
    """Each look and its half turn, which the pilot cannot tell apart."""
    for look in looks:
        yield look
        yield look.half_turned()


def _sides(suspect: Pyramid) -> list[float]:
    """The sizes at which to look for the pilot, the likeliest first. Larger ones cost more, so they wait longer."""
    own_side, largest = WORKING_SIDES[suspect.tier], max(384, _MOST_ENLARGEMENT * side_of(suspect.size))
    return sorted((side for side in _LEVELS if side <= largest), key=lambda side: abs(math.log(side / own_side) + 0.15))
