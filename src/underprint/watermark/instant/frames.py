"""Frames: guesses at where a marked picture's working plane lies in a picture's luma."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from underprint.backend import Array, Size, backend_for
from underprint.watermark.instant.format.tiers import scaled_to, side_of

Matrix = NDArray[Any]

_LARGEST_PLANE, _LONGEST_SIDE = 2600**2, 30_000
_OVERSAMPLING = 1.4  # a plane is warped from a copy with this many samples to its one, so that it does not alias
_FLIPS = ([[1, 0], [0, 1]], [[-1, 0], [0, 1]], [[0, 1], [-1, 0]])
_TO_HORIZON = 0.65  # a frame in perspective ends this far along the way to its horizon


class Box(NamedTuple):
    """A rectangle of pixels."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def size(self) -> Size:
        return self.bottom - self.top, self.right - self.left

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right - 1) / 2, (self.top + self.bottom - 1) / 2


def shift(x: float, y: float) -> Matrix:
    """The homography that moves points by (x, y)."""
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def rotation(angle: float) -> Matrix:
    """The linear map that turns the x axis towards the y axis."""
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def tilting(tilt: complex) -> Matrix:
    """The homography that leaves the origin as it is, and whose depth grows by `tilt`'s parts with each x and y."""
    return np.array([[1, 0, 0], [0, 1, 0], [tilt.real, tilt.imag, 1]])


def hexagonal_grid(step: float, radius: float) -> list[complex]:
    """Evenly spread points of a disc, from its centre outwards."""
    steps = range(-math.ceil(1.2 * radius / step), math.ceil(1.2 * radius / step) + 1)
    grid = (step * complex(i + j / 2, j * math.sqrt(3) / 2) for i in steps for j in steps)
    return sorted((point for point in grid if abs(point) <= radius), key=abs)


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
    """A homography's linear part at each row of (x, y), or several homographies' at one point."""
    mapped = (matrix[..., :2] @ points[..., None])[..., 0] + matrix[..., 2]
    depth = mapped[..., 2:, None]
    return np.asarray((matrix[..., :2, :2] - mapped[..., :2, None] / depth * matrix[..., 2:, :2]) / depth)


def corners(size: Size) -> Matrix:
    """The outer corners of a plane, as rows of (x, y)."""
    right, bottom = size[1] - 0.5, size[0] - 0.5
    return np.array([[-0.5, -0.5], [right, -0.5], [right, bottom], [-0.5, bottom]])


def alike(first: Matrix, second: Matrix, tolerance: float) -> bool:
    """Whether two linear maps agree, up to the half turn that the pilot cannot see."""
    square = np.vdot(first, first)
    return bool(square + np.vdot(second, second) - 2 * abs(np.vdot(first, second)) < tolerance**2 * square)


@dataclass(frozen=True, eq=False)
class Frame:
    """An upright plane of `size`, whose pixel (x, y) lies at `matrix` @ (x, y, 1) in the luma."""

    matrix: Matrix
    size: Size

    @classmethod
    def of_plane(cls, plane: Array) -> Frame:
        """All of a luma, pixel for pixel."""
        return cls(np.eye(3), (plane.shape[-2], plane.shape[-1]))

    @classmethod
    def of_corners(cls, outline: Matrix) -> Frame:
        """The plane that has these corners, clockwise from its top left, with their mean lengths for its sides."""
        top, right, bottom, left = np.linalg.norm(np.roll(outline, -1, 0) - outline, axis=1)
        size = max(1, round((left + right) / 2)), max(1, round((top + bottom) / 2))
        return cls(cv2.getPerspectiveTransform(corners(size).astype(np.float32), outline.astype(np.float32)), size)

    @classmethod
    def covering(cls, matrix: Matrix, outline: Matrix, reach: float = _LONGEST_SIDE) -> Frame | None:
        """The least frame with this shape that holds the luma's points `outline`, up to `reach` from its origin.

        None if that is empty or absurdly large.
        """
        square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * reach
        tilt = matrix[2, :2] / matrix[2, 2]
        if np.abs(tilt).max() > 1e-9:
            square = square * _TO_HORIZON / np.maximum(-square @ tilt, _TO_HORIZON)[:, None]
            outline = _intersection(projected(matrix, square), outline)
        points = np.clip(projected(np.linalg.inv(matrix), outline), -reach, reach)
        if not len(points):
            return None
        low, span = points.min(0), np.ptp(points, axis=0)
        if not (1 <= span.prod() < _LARGEST_PLANE and span.max() < _LONGEST_SIDE):
            return None
        return cls(matrix @ shift(*(low + 0.5)), (max(1, round(span[1])), max(1, round(span[0]))))

    @property
    def area(self) -> int:
        return self.size[0] * self.size[1]

    @functools.cached_property
    def outline(self) -> Matrix:
        """This frame's corners in the luma."""
        return projected(self.matrix, corners(self.size))

    @functools.cached_property
    def linear(self) -> Matrix:
        """The linear part at the centre."""
        return jacobians(self.matrix, corners(self.size).mean(0))

    @property
    def scale(self) -> float:
        """The luma's pixels to one of this frame's."""
        return math.sqrt(abs(np.linalg.det(self.linear)))

    @property
    def centred(self) -> Matrix:
        """`matrix`, with its origin in the middle."""
        return np.asarray(self.matrix @ shift(*corners(self.size).mean(0)))

    def resized(self, side: float) -> Frame:
        """The same part, with sides whose geometric mean is `side`."""
        size = scaled_to(self.size, side)
        return Frame(self.matrix @ resizing(size, self.size), size)

    def transformed(self, linear: Matrix) -> Frame:
        """The same part, with axes that are the columns of `linear`."""
        return Frame.covering(self.centred @ homography(linear), self.outline) or self

    def flipped(self, turn: int) -> Frame:
        """As it is for 0, mirrored for 1, and after a quarter turn for 2."""
        return self.transformed(np.array(_FLIPS[turn])) if turn else self

    def cut(self, box: Box) -> Frame:
        return Frame(self.matrix @ shift(box.left, box.top), box.size)

    def widened(self, margin: float, outline: Matrix) -> Frame:
        """With up to `margin` more on every side, as far as `outline` goes; itself if that adds next to nothing."""
        wider = Frame.covering(self.centred, outline, max(self.size) / 2 + margin)
        return wider if wider and wider.area > 1.04 * self.area else self

    def sample(self, luma: Array) -> Array:
        """The upright plane. Only the whole of a luma can be taken from tensors."""
        ops, size = backend_for(luma), (luma.shape[-2], luma.shape[-1])
        if np.abs(self.outline - corners(size)).max() < 1e-3:
            return ops.resize(luma, self.size)
        matrix, shrink = self.matrix, _OVERSAMPLING / np.linalg.svd(self.linear, compute_uv=False).min()
        if shrink < 0.8:
            margin, last = 3 / shrink, np.subtract(size[::-1], 1)
            left, top = np.clip(self.outline.min(0) - margin, 0, last).astype(int)
            right, bottom = np.clip(self.outline.max(0) + margin, 0, last).astype(int) + 1
            part = luma[top:bottom, left:right]
            luma = ops.resize(part, scaled_to(part.shape, side_of(part.shape) * shrink))
            matrix = resizing(part.shape, luma.shape) @ shift(-left, -top) @ matrix
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(luma, matrix, self.size[::-1], None, flags, cv2.BORDER_REPLICATE)

    def spread(self, plane: Matrix, luma: Size, size: Size, interpolation: int = cv2.INTER_LINEAR) -> Matrix:
        """Undo `sample`: a `plane` over this frame, on a grid of `size` over the luma, and zero around it."""
        matrix = resizing(luma, size) @ self.matrix @ resizing(plane.shape, self.size)
        # The repeated border reaches the frame's very edge; the mask then ends it there.
        inside = cv2.warpPerspective(np.ones_like(plane), matrix, size[::-1], flags=cv2.INTER_NEAREST)
        return np.asarray(
            inside * cv2.warpPerspective(plane, matrix, size[::-1], None, interpolation, cv2.BORDER_REPLICATE)
        )


def _intersection(first: Matrix, second: Matrix) -> Matrix:
    first, second = (cv2.convexHull(each.astype(np.float32)) for each in (first, second))
    _, points = cv2.intersectConvexConvex(first, second)
    return np.empty((0, 2)) if points is None else np.asarray(points, float).reshape(-1, 2)
