"""Fine geometry from the pilot: the exact affine map, and perspective."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from underprint.watermark.instant.format.bands import PILOT, Floats
from underprint.watermark.instant.frames import Matrix, hexagonal_grid, homography, jacobians, projected, shift, tilting
from underprint.watermark.instant.looks import sampled
from underprint.watermark.instant.search.surveys import LAG_REACH, Survey

_LONGEST_STEP = 0.03  # the pilot's peak is about this wide
_NOISE = 1.45  # the spread of the pilot's product with levelled lags, whose neighbours are not independent
_TILTS = np.array([tilting(tilt) for tilt in hexagonal_grid(1.6e-4, 4.3e-4)])  # between those that a plan tries


class Aligner:
    """Fits one pilot to autocorrelations."""

    def __init__(self, pilot: Floats) -> None:
        self._pilot = pilot
        y, x = np.mgrid[-PILOT.reach : PILOT.reach + 1, -PILOT.reach : PILOT.reach + 1]
        # The other half is the same, and the pilot is smooth enough for every other sample to do.
        used = (pilot != 0) & (y > 0) & ((x + y) % 2 == 0)
        self._points = np.stack([x[used], y[used]], -1).astype(np.float32)
        self._values = pilot[used] / np.linalg.norm(pilot[used])
        # How the pilot changes with each entry of a linear map; the kernel is a wide derivative, as it is fine-grained.
        taps, one = np.array([-1, 9, -45, 0, 45, -9, 1], np.float32) / 60, np.ones(1, np.float32)
        slopes = cv2.sepFilter2D(pilot, -1, taps, one), cv2.sepFilter2D(pilot, -1, one, taps)
        changes = np.stack([(slope * lag)[used] for slope in slopes for lag in (x, y)]) / np.linalg.norm(pilot[used])
        self._changes = (changes - np.outer(changes @ self._values, self._values)).astype(np.float32)
        self._gram = self._changes @ self._changes.T

    def score(self, survey: Survey, linear: Matrix) -> float:
        """How clearly `survey` shows the pilot under this map, in standard deviations."""
        return float(self._seen(survey, linear[None])[0] @ self._values) / _NOISE

    def refined(self, survey: Survey, linear: Matrix) -> Matrix:
        """The linear map near `linear` under which the pilot best fits `survey`."""
        return self.fitted([survey], shift(*survey.centre) @ homography(linear), steps=3)[:2, :2]

    def fitted(self, tiles: Sequence[Survey], matrix: Matrix, steps: int) -> Matrix:
        """Gauss-Newton steps to the homography whose linear part at each tile maps the pilot onto its lags.

        `matrix` maps working pixels to the tiles' plane, with the origin among them.
        """
        for _ in range(steps):
            centres = projected(np.linalg.inv(matrix), np.array([tile.centre for tile in tiles]))
            extent, local = np.abs(centres).max() + 1, jacobians(matrix, centres)
            seen = np.concatenate([self._seen(tile, each[None]) for tile, each in zip(tiles, local, strict=True)])
            strength, pull = seen @ self._values, seen @ self._changes.T
            if len(tiles) > 1:
                strength = np.maximum(strength, 0)
            # Each tile's error of four entries, in terms of the four affine and the two perspective ones.
            x, y = centres.T / extent
            bend = np.stack([[2 * x, y], [0 * x, x], [y, 0 * y], [x, 2 * y]]).transpose(2, 0, 1)
            effect = (
                np.concatenate([np.broadcast_to(np.eye(4), (len(tiles), 4, 4)), -bend], 2) * strength[:, None, None]
            )
            normal = (effect.transpose(0, 2, 1) @ self._gram @ effect).sum(0)
            wanted = (pull[:, None] @ effect).sum(0)[0]
            error = np.linalg.solve(normal + (1e-3 * np.trace(normal) / 6 + 1e-9) * np.eye(6), wanted)
            error *= min(1, _LONGEST_STEP / (np.abs(error).max() + 1e-12))
            step = homography(np.eye(2) - error[:4].reshape(2, 2))
            step[2, :2] = -error[4:] / extent
            matrix = matrix @ step
        return matrix

    def tilted(self, tiles: Sequence[Survey], matrix: Matrix) -> Matrix:
        """`matrix` with the perspective that best suits the tiles, from a grid too coarse for `fitted` to cross."""
        matrices = matrix @ _TILTS
        inverses, total = np.linalg.inv(matrices), np.zeros(len(matrices))
        for tile in tiles:
            local = np.linalg.inv(jacobians(inverses, tile.centre))
            total += _likelihood(self._seen(tile, local, cv2.INTER_LINEAR) @ self._values / _NOISE)
        return np.asarray(matrices[total.argmax()])

    def without(self, survey: Survey, linear: Matrix) -> Survey:
        """`survey` less its pilot under this map, so that a second one can show."""
        lags = np.dstack(np.meshgrid(*[np.arange(-LAG_REACH, LAG_REACH + 1.0)] * 2))
        pilot = sampled(self._pilot, lags @ np.linalg.inv(linear).T)
        share = np.vdot(pilot, survey.lags) / (np.vdot(pilot, pilot) + np.float32(1e-20))
        return Survey(survey.lags - share * pilot, survey.matrix, survey.size)

    def _seen(self, survey: Survey, linears: Matrix, interpolation: int = cv2.INTER_CUBIC) -> Floats:
        """For each map, the lags on which the pilot's samples fall."""
        return sampled(survey.lags, self._points @ linears.transpose(0, 2, 1).astype(np.float32), interpolation)


def _likelihood(scores: Matrix) -> Matrix:
    """The log odds of each tile's score, if half of the tiles have a faint pilot and the others have none."""
    return np.asarray(np.logaddexp(0, 2 * scores - 2) - np.log(2))
