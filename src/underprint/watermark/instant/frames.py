"""Frames: guesses at where a marked picture's working plane lies in a suspect."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from underprint.backend import Array, Size, backend_for
from underprint.watermark.instant.tiers import scaled_to, side_of
from underprint.watermark.results import Geometry

Matrix = NDArray[Any]

_LARGEST_PLANE, _LONGEST_SIDE = 2600**2, 30_000
_OVERSAMPLING = 1.4  # a plane is warped from a copy with this many samples to its one, so that it does not alias


def shift(x: float, y: float) -> Matrix:
    """The homography that moves points by (x, y)."""
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def rotation(angle: float) -> Matrix:
    """The linear map that turns the x axis towards the y axis."""
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def homography(linear: Matrix) -> Matrix:
    """A 2 x 2 map as a 3 x 3 one."""
    matrix = np.eye(3)
    matrix[:2, :2] = linear
    return matrix


def resizing(source: Size, target: Size) -> Matrix:
    """Where the pixel centres of a plane of size `source` land when it is resized to `target`."""
    return np.asarray(shift(-0.5, -0.5) @ np.diag([target[1] / source[1], target[0] / source[0], 1]) @ shift(0.5, 0.5))


def projected(matrix: Matrix, points: Matrix) -> Matrix:
    """Rows of (x, y), mapped by a homography."""
    mapped = points @ matrix[:, :2].T + matrix[:, 2]
    return np.asarray(mapped[..., :2] / mapped[..., 2:])


def jacobians(matrix: Matrix, points: Matrix) -> Matrix:
    """A homography's linear part at each row of (x, y)."""
    depth = points @ matrix[2, :2] + matrix[2, 2]
    return np.asarray((matrix[:2, :2] - projected(matrix, points)[..., None] * matrix[2, :2]) / depth[..., None, None])


def corners(size: Size) -> Matrix:
    """The outer corners of a plane, as rows of (x, y)."""
    right, bottom = size[1] - 0.5, size[0] - 0.5
    return np.array([[-0.5, -0.5], [right, -0.5], [right, bottom], [-0.5, bottom]])


@dataclass(frozen=True, eq=False)
class Frame:
    """An upright plane of `size`, whose pixel (x, y) lies at `matrix` @ (x, y, 1) in the suspect's luma."""

    matrix: Matrix
    size: Size

    @classmethod
    def whole(cls, suspect: Size, side: float) -> Frame:
        """The suspect as it is, resized to `side`."""
        size = scaled_to(suspect, side)
        return cls(resizing(size, suspect), size)

    @classmethod
    def covering(cls, matrix: Matrix, outline: Matrix) -> Frame | None:
        """The least frame with this shape that holds the suspect's points `outline`; None if it is absurdly large."""
        points = projected(np.linalg.inv(matrix), outline)
        low, span = points.min(0), np.ptp(points, axis=0)
        if not (span.prod() < _LARGEST_PLANE and span.max() < _LONGEST_SIDE):
            return None
        return cls(matrix @ shift(*(low + 0.5)), (max(1, round(span[1])), max(1, round(span[0]))))

    @property
    def area(self) -> int:
        return self.size[0] * self.size[1]

    @property
    def outline(self) -> Matrix:
        """This frame's corners in the suspect."""
        return projected(self.matrix, corners(self.size))

    @property
    def linear(self) -> Matrix:
        """The linear part at the centre."""
        return jacobians(self.matrix, corners(self.size).mean(0))

    def sample(self, luma: Array) -> Array:
        """The upright plane."""
        ops, size = backend_for(luma), (luma.shape[-2], luma.shape[-1])
        if np.abs(self.outline - corners(size)).max() < 1e-3:
            return ops.resize(luma, self.size)
        shrink = _OVERSAMPLING / np.linalg.svd(self.linear, compute_uv=False).min()
        if shrink > 0.8:
            return ops.warp(luma, self.matrix, self.size)
        smaller = scaled_to(size, side_of(size) * shrink)
        return ops.warp(ops.resize(luma, smaller), resizing(size, smaller) @ self.matrix, self.size)


def describe(linear: Matrix, working_side: float, suspect: Size) -> Geometry:
    """Put a frame's linear part in a user's terms."""
    determinant = float(np.linalg.det(linear))
    unmirrored = linear @ np.diag([math.copysign(1, determinant), 1])
    (a, b), (c, d) = unmirrored.tolist()
    return Geometry(
        scale=round(math.sqrt(abs(determinant)) * working_side / side_of(suspect), 2),
        rotation=round(math.degrees(math.atan2(b - c, a + d)), 1) + 0.0,
        mirrored=determinant < 0,
        aspect=round(math.hypot(a, c) / math.hypot(b, d), 2),
    )
