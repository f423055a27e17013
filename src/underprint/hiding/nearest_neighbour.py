"""Undoing a nearest-neighbour resize, which leaves each row and column up to half a pixel from where it belongs.

Such a resize skips rows and columns in a fixed rhythm, and neighbours differ more where one was skipped. The rhythm
gives the scale's fraction; its whole part has to be tried.
"""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from underprint.hiding.contents import Floats
from underprint.pictures import Pixels

_WHOLE_PARTS = (1, 2, 3)
_LONGEST_SIDE = 2560  # the search grows with its square, and a larger picture has enough pixels to do without
_JPEG_BLOCK = 8


def straightened(picture: Pixels) -> Iterator[Pixels]:
    """Guesses at what a smooth resize would have given in place of `picture`, as H x W x 1."""
    if not 2 * _JPEG_BLOCK < min(picture.shape[:2]) <= max(picture.shape[:2]) <= _LONGEST_SIDE:
        return
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) if picture.shape[2] == 3 else picture[..., 0]
    rhythms = [_rhythm(np.abs(np.diff(side.astype(np.int16))).mean(0)) for side in (grey, grey.T)]
    for whole in _WHOLE_PARTS:
        columns, rows = (_sources(fraction, errors, whole) for fraction, errors in rhythms)
        yield cv2.remap(grey, *np.meshgrid(columns, rows), cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)[..., None]


def _rhythm(differences: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
    """The scale's fraction, and how far each sample lies from its place, in pixels of the original."""
    jumps = np.log(differences + 0.1)
    jumps -= cv2.blur(jumps[None], (9, 1))[0]
    for offset in range(_JPEG_BLOCK):  # block edges have a rhythm of their own
        jumps[offset::_JPEG_BLOCK] -= jumps[offset::_JPEG_BLOCK].mean()
    length = len(jumps) + 1
    extra, samples = np.arange(1, length, dtype=np.int32)[:, None], np.arange(length, dtype=np.int32)
    # Resizers sample at a pixel's corner or at its centre, which an odd whole part moves by half a pixel.
    best = []
    for phase in (0, extra, extra + length):
        skipped = np.diff((2 * samples * extra + phase) // (2 * length)).astype(np.float32)
        scores = skipped @ jumps.astype(np.float32) / np.sqrt(extra * (length - extra)).ravel()
        index = int(scores.argmax())
        best.append((scores[index], (index + 1) / length, skipped[index].copy()))
    _, fraction, skips = max(best, key=lambda each: each[0])
    errors = np.cumsum([0, *(skips - fraction)])
    return fraction, errors - errors.mean()


def _sources(fraction: float, errors: NDArray[np.float64], whole: int) -> Floats:
    samples = np.arange(len(errors))
    return np.interp(samples, samples + errors / (whole + fraction), samples).astype(np.float32)
