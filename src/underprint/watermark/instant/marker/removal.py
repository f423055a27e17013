"""Working out what a mark added to a picture, which only its key's holder can do."""

from __future__ import annotations

import math

import cv2
import numpy as np

from underprint.watermark.instant.format.bands import PILOT, SIGNATURE, Floats
from underprint.watermark.instant.format.fields import Filters
from underprint.watermark.instant.frames import Frame
from underprint.watermark.instant.looks import Look, Patch, sampled
from underprint.watermark.instant.marker.embedding import embedding, marking_look
from underprint.watermark.instant.marker.visibility import Visibility
from underprint.watermark.instant.search.surveys import Survey
from underprint.watermark.instant.views import CLEAN, COMPRESSED

_STEPS = 6
_ZONE = 90  # working pixels; each zone gets its own amount, since a mark is not equally strong everywhere
_USUAL_RMS = 1.6  # grey levels; the old mark is taken to have been hidden as the default's is
_PROBE = 0.3  # grey levels, by which a direction is tried to see what it does to the scores
_LONGEST_STEP = 0.8  # grey levels, about half of a mark; the scores level off, so a full step would overshoot
_PILOT_PART = 0.4  # the pilot's size beside the signature's
_WEAKEST_EFFECT = 0.3  # of the mean; a zone that holds next to nothing must not get a huge step
_SMALL_ENOUGH = 1.0  # standard deviations, which an unmarked picture shows as well


def added_by_mark(frame: Frame, luma: Floats, filters: Filters, signs: Floats) -> Floats:
    """The change to `luma`, within `frame`, without which neither `signs` nor the pilot shows.

    Marking the marked picture again would add much what the first marking did. Newton's method finds how much of
    that has to go: for the signature zone by zone, so that no part keeps a mark that another's opposite hides.
    """
    plane, size = frame.sample(luma), (luma.shape[0], luma.shape[1])
    visibility = Visibility(plane, 1)
    rows, columns = (max(1, round(n / _ZONE)) for n in frame.size)

    def in_luma(change: Floats) -> Floats:
        return frame.spread(change, size, size, cv2.INTER_CUBIC)

    def scores(change: Floats) -> tuple[Floats, float]:
        """Each zone's part of the signature's score, and the pilot's."""
        # By way of the luma, since resampling there and back weakens a change.
        look = Look(Patch(frame, frame.sample(luma - in_luma(change))), filters, CLEAN)
        parts = sum(each.agreement(signs) * _to_score(each) for each in (look, look.in_view(COMPRESSED))) / 2
        zones = (
            cv2.resize(np.asarray(parts), (columns, rows), interpolation=cv2.INTER_AREA) * frame.area / (rows * columns)
        )
        pilot = np.vdot(sampled(Survey.of(look.texture).lags, PILOT.lags), filters.pilot) / 2
        return np.asarray(zones, np.float32), float(pilot)

    change = np.zeros_like(plane)
    for _ in range(_STEPS):
        zones, pilot = scores(change)
        if max(abs(zones.sum()), np.linalg.norm(zones), abs(pilot)) < _SMALL_ENOUGH:
            break
        look = marking_look(frame, plane - change, filters)
        for_signs, for_pilot = (
            embedding(look, visibility, signs, np.array(share, np.float32), _USUAL_RMS, steps=1) for share in (0, 0.999)
        )
        probed_zones, probed_pilot = scores(change + _PROBE * (for_signs + _PILOT_PART * for_pilot))
        effects = (zones - probed_zones) / _PROBE
        amounts = zones / np.maximum(effects, _WEAKEST_EFFECT * abs(effects.mean()) + 1e-9)
        amounts = cv2.resize(np.clip(amounts, -_LONGEST_STEP, _LONGEST_STEP), frame.size[::-1])
        amount = np.clip(
            pilot * _PILOT_PART * _PROBE / max(pilot - probed_pilot, 1e-3),
            -_PILOT_PART * _LONGEST_STEP,
            _PILOT_PART * _LONGEST_STEP,
        )
        change = change + amounts * for_signs + np.float32(amount) * for_pilot
    return in_luma(change)


def _to_score(look: Look) -> float:
    """What `agreement` is multiplied by to add up to the look's score."""
    return math.sqrt(SIGNATURE.count / math.prod(look.texture.size)) / (float(np.linalg.norm(look.output)) + 1e-30)
