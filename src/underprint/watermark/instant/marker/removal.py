"""Working out what a mark added to a picture, which only its key's holder can do."""

from __future__ import annotations

import cv2
import numpy as np

from underprint.stats.tails import unit_length
from underprint.watermark.instant.format.bands import PILOT, Floats
from underprint.watermark.instant.format.fields import Filters
from underprint.watermark.instant.frames import Frame
from underprint.watermark.instant.looks import Look, Patch, sampled
from underprint.watermark.instant.marker.embedding import embedding, marking_look
from underprint.watermark.instant.marker.visibility import Visibility
from underprint.watermark.instant.search.surveys import Survey
from underprint.watermark.instant.views import CLEAN, COMPRESSED

_STEPS = 6
_USUAL_RMS = 1.6  # grey levels; the old mark is taken to have been hidden as the default's is
_PROBE = 0.3  # grey levels, by which each direction is tried to see what it does to the scores
_LONGEST_STEP = 0.9  # grey levels, about half of a mark; the scores level off, so a full step would overshoot
_SMALL_ENOUGH = 1.0  # standard deviations, which an unmarked picture shows as well


def added_by_mark(frame: Frame, luma: Floats, filters: Filters, signs: Floats) -> Floats:
    """The change to `luma`, within `frame`, without which neither `signs` nor the pilot shows.

    Marking the marked picture again would add much what the first marking did. Newton's method finds how much of
    that, for the signature and for the pilot, has to go.
    """
    plane, size = frame.sample(luma), (luma.shape[0], luma.shape[1])
    visibility = Visibility(plane, 1)

    def in_luma(change: Floats) -> Floats:
        return frame.spread(change, size, size, cv2.INTER_CUBIC)

    def scores(change: Floats) -> Floats:
        # By way of the luma, since resampling there and back weakens a change.
        look = Look(Patch(frame, frame.sample(luma - in_luma(change))), filters, CLEAN)
        signature = np.mean([unit_length(each.output) @ signs for each in (look, look.in_view(COMPRESSED))])
        pilot = np.vdot(sampled(Survey.of(look.texture).lags, PILOT.lags), filters.pilot) / 2
        return np.array([signature, pilot], np.float32)

    change = np.zeros_like(plane)
    for _ in range(_STEPS):
        if np.abs(now := scores(change)).max() < _SMALL_ENOUGH:
            break
        look = marking_look(frame, plane - change, filters)
        directions = [
            embedding(look, visibility, signs, np.array(share, np.float32), _USUAL_RMS, steps=1) for share in (0, 0.999)
        ]
        effects = np.stack([now - scores(change + _PROBE * each) for each in directions], 1) / _PROBE
        amounts = np.linalg.lstsq(effects, now, rcond=0.02)[0]
        amounts *= min(1, _LONGEST_STEP / (np.linalg.norm(amounts) + 1e-9))
        change = change + amounts[0] * directions[0] + amounts[1] * directions[1]
    return in_luma(change)
