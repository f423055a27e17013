"""Fine geometry from the pilot: the exact affine map, perspective, and the part of a page that the picture fills."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from underprint.watermark.instant.bands import PILOT, Floats
from underprint.watermark.instant.frames import Frame, Matrix, corners, homography, jacobians, shift
from underprint.watermark.instant.pilot import sampled, tile_autocorrelations
from underprint.watermark.instant.texture import Texture

_LONGEST_STEP = 0.03
_SMALLEST_TILE = 112
_REGION_CELLS = 24
_REGION_GAIN = 1.12  # a part must beat the whole by this much to be worth a look of its own


class Aligner:
    """Fits one pilot to autocorrelations, by Gauss-Newton steps."""

    def __init__(self, pilot: Floats) -> None:
        self._pilot = pilot
        y, x = np.mgrid[-PILOT.reach : PILOT.reach + 1, -PILOT.reach : PILOT.reach + 1]
        half = (pilot != 0) & (y > 0)  # the other half is the same
        self._points = np.stack([x[half], y[half]], -1).astype(np.float32)[None]
        self._values = pilot[half] / np.linalg.norm(pilot[half])
        # How the pilot changes with each entry of a linear map; the kernel is a wide derivative, as it is fine-grained.
        taps, one = np.array([-1, 9, -45, 0, 45, -9, 1], np.float32) / 60, np.ones(1, np.float32)
        slopes = cv2.sepFilter2D(pilot, -1, taps, one), cv2.sepFilter2D(pilot, -1, one, taps)
        changes = np.stack([(slope * lag)[half] for slope in slopes for lag in (x, y)]) / np.linalg.norm(pilot[half])
        self._changes = (changes - np.outer(changes @ self._values, self._values)).astype(np.float32)
        self._gram = self._changes @ self._changes.T

    def refined(self, lags: Floats, linear: Matrix) -> Matrix:
        """The linear map near `linear` under which the pilot best fits `lags`."""
        return self._fitted([lags], np.zeros((1, 2)), homography(linear), steps=3)[:2, :2]

    def straightened(self, texture: Texture, frame: Frame, outline: Matrix) -> Frame | None:
        """The frame over `outline` in which the pilot fits every tile of `frame`'s texture, perspective included."""
        height, width = (min(n, max(_SMALLEST_TILE, n // 3)) for n in frame.size)
        centres, lags = zip(*tile_autocorrelations(texture, (height, width), 5), strict=True)
        middle = corners(frame.size).mean(0)
        fitted = self._fitted(lags, np.array(centres) - middle, np.eye(3), steps=7)
        return Frame.covering(frame.matrix @ shift(*middle) @ fitted, outline)

    def _fitted(self, lags: Sequence[Floats], centres: Matrix, matrix: Matrix, steps: int) -> Matrix:
        """The homography whose linear part at each centre maps the pilot onto that tile's lags."""
        extent = np.abs(centres).max() + 1
        for _ in range(steps):
            local = jacobians(matrix, centres).astype(np.float32)
            seen = np.concatenate([sampled(tile, self._points @ j.T) for tile, j in zip(lags, local, strict=True)])
            strength, pull = seen @ self._values, seen @ self._changes.T
            if len(lags) > 1:
                strength = np.maximum(strength, 0)
            # Each tile's error of four entries, in terms of the four affine and the two perspective ones.
            x, y = centres.T / extent
            bend = np.stack([[2 * x, y], [0 * x, x], [y, 0 * y], [x, 2 * y]]).transpose(2, 0, 1)
            effect = np.concatenate([np.broadcast_to(np.eye(4), (len(lags), 4, 4)), -bend], 2)
            normal = np.einsum("t,tai,ab,tbj->ij", strength**2, effect, self._gram, effect)
            wanted = np.einsum("t,tai,ta->i", strength, effect, pull)
            error = np.linalg.solve(normal + (1e-3 * np.trace(normal) / 6 + 1e-9) * np.eye(6), wanted)
            error *= min(1, _LONGEST_STEP / (np.abs(error).max() + 1e-12))
            step = homography(np.eye(2) - error[:4].reshape(2, 2))
            step[2, :2] = -error[4:] / extent
            matrix = matrix @ step
        return matrix

    def marked_part(self, texture: Texture, frame: Frame) -> Frame | None:
        """The rectangle of `frame` that holds the pilot, if the rest is only noise."""
        ops = texture.ops
        plane = texture.filtered()
        echo = texture.filtered(texture.even_response(self._pilot))
        cells = [min(_REGION_CELLS, max(1, n // 24)) for n in frame.size]
        agreement = ops.numpy(plane * echo)
        signal, noise = (_rectangle_sums(part, cells) for part in (agreement, agreement * agreement))
        scores = signal / np.sqrt(np.maximum(noise, 0) + 0.01 * noise.max() + 1e-30)
        top, bottom, left, right = np.unravel_index(scores.argmax(), scores.shape)
        if not scores.max() > _REGION_GAIN * abs(scores[0, -1, 0, -1]):
            return None
        rows, columns = (n / count for n, count in zip(frame.size, cells, strict=True))
        size = math.ceil((bottom - top) * rows), math.ceil((right - left) * columns)
        return Frame(frame.matrix @ shift(float(left * columns), float(top * rows)), size)


def _rectangle_sums(plane: Floats, cells: list[int]) -> Matrix:
    """The sum over each rectangle of cells, indexed by top, bottom, left and right; zero if it is empty."""
    table = cv2.integral(cv2.resize(plane, (cells[1], cells[0]), interpolation=cv2.INTER_AREA), sdepth=cv2.CV_64F)
    rows = (table[None] - table[:, None]) * np.tri(len(table), k=-1).T[..., None]
    return np.asarray((rows[..., None, :] - rows[..., None]) * np.tri(table.shape[1], k=-1).T)
