"""Where a marked video may lie in a stretch's frames. As for a picture, no guess depends on the signature."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from underprint.watermark.instant.format.tiers import WORKING_SIDES, side_of
from underprint.watermark.instant.frames import Frame, alike, homography
from underprint.watermark.instant.search.following import SURE, Follower
from underprint.watermark.instant.search.pilot import SAME_PEAK, ZOOM_STEP, Peak, distinct
from underprint.watermark.instant.search.regions import strongest_box
from underprint.watermark.instant.views import COMPRESSED
from underprint.watermark.options import Scope
from underprint.watermark.video.marker import TIERS, video_tier
from underprint.watermark.video.stretch import Stretch, Window

_SIDES = tuple(WORKING_SIDES[1] * ZOOM_STEP**power for power in (0, -1, 1, -2, 2))  # the likeliest first
_QUICK_SIDES = 3
_MOST_ENLARGEMENT = 0.9
_FAINTEST, _QUICK_FAINTEST = 3.3, 4.2  # pilot scores that are worth a look
_MOST_SURE = 4
_PART_GAIN = 1.1  # a part must beat the whole by this much to be worth a look of its own
_PART_FRAMES = 3


@dataclass(frozen=True)
class Guess:
    """Frames to look at, which all come of one `peak` of the pilot."""

    frames: Iterator[Frame]
    peak: Peak


def unedited(stretch: Stretch) -> list[Frame]:
    """The whole picture at each tier that a video can have, the likeliest first; and the same inside any bars."""
    own = video_tier(stretch.size)
    tiers = sorted(range(TIERS), key=lambda tier: abs(tier - own - 0.1))  # a reduced copy keeps a finer one
    parts = dict.fromkeys([stretch.whole, stretch.content])
    return [part.resized(WORKING_SIDES[tier]) for tier in tiers for part in parts]


def from_pilot(stretch: Stretch, window: Window, follower: Follower, scope: Scope, doubts: int) -> Iterator[Guess]:
    """The sure peaks of the window's summed autocorrelations, or if there are none, up to `doubts` fainter ones."""
    largest = max(_SIDES[2], _MOST_ENLARGEMENT * side_of(stretch.whole.size))
    sides, faintest = (_SIDES, _FAINTEST) if scope == Scope.FULL else (_SIDES[:_QUICK_SIDES], _QUICK_FAINTEST)
    sure: list[Peak] = []
    doubtful: list[Peak] = []
    for side in (side for side in sides if side <= largest):
        for peak in follower.templates.peaks(*stretch.level(side, window.sparse), faintest):
            if any(alike(other.in_luma, peak.in_luma, SAME_PEAK) for other in sure):
                continue
            if peak.score >= SURE and len(sure) < _MOST_SURE:
                sure.append(peak)
                yield Guess(_followed(stretch, window, follower, peak), peak)
            else:
                doubtful.append(peak)
    for peak in [] if sure else distinct(doubtful)[:doubts]:
        yield Guess(_followed(stretch, window, follower, peak), peak)


def _followed(stretch: Stretch, window: Window, follower: Follower, peak: Peak) -> Iterator[Frame]:
    linear = follower.aligner.refined(peak.survey, peak.linear)
    # The pilot cannot tell a half turn, but a video is seldom upside down.
    upright = math.copysign(1, linear[1, 1])
    for turn in (upright, -upright)[: 1 + (peak.score >= SURE)]:
        matrix = peak.level.frame.matrix @ peak.survey.matrix @ homography(linear * turn)
        if frame := Frame.covering(matrix, stretch.content.outline):
            is_large = peak.score > _QUICK_FAINTEST and side_of(frame.size) > WORKING_SIDES[1]
            if is_large and (part := _marked_part(stretch, window, follower, frame)):
                yield part
            yield frame


def _marked_part(stretch: Stretch, window: Window, follower: Follower, frame: Frame) -> Frame | None:
    """The rectangle of `frame` that holds the pilot, if the rest is only noise."""
    agreement = np.zeros(frame.size, np.float32)
    for index in window.sparse[:: math.ceil(len(window.sparse) / _PART_FRAMES)]:
        texture = stretch.patch(index, frame).texture(COMPRESSED)
        agreement += texture.filtered() * texture.filtered(texture.response(follower.filters.pilot))
    box, gain = strongest_box(agreement)
    return frame.cut(box) if gain > _PART_GAIN else None
