"""From a peak of the pilot to looks: narrowing down to the marked part, and taking out perspective."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from underprint.watermark.instant.format.fields import Filters
from underprint.watermark.instant.format.texture import View
from underprint.watermark.instant.frames import Frame, Matrix, alike, corners, homography, projected, shift
from underprint.watermark.instant.looks import Look, Patch
from underprint.watermark.instant.search.alignment import Aligner
from underprint.watermark.instant.search.lettering import without_lettering
from underprint.watermark.instant.search.pilot import Peak, Templates
from underprint.watermark.instant.search.pyramid import Pyramid
from underprint.watermark.instant.search.regions import strongest_box
from underprint.watermark.instant.search.surveys import Level, Survey
from underprint.watermark.instant.views import CLEAN, COMPRESSED, NOISY, ON_PAGE

SURE = 5.0  # a pilot score that noise hardly reaches

_PART_GAIN = 1.1  # a part must beat the whole by this much to be worth a look of its own
_EXACT = 0.006  # frames that differ by less than this share read alike
_SMALL_TILE, _SMALL_STRIDE = 128, 72  # for perspective, which must be nearly affine within a tile
_TILT_RADIUS = 185  # working pixels around a peak, within which tiles vote on its perspective
_TRIAL_SIZE = (360, 360)  # on which the fitted perspective is tried, before a look is spent on it
_PICTURE_REACH = 340  # working pixels from a tile, within which most of its picture lies
_STRAIGHTENINGS = 3


class Follower:
    """One key's means of finding geometry."""

    def __init__(self, filters: Filters) -> None:
        self.filters = filters

    @functools.cached_property
    def templates(self) -> Templates:
        return Templates(self.filters.pilot)

    @functools.cached_property
    def aligner(self) -> Aligner:
        return Aligner(self.filters.pilot)

    def glances(self, pyramid: Pyramid, peak: Peak, views: Iterable[View]) -> Iterator[Look]:
        """The whole picture under a peak, in each view."""
        if frame := Frame.covering(peak.level.frame.matrix @ self._affine(peak), pyramid.frame.outline):
            patch = pyramid.patch(frame)
            look = Look(patch, self.filters, ON_PAGE)
            yield from either_way(map(look.in_view, views))

    def from_whole(self, pyramid: Pyramid, peak: Peak) -> Iterator[Look]:
        """All that can be made of a sure peak in the whole picture."""
        if frame := Frame.covering(peak.level.frame.matrix @ self._affine(peak), pyramid.frame.outline):
            yield from either_way(self._ever_better(pyramid, pyramid.patch(frame), None))

    def from_tile(self, pyramid: Pyramid, peak: Peak) -> Iterator[Look]:
        """The same for a peak in a tile, unless the tiles around it disagree."""
        level, matrix = peak.level, self._affine(peak)
        radius = _TILT_RADIUS * abs(np.linalg.det(peak.linear)) ** 0.5
        near = (
            box for box in level.grid(_SMALL_TILE, _SMALL_STRIDE) if math.dist(box.centre, peak.survey.centre) < radius
        )
        guesses = [matrix]
        if len(tiles := [level.tile(box) for box in near]) > 2:
            guesses.append(self.aligner.fitted(tiles, self.aligner.tilted(tiles, matrix), steps=3))
        scores = [self.aligner.score(level.survey(guess, _TRIAL_SIZE), np.eye(2)) for guess in guesses]
        if max(peak.score, *scores) < SURE:
            return
        matrix = level.frame.matrix @ guesses[int(np.argmax(scores))]
        if frame := Frame.covering(matrix, pyramid.frame.outline, _PICTURE_REACH):
            yield from either_way(self._ever_better(pyramid, pyramid.patch(frame), projected(matrix, np.zeros(2))))
        # Among neighbours of the same geometry, only the tile itself is likely to lie in one picture.
        if frame := Frame.covering(matrix, peak.outline, _PICTURE_REACH):
            yield from either_way([Look(pyramid.patch(frame), self.filters, ON_PAGE)])

    def upright(self, pyramid: Pyramid, look: Look) -> Iterator[Look]:
        """`look` with a patch of its own, and then as the pilot corrects it, unless that changes nothing."""
        frame = look.patch.frame
        yield look if look.frame is frame else Look(pyramid.patch(look.frame), self.filters, look.view)
        linear = self.aligner.refined(Survey.of(look.texture), look.lag_map)
        if not alike(linear, look.lag_map, _EXACT):
            yield Look(pyramid.patch(frame.transformed(linear)), self.filters, look.view)

    def _affine(self, peak: Peak) -> Matrix:
        """From working pixels, with the origin at the peak's tile, to its level."""
        return peak.survey.matrix @ homography(self.aligner.refined(peak.survey, peak.linear))

    def _ever_better(self, pyramid: Pyramid, patch: Patch, spot: Matrix | None) -> Iterator[Look]:
        """Looks at the marked part of `patch`, which holds the luma's point `spot`, as its fit improves."""
        outline, part = patch.frame.outline, self._marked_part(pyramid, patch, spot)
        look = Look(part, self.filters, ON_PAGE)
        yield look
        score = self.aligner.score(Survey.of(look.texture), np.eye(2))
        for _ in range(_STRAIGHTENINGS):
            if not (frame := Frame.covering(self._straightened(look), outline, 3 * _PICTURE_REACH)):
                break
            better = Look(self._marked_part(pyramid, pyramid.patch(frame), spot), self.filters, ON_PAGE)
            if (new_score := self.aligner.score(Survey.of(better.texture), np.eye(2))) <= score:
                break
            look, score = better, new_score
            yield look
        yield from (look.in_view(view) for view in (COMPRESSED, CLEAN, NOISY))
        if part is not patch:
            yield Look(patch, self.filters, COMPRESSED)
        for cleared in without_lettering(pyramid.luma, patch.frame):
            yield Look(cleared, self.filters, CLEAN)

    def _marked_part(self, pyramid: Pyramid, patch: Patch, spot: Matrix | None) -> Patch:
        """The rectangle of `patch` that holds the pilot, or all of it unless the rest is only noise."""
        texture = patch.texture(ON_PAGE)
        agreement = texture.filtered() * texture.filtered(texture.response(self.filters.pilot))
        box, gain = strongest_box(
            agreement, None if spot is None else projected(np.linalg.inv(patch.frame.matrix), spot)
        )
        return patch.cut(box) if gain > _PART_GAIN else patch

    def _straightened(self, look: Look) -> Matrix:
        """The homography under which the pilot fits every tile of a look, with its origin in the middle."""
        frame = look.frame
        level = Level(frame, look.texture)
        tiles = [level.tile(box) for box in level.grid(_SMALL_TILE, max(_SMALL_STRIDE, frame.area**0.5 / 6))]
        return np.asarray(frame.matrix @ self.aligner.fitted(tiles, shift(*corners(frame.size).mean(0)), steps=5))


def either_way(looks: Iterable[Look]) -> Iterator[Look]:
    """Each look and its half turn, which the pilot cannot tell apart."""
    for look in looks:
        yield look
        yield look.half_turned()
