"""One key's search of one picture: reading the plan's looks, and going on after each find."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from underprint.stats.tails import shares, unit_length
from underprint.watermark.instant.fit import InstantFit, in_pixels
from underprint.watermark.instant.format.bands import SIGNATURE, Floats
from underprint.watermark.instant.format.signatures import TIERS
from underprint.watermark.instant.frames import Frame, Matrix, projected, resizing
from underprint.watermark.instant.looks import Look
from underprint.watermark.instant.search.best_fit import best_fit
from underprint.watermark.instant.search.following import Follower
from underprint.watermark.instant.search.plan import Guess, Plan
from underprint.watermark.instant.search.pyramid import Pyramid
from underprint.watermark.instant.search.reader import Reader, Reading
from underprint.watermark.instant.views import CLEAN
from underprint.watermark.options import Scope, Search
from underprint.watermark.outlines import covered_share, overlap
from underprint.watermark.results import Detection, Match
from underprint.watermark.suspect import Suspect

_INSIDE = 0.7  # what lies this far inside a found mark is left to the search of that mark's own place
_FILLED = 0.85  # once marks cover this much of a picture, there is no room for another beside them
_TOUCHES = 0.1  # a look that has this much of a found mark in it has that mark taken out before it is read
_SEEN_AGAIN = 5.5  # the score at which a look merely shows a found mark once more
_TELLTALE = 5.6  # a pilot this clear, with nothing to read, is taken for a faint mark's
_HALF = math.log(0.5)

FIRST_SHARE = 2 * next(shares([None], 0))[1] + 2 * _HALF  # the unedited geometry's, even if there are corners

_Glimpse = tuple[Floats, Matrix]  # a look's output and outline


class Finder:
    """The searches of one file's pictures may share a `reader`, and with it one allowance of checks."""

    def __init__(self, suspect: Suspect, follower: Follower, reader: Reader, search: Search) -> None:
        self._pyramid, self._size = suspect.prepared(Pyramid.of), suspect.raster.full_size
        self._follower, self._reader, self._search = follower, reader, search
        self._found: list[_Glimpse] = []  # each mark's signs at every tier, so that its other layer is known too
        self._unread: list[tuple[Reading, Look, float]] = []
        self._pilots: list[list[_Glimpse]] = []

    def matches(self) -> Iterator[Match]:
        """As `Network.matches`. What could not be read comes last, since a later find may account for it."""
        for pyramid, log_weight in self._starts():
            for guess, share in Plan(pyramid, self._follower, keys=self._search.keys).guesses(
                self._search.scope, log_weight
            ):
                if not self._inside_a_mark(guess.outline):
                    yield from self._tried(guess, share)
                if sum(covered_share(pyramid.frame.outline, outline) for _, outline in self._found) > _FILLED:
                    break
        for _, look, share in sorted(self._unread, key=lambda each: each[0].log_p):
            reading = self._reader.read(look.output, share, self._known(look.frame.outline))
            if self._search.finds(reading.log_p):
                yield next(self._from_find(reading, look, share))
        for glimpses in self._pilots:
            if all((np.abs(self._known(outline) @ output) < _SEEN_AGAIN).all() for output, outline in glimpses):
                yield Match(
                    Detection(False, 0.0), suspected=in_pixels(glimpses[0][1], self._pyramid.frame.size, self._size)
                )

    def _starts(self) -> list[tuple[Pyramid, float]]:
        pyramid = self._pyramid
        if self._search.corners is None:
            return [(pyramid, 0.0)]
        corners = projected(resizing(self._size, pyramid.frame.size), np.array(self._search.corners) - 0.5)
        return [(pyramid.within(Frame.of_corners(corners), pyramid.tier), _HALF), (pyramid, _HALF)]

    def _tried(self, guess: Guess, log_weight: float) -> Iterator[Match]:
        """Half of each look's share is for its own tests, and half for the looks that a find there leads to."""
        glimpses, unread = [], []
        for look, share in shares(guess.looks, log_weight + _HALF):
            output, outline = look.output, look.frame.outline
            reading = self._reader.read(output, share, self._known(outline))
            if not self._search.finds(reading.log_p):
                glimpses.append((unit_length(output), outline))
                yield Match(Detection(False, self._search.log10_p(reading.log_p)))
            elif reading.whole:
                yield from self._from_find(reading, look, share)
                return
            else:
                unread.append((reading, look, share))
        if unread:
            self._unread.append(min(unread, key=lambda each: each[0].log_p))
        elif glimpses and guess.pilot > _TELLTALE:
            self._pilots.append(glimpses)

    def _from_find(self, reading: Reading, look: Look, log_weight: float) -> Iterator[Match]:
        """The mark at its best fit, and then any others in the same place."""
        if self._search.scope == Scope.UNEDITED:
            yield self._match(reading, look)
            return
        # A guide is common to many marks, so it says where it lies only apart from those that are known.
        apart = not reading.whole and not self._inside_a_mark(look.frame.outline)
        taken = [outline for _, outline in self._found if apart]
        look, log_share = best_fit(self._pyramid, self._follower, look, reading, taken)
        views = [look] if look.view == CLEAN else [look, look.in_view(CLEAN)]
        for each, share in shares(views, log_weight + log_share + _HALF):
            reading = min(reading, self._reader.rescored(reading, each.output, share), key=lambda each: each.log_p)
        yield self._match(reading, look)
        place = Plan(self._pyramid.within(look.frame, reading.tier), self._follower, upright=look)
        for guess, share in place.guesses(Scope.QUICK, log_weight + log_share + _HALF):
            yield from self._tried(guess, share)

    def _match(self, reading: Reading, look: Look) -> Match:
        signatures, luma_size, outline = self._reader.signatures, self._pyramid.frame.size, look.frame.outline
        layers = [signatures.of(reading.payload, tier) for tier in range(TIERS)] if reading.whole else [reading.signs]
        self._found.append((np.array(layers), outline))
        fit = InstantFit(look, reading.signs, reading.tier, luma_size)
        detection = Detection(
            True,
            self._search.log10_p(reading.log_p),
            reading.payload.value if reading.payload else None,
            fit.geometry,
            signatures.key.fingerprint,
            outline=in_pixels(outline, luma_size, self._size),
        )
        return Match(detection, reading.whole, fit)

    def _known(self, outline: Matrix) -> Floats:
        """The signs of the found marks that reach into `outline`."""
        rows = [signs for signs, other in self._found if overlap(other, outline, _TOUCHES)]
        return np.concatenate([np.empty((0, SIGNATURE.count), np.float32), *rows])

    def _inside_a_mark(self, outline: Matrix) -> bool:
        return any(covered_share(outline, other) > _INSIDE for _, other in self._found)
