"""A texture's autocorrelation, whole and tile by tile. An affine edit maps it linearly, so it shows the pilot."""

from __future__ import annotations

import functools
import itertools
import math

import cv2
import numpy as np
from numpy.typing import NDArray

from underprint.backend import Size, backend_for
from underprint.watermark.instant.format.bands import PILOT, Floats
from underprint.watermark.instant.format.texture import Texture, room_for
from underprint.watermark.instant.frames import Box, Frame, Matrix, corners, shift, tilting
from underprint.watermark.instant.looks import sampled

LAG_REACH = 76  # the pilot's own reach, enlarged and stretched as far as one match goes

# The log-polar grid, on which scale and rotation are shifts.
LOG_STEP, RINGS, SHIFTS = 0.025, 84, 11
ANGLES, HARMONICS = 128, 44
_INNER_RADIUS = 7.0
# The inner rings lie far closer than the pilot's detail, so a template needs only some, up to 1.5 pixels apart.
USED_RINGS = np.r_[2:28:5, 31:44:3, 46:59:2, 59:RINGS]

# Repeating patterns put lines in the spectrum and ridges in the lags. Both are cut off at this many times the usual.
_LINE_LIMIT = _RIDGE_LIMIT = 3.0
_HIGHEST_FREQUENCY = 0.36  # cycles a pixel: the pilot's finest detail at the smallest scale that one match covers


class Survey:
    """The autocorrelation `lags` of a tile of this `size`, which `matrix` maps to its texture from its centre."""

    def __init__(self, lags: Floats, matrix: Matrix, size: Size) -> None:
        self.lags, self.matrix, self.size = lags, matrix, size

    @property
    def centre(self) -> Matrix:
        return np.asarray(self.matrix[:2, 2] / self.matrix[2, 2])

    @classmethod
    def of(cls, texture: Texture) -> Survey:
        """The whole texture as one tile."""
        return cls(
            _autocorrelation(texture.spectrum, texture.size), shift(*corners(texture.shape).mean(0)), texture.shape
        )

    @functools.cached_property
    def harmonics(self) -> Floats:
        """Each ring's spectrum over the angles, at every scale: harmonics x rings x (real, imaginary) scales."""
        points, radii = polar_grid()
        parts = (angle_waves() @ (sampled(self.lags, points) * radii).T).reshape(HARMONICS, 2, -1)
        windows = np.lib.stride_tricks.sliding_window_view(parts, 2 * SHIFTS + 1, axis=2).transpose(0, 2, 1, 3)
        return windows[:, USED_RINGS].reshape(HARMONICS, len(USED_RINGS), -1)


class Level:
    """The texture of one `frame`. Each of its tiles is surveyed once, when it is first asked for."""

    def __init__(self, frame: Frame, texture: Texture) -> None:
        self.frame, self._texture = frame, texture
        self._tiles: dict[tuple[Box, complex], Survey] = {}

    @functools.cached_property
    def whole(self) -> Survey:
        return Survey.of(self._texture)

    def grid(self, side: int, stride: float) -> list[Box]:
        """Square tiles about `stride` apart, which cover the level."""
        height, width = size = min(side, self.frame.size[0]), min(side, self.frame.size[1])
        starts = (
            np.linspace(0, n - tile, count, dtype=int).tolist() if count > 1 else [(n - tile) // 2]
            for n, tile in zip(self.frame.size, size, strict=True)
            for count in [1 + round((n - tile) / stride)]
        )
        return [Box(top, left, top + height, left + width) for top, left in itertools.product(*starts)]

    def centred_grid(self, side: int, stride: int) -> list[Box]:
        """The same with one tile in the middle, and none that is mostly outside."""
        starts = (
            range((n - side) // 2 - steps * stride, (n - side) // 2 + steps * stride + 1, stride)
            for n in self.frame.size
            for steps in [max(0, round((n - side) / 2 / stride))]
        )
        return [Box(top, left, top + side, left + side) for top, left in itertools.product(*starts)]

    def tile(self, box: Box, tilt: complex = 0) -> Survey:
        """A tile's survey, after taking out a perspective about its centre."""
        if (box, tilt) not in self._tiles:
            self._tiles[box, tilt] = self.survey(shift(*box.centre) @ tilting(tilt), box.size)
        return self._tiles[box, tilt]

    def survey(self, matrix: Matrix, size: Size) -> Survey:
        """The survey of a plane of `size`, which `matrix` maps to this level from its centre."""
        from_corner = matrix @ shift(*-corners(size).mean(0))
        tile = cv2.warpPerspective(self._plane, from_corner, size[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        room = room_for(size, PILOT.reach)
        return Survey(_autocorrelation(backend_for(tile).spectrum(tile, room), room), matrix, size)

    @functools.cached_property
    def _plane(self) -> Floats:
        return np.ascontiguousarray(self._texture.filtered())


def _autocorrelation(spectrum: NDArray[np.complex64], size: Size) -> Floats:
    """Out to LAG_REACH, with the same spread at every distance, so that no ring outweighs the others."""
    (down_cos, down_sin), (across_cos, across_sin) = _lag_waves(size[0]), _lag_waves(size[1])
    rows, columns = len(down_cos), len(across_cos)
    # Only a small square of lags is wanted, from a part of the spectrum, so products beat a transform.
    above, below = (np.square(np.abs(part[:rows, :columns])) for part in (spectrum, spectrum[::-1]))
    below = np.roll(below, 1, 0)
    below[0] = above[0]
    squares, total = np.vdot(above, above) + np.vdot(below, below), above.sum() + below.sum()
    limit = _LINE_LIMIT * squares / (2 * total + 1e-30)
    above, below = np.minimum(above, limit), np.minimum(below, limit)
    even, odd = down_cos.T @ ((above + below) @ across_cos), down_sin.T @ ((above - below) @ across_sin)
    half = np.hstack([(even + odd)[:, :0:-1], even - odd])
    rings, counts = _lag_rings()
    spread = np.bincount(rings.ravel(), np.abs(half).ravel()) / counts * math.sqrt(math.pi / 2)
    half = np.clip(half * (1 / (spread + 1e-20)).astype(np.float32)[rings], -_RIDGE_LIMIT, _RIDGE_LIMIT)
    return np.vstack([half[:0:-1, ::-1], half])


@functools.lru_cache(maxsize=64)
def _lag_waves(length: int) -> tuple[Floats, Floats]:
    """Cosines and sines, frequencies x lags from 0 up. The zero frequency has no twin, so it counts by half."""
    phases = np.outer(np.arange(int(length * _HIGHEST_FREQUENCY)), np.arange(LAG_REACH + 1)) * (2 * np.pi / length)
    cosines, sines = np.cos(phases.astype(np.float32)), np.sin(phases.astype(np.float32))
    cosines[0] = 0.5
    return cosines, sines


@functools.cache
def _lag_rings() -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    rings = np.asarray(np.hypot(*np.ogrid[: LAG_REACH + 1, -LAG_REACH : LAG_REACH + 1]) / 3, np.intp)
    return rings, np.bincount(rings.ravel())


@functools.cache
def polar_grid() -> tuple[Floats, Floats]:
    """Rings x angles of (x, y) over half a turn, and each ring's radius."""
    radii = _INNER_RADIUS * np.exp(LOG_STEP * np.arange(-SHIFTS, RINGS + SHIFTS))[:, None]
    angles = np.pi * np.arange(ANGLES) / ANGLES
    return np.stack([radii * np.cos(angles), radii * np.sin(angles)], -1).astype(np.float32), radii.astype(np.float32)


@functools.cache
def angle_waves() -> Floats:
    """The Fourier transform over the angles as a real matrix, with a cosine row and a sine row for each harmonic."""
    phases = np.outer(np.arange(HARMONICS), np.arange(ANGLES)) * (2 * np.pi / ANGLES)
    return np.stack([np.cos(phases), -np.sin(phases)], 1).reshape(-1, ANGLES).astype(np.float32)
