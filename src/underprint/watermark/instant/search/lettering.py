"""Painting out large letters and shapes of one colour, whose edges swamp the anchor for some way around them."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np

from underprint.watermark.instant.format.bands import Floats
from underprint.watermark.instant.frames import Frame
from underprint.watermark.instant.looks import Patch

_SAME_TONE = 7.0  # grey levels: what compression does to a flat colour
_SHARP_STEP = 45.0  # grey levels within three pixels
_LEAST_SHARE, _MOST_SHARE = 0.01, 0.6  # of the patch; less does no harm, and more leaves nothing to read
_RIM = np.ones((5, 5), np.uint8)  # covers a letter's soft edge and its outline


def without_lettering(luma: Floats, frame: Frame) -> Iterator[Patch]:
    """The frame's patch with the flat tone that has the most sharp edges painted out, if there is such a tone."""
    plane = frame.sample(luma)
    flat = cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) < 2 * _SAME_TONE
    sharp = cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8)) > _SHARP_STEP
    counts, _ = np.histogram(plane[flat & sharp], 64, (0, 260))
    tone = (counts.argmax() + 0.5) * 260 / 64
    near = (np.abs(plane - tone) < 3 * _SAME_TONE).astype(np.uint8)
    _, parts = cv2.connectedComponents(near)
    letters = np.unique(parts[flat & sharp & (np.abs(plane - tone) < _SAME_TONE)])
    covered = cv2.dilate(np.isin(parts, letters[letters > 0]).astype(np.uint8), _RIM)
    if _LEAST_SHARE < covered.mean() < _MOST_SHARE:
        trusted = 1 - covered.astype(np.float32)
        yield Patch(frame, _filled(plane, trusted), trusted=cv2.erode(trusted, np.ones((3, 3), np.uint8)))


def _filled(plane: Floats, trusted: Floats) -> Floats:
    """Each gap takes the mean of what lies nearest to it."""
    sums = weights = np.zeros_like(plane)
    for sigma in (1.5, 4, 10, 25):
        sums, weights = (
            total + cv2.GaussianBlur(values, (0, 0), sigma) * np.float32(sigma**-2)
            for total, values in ((sums, plane * trusted), (weights, trusted))
        )
    return np.asarray(np.where(trusted > 0, plane, sums / (weights + 1e-12)), np.float32)
