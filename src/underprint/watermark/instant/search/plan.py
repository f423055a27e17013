"""Which looks to take at a picture, in what order, and each one's share of the union bound.

The plan depends on the picture, the filters and the pilot, and never on the signature. Its shares add up to at most
one, so the bound holds whichever looks a search takes or skips.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from underprint.stats.tails import shares
from underprint.watermark.instant.format.texture import View
from underprint.watermark.instant.format.tiers import WORKING_SIDES
from underprint.watermark.instant.frames import Frame, Matrix, alike, corners, hexagonal_grid, homography, rotation
from underprint.watermark.instant.looks import Look
from underprint.watermark.instant.search.following import SURE, Follower, either_way
from underprint.watermark.instant.search.pilot import SAME_PEAK, ZOOM_STEP, Peak, distinct
from underprint.watermark.instant.search.pyramid import Pyramid
from underprint.watermark.instant.search.surveys import Level, Survey
from underprint.watermark.instant.views import CLEAN, COMPRESSED, NOISY, ON_PAGE
from underprint.watermark.options import Scope

_USUAL_SIDE = WORKING_SIDES[2]
# The working sides that are surveyed: from a crop to a tenth to a screenshot, or from a sliver to a crowded page.
_QUICK_SIDES, _ALL_SIDES = (125, 800), (85, 2000)
_MOST_ENLARGEMENT = 1.7  # beyond it, the picture has too few pixels to hold the mark's band
_FAINTEST, _QUICK_FAINTEST, _FAINTEST_IN_TILE = 2.6, 4.0, 3.7  # pilot scores that are worth a look
_KEYS_COST = 3.0  # added to such a score's square for each nat of the number of keys
_SURE_PEAKS = 4  # followed in a whole picture; more are decoys, or other pictures that the tiles will find
_GUESS_BUDGET = 3.0  # for doubtful peaks, in areas of the unedited frame

_OUTLINED_PARTS, _FAINTEST_IN_PART = 3, 4.3  # a picture, its page and its screen; and a score above most noise
_OUTLINED_SIDES = (420, 670)  # as if the outline were the picture's own, or its page's
_TILE, _TILE_STRIDE = 250, 150  # small enough to lie mostly in one picture of a page
_PAGE_ZOOM = 1.2  # a page may show its pictures smaller than their working size
_TILTED_TILE, _TILTED_STRIDE = 310, 200
# Depth per working pixel, as far as a camera that is close up and at 45 degrees. A tile bears half a step.
_TILTS = hexagonal_grid(4.2e-4, 8.5e-4)
_TILTED_SIDES = (326, 522, 835, 204, 1336)  # the likeliest first: a little cropped, or among other things
_PIXELS_A_TILTED_TILE, _MOST_TILTED_TILES = 170_000, 12
_SURVEYS_A_GUESS = 30  # one doubtful peak is followed for this many surveys

_SWEEP_STEP, _SWEEP_STEPS = 1.17, 7  # a look and its two adjustments cover one step
_ANGLE_STEPS = 16
_NUDGES = (
    *(rotation(math.radians(degrees)) for degrees in (-3, 3, -6, 6)),
    *(np.diag([stretch, 1 / stretch]) for stretch in (1.05, 1 / 1.05)),
    np.eye(2) / 1.05,
)


@dataclass(frozen=True)
class Guess:
    """Looks at one geometry, each better fitted or in another view than the last.

    Attributes:
        outline: the part of the luma that gave rise to it.
        pilot: how clearly the pilot showed there; 0 for a blind guess.
    """

    looks: Iterable[Look]
    outline: Matrix
    pilot: float = 0


class Plan:
    """One key's guesses at one pyramid. If that is a found mark's own place, `upright` is the look that fits it."""

    def __init__(self, pyramid: Pyramid, follower: Follower, *, keys: int = 1, upright: Look | None = None) -> None:
        self._pyramid, self._follower, self._upright = pyramid, follower, upright
        self._first = upright or Look(pyramid.unedited, follower.filters, CLEAN)
        self._keys, self._own_side = keys, WORKING_SIDES[pyramid.tier]
        self._glanced: list[Peak] = []
        self._sure: list[Peak] = []
        self._doubtful: list[Peak] = []

    def guesses(self, scope: Scope, log_weight: float) -> Iterator[tuple[Guess, float]]:
        """The likeliest first, each with its share of `log_weight`."""
        stages = {Scope.UNEDITED: self._unedited, Scope.QUICK: self._quick, Scope.FULL: self._full}
        return shares(stages[scope](), log_weight)

    def _unedited(self) -> Iterator[Guess]:
        yield self._blind([self._first])
        yield self._blind([self._first.in_view(COMPRESSED)])

    def _quick(self) -> Iterator[Guess]:
        yield self._blind(either_way([self._first]) if self._upright else [self._first])
        sides = (_QUICK_SIDES[0], _ALL_SIDES[1]) if self._pyramid.is_page and not self._upright else _QUICK_SIDES
        for side in self._sides(*sides):
            yield from self._whole(side, CLEAN, any_stretch=False)
        for peak in distinct(self._doubtful)[:2]:
            if peak.score > self._least(_QUICK_FAINTEST):
                self._doubtful.remove(peak)
                self._glanced.append(peak)
                yield self._guess(peak, self._follower.glances(self._pyramid, peak, (COMPRESSED,)))
        for peak in self._glanced[:1]:
            yield self._guess(peak, self._follower.from_tile(self._pyramid, peak))

    def _full(self) -> Iterator[Guess]:
        yield from self._quick()
        compressed = self._first.in_view(COMPRESSED)
        yield self._blind(itertools.chain(either_way([compressed]), [compressed.in_view(NOISY)]))
        for side in self._sides(*_ALL_SIDES):
            yield from self._whole(side, COMPRESSED, any_stretch=True)
        yield from self._faint_peaks()
        yield from self._outlined()
        yield from self._flat_tiles()
        yield from self._tilted_tiles()
        yield self._blind(map(self._first.adjusted, _NUDGES))
        yield from self._without_pilot()
        if self._sure:
            yield self._blind(self._all_angles(self._sure[0]))

    def _sides(self, least: float, most: float) -> list[float]:
        """Those that the picture has the pixels for, the likeliest first. Larger ones cost more, so they wait."""
        own, most = self._own_side, min(most, max(_USUAL_SIDE * 1.1, _MOST_ENLARGEMENT * self._pyramid.side))
        sides = (own * ZOOM_STEP**power for power in sorted(range(-4, 6), key=lambda power: abs(power + 0.3)))
        return [side for side in sides if least <= side <= most]

    def _least(self, score: float) -> float:
        """Among many keys, some key's noise reaches a doubtful peak's score, so each asks for more."""
        return math.sqrt(score**2 + _KEYS_COST * math.log(self._keys))

    def _whole(self, side: float, view: View, *, any_stretch: bool) -> Iterator[Guess]:
        """Follow the sure peaks of the whole picture at one size, and note the others."""
        level = self._pyramid.level(side, view if side <= max(self._own_side, _USUAL_SIDE) else ON_PAGE)
        survey = level.whole
        if self._upright:
            survey = self._follower.aligner.without(
                survey, np.linalg.solve(level.frame.linear, self._pyramid.frame.linear)
            )
        for peak in self._follower.templates.peaks(level, survey, self._least(_FAINTEST), any_stretch=any_stretch):
            if any(alike(other.in_luma, peak.in_luma, SAME_PEAK) for other in self._sure):
                continue
            if abs(peak.score) < SURE or len(self._sure) == _SURE_PEAKS:
                self._doubtful.append(peak)
            else:
                self._sure.append(peak)
                yield self._guess(peak, self._follower.from_whole(self._pyramid, peak))

    def _outlined(self) -> Iterator[Guess]:
        """An outline gives the perspective of the picture, or of the page or screen around it."""
        for part in self._pyramid.skewed_parts[:_OUTLINED_PARTS]:
            levels = (part.level(side, ON_PAGE) for side in _OUTLINED_SIDES if side < _MOST_ENLARGEMENT * part.side)
            peaks = [
                peak
                for level in levels
                for peak in self._follower.templates.peaks(level, level.whole, self._least(_FAINTEST_IN_PART))
            ]
            for peak in distinct(peaks)[:1]:
                yield self._guess(peak, self._follower.from_whole(part, peak))

    def _flat_tiles(self) -> Iterator[Guess]:
        """A small picture, and each of several, stands out more in a tile."""
        own = self._pyramid.side * (_PAGE_ZOOM if self._pyramid.is_page else 1)
        largest = 1.05 * max([own, *(peak.level.frame.area**0.5 for peak in self._sure)])
        levels = [
            self._pyramid.level(side, ON_PAGE)
            for side in sorted(self._sides(1.2 * _USUAL_SIDE, min(largest, _ALL_SIDES[1])))
        ]
        return self._in_tiles([(level, level.tile(box)) for box in level.grid(_TILE, _TILE_STRIDE)] for level in levels)

    def _tilted_tiles(self) -> Iterator[Guess]:
        """Perspective smears the pilot, so each is tried in turn: on a few tiles, from the middle outwards."""
        pyramid = self._pyramid
        sides = (side for side in _TILTED_SIDES if side < max(_USUAL_SIDE, pyramid.side))
        tiles = []
        for level in (pyramid.level(side, ON_PAGE) for side in sides):
            middle = corners(level.frame.size).mean(0)
            tiles += [
                (round(math.dist(box.centre, middle) / _TILTED_STRIDE, 1), level, box)
                for box in level.centred_grid(_TILTED_TILE, _TILTED_STRIDE)
            ]
        count = min(_MOST_TILTED_TILES, max(1, int(pyramid.side**2 / _PIXELS_A_TILTED_TILE)))
        chosen = sorted(tiles, key=lambda tile: tile[0])[:count]
        return self._in_tiles([(level, level.tile(box, tilt)) for tilt in _TILTS] for _, level, box in chosen)

    def _in_tiles(self, groups: Iterable[list[tuple[Level, Survey]]]) -> Iterator[Guess]:
        """Each group's sure peaks, and then the best of all the others."""
        doubtful: list[Peak] = []
        count, match = 0, self._follower.templates.peaks
        for group in groups:
            count += len(group)
            peaks = (peak for tile in group for peak in match(*tile, self._least(_FAINTEST_IN_TILE))[:2])
            for peak in distinct(peaks, same_tile=True):
                if peak.score < SURE:
                    doubtful.append(peak)
                else:
                    yield self._guess(peak, self._follower.from_tile(self._pyramid, peak))
        for peak in sorted(doubtful, key=lambda peak: -peak.score)[: 1 + count // _SURVEYS_A_GUESS]:
            yield self._guess(peak, self._follower.from_tile(self._pyramid, peak))

    def _faint_peaks(self) -> Iterator[Guess]:
        """Read at doubtful peaks, as far as a fixed amount of work goes."""
        budget = _GUESS_BUDGET * self._first.frame.area
        for rank, peak in enumerate(distinct(self._doubtful)[:8]):
            views = (COMPRESSED, CLEAN) if rank == 0 else (COMPRESSED,)
            if (area := len(views) * peak.level.frame.area / abs(np.linalg.det(peak.linear))) <= budget:
                budget -= area
                yield self._guess(peak, self._follower.glances(self._pyramid, peak, views))

    def _without_pilot(self) -> Iterator[Guess]:
        """The common edits, tried blind in case the pilot was removed: resizing, flips, quarter turns and crops."""
        pyramid, filters = self._pyramid, self._follower.filters
        own = self._own_side
        for side in WORKING_SIDES:
            if own < side < pyramid.side + 120:
                yield self._blind([Look(pyramid.resized(side), filters, CLEAN)])
        for turn in (1, 2):
            yield self._blind(either_way([Look(pyramid.resized(own, turn), filters, CLEAN)]))
        for step in range(1, _SWEEP_STEPS + 1):
            look = Look(pyramid.resized(max(_USUAL_SIDE, own) / _SWEEP_STEP ** (step - 1 / 3)), filters, CLEAN)
            yield self._blind(look.adjusted(np.eye(2) * _SWEEP_STEP ** (third / 3)) for third in (0, -1, 1))

    def _all_angles(self, peak: Peak) -> Iterator[Look]:
        """Every rotation at a sure peak's scale, in case the peak was a decoy."""
        for step in range(_ANGLE_STEPS):
            turned = homography(peak.linear @ rotation(math.pi * step / _ANGLE_STEPS))
            frame = Frame.covering(peak.level.frame.matrix @ turned, self._pyramid.frame.outline)
            if frame and frame.area < 4 * self._first.frame.area:
                for look in either_way([Look(self._pyramid.patch(frame), self._follower.filters, CLEAN)]):
                    yield from (look.adjusted(rotation(math.pi * third / 3 / _ANGLE_STEPS)) for third in (0, -1, 1))

    def _blind(self, looks: Iterable[Look]) -> Guess:
        return Guess(looks, self._pyramid.frame.outline)

    def _guess(self, peak: Peak, looks: Iterable[Look]) -> Guess:
        return Guess(looks, peak.outline, peak.score)
