"""Finding the pilot in a survey, under any rotation, mirror, stretch and scale.

Anyone can copy a pilot from a marked picture, so it only proposes geometry and is never evidence.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from underprint.watermark.instant.format.bands import Floats
from underprint.watermark.instant.frames import Matrix, alike, corners, hexagonal_grid, projected, rotation
from underprint.watermark.instant.looks import sampled
from underprint.watermark.instant.search.surveys import (
    ANGLES,
    HARMONICS,
    LOG_STEP,
    SHIFTS,
    USED_RINGS,
    Level,
    Survey,
    angle_waves,
    polar_grid,
)

ZOOM_STEP = 1.6  # one match covers scales over a little more than this ratio
SAME_PEAK = 0.1  # maps that differ by less than this share are slopes of one peak

# In the logarithm of the aspect: along any axis, and along the picture's own.
_STRETCH_STEP, _MOST_STRETCH, _MOST_PLAIN_STRETCH = 0.125, 0.57, 0.625
_USUAL_STRETCH = 0.3  # a camera at 45 degrees
_MOST_PEAKS = 8
# How unlikely each edit is taken to be, in nats, so that among faint peaks the everyday ones come first.
_MILD_COST, _ODD_COST, _MIRROR_COST, _TURN_COST, _NEGATIVE_COST = 2.5, 5.0, 0.5, 2.0, 3.0
_SLIGHT_TURN = 8  # steps of the angle, about 11 degrees


@dataclass(frozen=True, eq=False)
class Peak:
    """A linear map from the pilot's lags to a tile of a level, with its score in standard deviations."""

    score: float
    linear: Matrix
    survey: Survey
    level: Level

    @property
    def in_luma(self) -> Matrix:
        return np.asarray(self.level.frame.linear @ self.linear)

    @property
    def outline(self) -> Matrix:
        """The tile's corners in the luma."""
        tile = corners(self.survey.size)
        return projected(self.level.frame.matrix @ self.survey.matrix, tile - tile.mean(0))


class Templates:
    """One pilot in log-polar form, under every stretch."""

    def __init__(self, pilot: Floats) -> None:
        points, radii = (grid[SHIFTS + USED_RINGS] for grid in polar_grid())
        widths = np.gradient(USED_RINGS).astype(np.float32)[:, None]
        undone = np.linalg.inv(_stretches()[0]).transpose(0, 2, 1).astype(np.float32)
        polar = sampled(pilot, points.reshape(-1, 2) @ undone).reshape(-1, len(USED_RINGS), ANGLES) * radii
        polar *= widths / np.sqrt((polar * polar * widths).sum((1, 2), keepdims=True))
        parts = (angle_waves() @ polar.reshape(-1, ANGLES).T).reshape(HARMONICS, 2, -1, len(USED_RINGS))
        self._parts = np.ascontiguousarray(parts.transpose(0, 2, 1, 3)).reshape(HARMONICS, -1, len(USED_RINGS))

    def peaks(self, level: Level, survey: Survey, least: float, *, any_stretch: bool = False) -> list[Peak]:
        """The distinct peaks over `least`, of either sign: a pilot that was subtracted too far still shows the way."""
        stretches, costs, usual = _stretches()
        count = len(stretches) if any_stretch else usual
        surface = self._correlations(survey, count)
        spread = np.sqrt(np.square(surface[::5, :, ::2]).mean((0, 2)))
        flat, scales = surface.reshape(len(surface), -1), np.repeat(1 / (spread + 1e-20), ANGLES)
        flat *= scales
        peaks: list[Peak] = []
        for sign, places, cost in ((1, flat.argmax(1), 0), (-1, flat.argmin(1), _NEGATIVE_COST)):
            heights, (rings, turns) = flat[np.arange(len(flat)), places], np.divmod(places, ANGLES)
            turned = np.minimum(turns, ANGLES - turns) > _SLIGHT_TURN
            all_costs = np.concatenate([costs[:count], costs[:count] + _MIRROR_COST]) + cost + _TURN_COST * turned
            scores = np.sqrt(np.maximum(heights**2 - 2 * all_costs, 0))
            for index in (index for index in np.argsort(-scores)[:_MOST_PEAKS] if scores[index] > least):
                shape = np.diag([-1.0 if index >= count else 1.0, 1.0]) @ stretches[index % count]
                linear = (
                    math.exp((rings[index] - SHIFTS) * LOG_STEP) * rotation(math.pi * turns[index] / ANGLES) @ shape
                )
                peaks.append(Peak(sign * float(scores[index]), linear, survey, level))
        return distinct(peaks)

    def _correlations(self, survey: Survey, count: int) -> Floats:
        """Shapes x scales x angles, for the first `count` stretches and then their mirror images."""
        products = (self._parts[:, : 2 * count] @ survey.harmonics).reshape(HARMONICS, count, 2, 2, -1)
        (real_real, real_imag), (imag_real, imag_imag) = products.transpose(2, 3, 0, 1, 4)
        # Mirroring a template conjugates its harmonics, so the same four products serve both.
        spectra = np.empty((HARMONICS, 2, 2, *real_real.shape[1:]), np.float32)
        np.add(real_real, imag_imag, out=spectra[:, 0, 0])
        np.subtract(real_imag, imag_real, out=spectra[:, 1, 0])
        np.subtract(real_real, imag_imag, out=spectra[:, 0, 1])
        np.add(real_imag, imag_real, out=spectra[:, 1, 1])
        spectra[0] /= 2
        return np.asarray(spectra.reshape(2 * HARMONICS, -1).T @ angle_waves()).reshape(2 * count, -1, ANGLES)


def distinct(peaks: Iterable[Peak], *, same_tile: bool = False) -> list[Peak]:
    """The peaks that are not the slopes of a better one, the best first; with `same_tile`, of one in their own tile."""
    kept: list[tuple[Peak, Matrix]] = []
    for peak in sorted(peaks, key=lambda peak: -abs(peak.score)):
        linear = peak.in_luma
        if not any(
            alike(other, linear, SAME_PEAK)
            for better, other in kept
            if not same_tile or np.array_equal(better.survey.centre, peak.survey.centre)
        ):
            kept.append((peak, linear))
    return [peak for peak, _ in kept]


@functools.cache
def _stretches() -> tuple[Matrix, Matrix, int]:
    """Area-keeping stretches on a hexagonal grid, their costs, and how many at the start are the usual ones."""
    kept = hexagonal_grid(_STRETCH_STEP, _MOST_STRETCH) + [sign * _MOST_PLAIN_STRETCH + 0j for sign in (1, -1)]
    usual = [point for point in kept if point.imag == 0 or abs(point) < _USUAL_STRETCH]
    kept = usual + [point for point in kept if point not in usual]
    matrices = []
    for point in kept:
        axis = point / (abs(point) or 1)
        reflection = np.array([[axis.real, axis.imag], [axis.imag, -axis.real]])
        matrices.append(math.cosh(abs(point) / 2) * np.eye(2) + math.sinh(abs(point) / 2) * reflection)
    costs = [0 if point == 0 else _MILD_COST if point.imag == 0 or abs(point) < 0.13 else _ODD_COST for point in kept]
    return np.array(matrices), np.array(costs), len(usual)
