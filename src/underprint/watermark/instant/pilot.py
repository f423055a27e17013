"""The pilot: a secret pattern in the texture's autocorrelation, which any affine edit maps linearly.

Anyone can copy a pilot from a marked picture, so it only proposes geometry and is never evidence. Nothing here
reads the signature.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import fft

from underprint.backend import Size, backend_for
from underprint.watermark.instant.bands import Floats
from underprint.watermark.instant.frames import Matrix, rotation
from underprint.watermark.instant.texture import Texture, room_for

LAG_REACH = 76
ZOOM_STEP = 1.6  # one match covers scales over a little more than this ratio

_LOG_STEP, _RINGS, _SHIFTS = 0.025, 84, 11
_ANGLES, _HARMONICS = 128, 44
_INNER_RADIUS = 7.0
_STRETCH_STEP, _MOST_STRETCH = 0.125, 0.57  # in the logarithm of the aspect
_MILD_STRETCHES = 13
_MOST_PEAKS = 8
_LINE_LIMIT = 3.0  # repeating patterns put lines in the spectrum and ridges in the lags; both are cut off here
_RIDGE_LIMIT = 3.0


@dataclass(frozen=True, eq=False)
class Proposal:
    """A linear map from the pilot's lags to the suspect's luma, with its score in standard deviations."""

    score: float
    linear: Matrix
    survey: Survey


class Survey:
    """The autocorrelation of a suspect, or of a part, at `zoom` times its size. It is the same for every key."""

    def __init__(self, lags: Floats, zoom: float) -> None:
        self.lags, self.zoom = lags, zoom
        points, radii = _polar_grid()
        harmonics = fft.rfft(sampled(lags, points) * radii)[:, :_HARMONICS].T
        windows = np.lib.stride_tricks.sliding_window_view(harmonics, 2 * _SHIFTS + 1, axis=1)
        self.spectra = np.ascontiguousarray(windows, np.complex64)  # harmonics x rings x scales


def autocorrelation(texture: Texture) -> Floats:
    """A texture's levelled autocorrelation, out to LAG_REACH."""
    return _autocorrelation(texture.ops.numpy(texture.spectrum), texture.size)


def tile_autocorrelations(texture: Texture, tile: Size, most: int) -> Iterator[tuple[Matrix, Floats]]:
    """The centre and the autocorrelation of each tile, in a grid of up to `most` x `most` that overlap by half."""
    plane = texture.ops.numpy(texture.filtered())
    size = room_for(tile, LAG_REACH)
    starts = (
        np.linspace(0, n - t, min(most, round(2 * n / t) - 1), dtype=int)
        for n, t in zip(plane.shape, tile, strict=True)
    )
    for top, left in itertools.product(*starts):
        spectrum = backend_for(plane).spectrum(plane[top : top + tile[0], left : left + tile[1]], size)
        yield np.array([left + (tile[1] - 1) / 2, top + (tile[0] - 1) / 2]), _autocorrelation(spectrum, size)


def _autocorrelation(spectrum: NDArray[np.complex64], size: Size) -> Floats:
    power = np.abs(spectrum) ** 2
    usual = np.vdot(power, power) / (2 * power.sum() + 1e-30)  # within the band, where nearly all of it lies
    near = np.arange(-LAG_REACH, LAG_REACH + 1)
    lags = backend_for(power).planes(np.minimum(power, _LINE_LIMIT * usual), size, near % size[0])[:, near % size[1]]
    # The same spread at every distance, so that no ring outweighs the others.
    rings, counts = _lag_rings()
    spread = np.bincount(rings.ravel(), np.abs(lags).ravel()) / counts * math.sqrt(math.pi / 2)
    return np.asarray(np.clip(lags * (1 / (spread + 1e-20)).astype(np.float32)[rings], -_RIDGE_LIMIT, _RIDGE_LIMIT))


@functools.cache
def _lag_rings() -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    radius = np.hypot(*np.ogrid[-LAG_REACH : LAG_REACH + 1, -LAG_REACH : LAG_REACH + 1])
    rings = np.asarray(radius / 3, np.intp)
    return rings, np.bincount(rings.ravel())


def sampled(square: Floats, points: NDArray[np.floating]) -> Floats:
    """An odd square's values at (x, y) from its centre, given on the last of three axes."""
    where = (points + len(square) // 2).astype(np.float32)
    return np.asarray(cv2.remap(square, where[..., 0], where[..., 1], cv2.INTER_CUBIC), np.float32)


@functools.cache
def _polar_grid() -> tuple[Floats, Floats]:
    radii = _INNER_RADIUS * np.exp(_LOG_STEP * np.arange(-_SHIFTS, _RINGS + _SHIFTS))[:, None]
    angles = np.pi * np.arange(_ANGLES) / _ANGLES
    return np.stack([radii * np.cos(angles), radii * np.sin(angles)], -1).astype(np.float32), radii.astype(np.float32)


@functools.cache
def _stretches() -> tuple[Matrix, Matrix]:
    """Area-keeping stretches on a hexagonal grid, the mildest first, and how unlikely each is taken to be, as a log."""
    steps = range(-6, 7)
    grid = [_STRETCH_STEP * complex(i + j / 2, j * math.sqrt(3) / 2) for i in steps for j in steps]
    kept = [point for point in grid if abs(point) <= _MOST_STRETCH + (0.06 if point.imag == 0 else 0)]
    kept.sort(key=abs)
    matrices = []
    for point in kept:
        axis = point / (abs(point) or 1)
        reflection = np.array([[axis.real, axis.imag], [axis.imag, -axis.real]])
        matrices.append(math.cosh(abs(point) / 2) * np.eye(2) + math.sinh(abs(point) / 2) * reflection)
    penalties = [0 if point == 0 else 2.5 if point.imag == 0 or abs(point) < 0.13 else 5 for point in kept]
    return np.array(matrices), np.array(penalties, np.float64)


class Templates:
    """One pilot in log-polar form, under every stretch and its mirror image. Scale and rotation are then shifts."""

    def __init__(self, pilot: Floats) -> None:
        points, radii = (grid[_SHIFTS:-_SHIFTS] for grid in _polar_grid())
        stretches, penalties = _stretches()
        polar = np.stack([sampled(pilot, points @ np.linalg.inv(s).T.astype(np.float32)) * radii for s in stretches])
        polar /= np.linalg.norm(polar, axis=(1, 2), keepdims=True)
        spectra = fft.rfft(polar)[..., :_HARMONICS].transpose(2, 0, 1)
        self._spectra = np.stack([spectra.conj(), spectra], 2).reshape(_HARMONICS, -1, _RINGS)
        self._shapes = np.stack([stretches, np.diag([-1.0, 1.0]) @ stretches], 1).reshape(-1, 2, 2)
        self._penalties = np.stack([penalties, penalties + 0.5], 1).ravel()

    def match(self, survey: Survey, least: float, *, mild_stretches: bool = False) -> list[Proposal]:
        """The distinct peaks over `least`, of either sign: a pilot that was subtracted too far still shows the way."""
        used = slice(2 * _MILD_STRETCHES if mild_stretches else None)
        surface = fft.irfft((self._spectra[:, used] @ survey.spectra).transpose(1, 2, 0), _ANGLES)
        surface *= 1 / (surface[::3, :, ::2].std((0, 2), keepdims=True) + 1e-20)
        flat = surface.reshape(len(surface), -1)
        proposals: list[Proposal] = []
        for sign, peaks, penalty in ((1, flat.argmax(1), 0), (-1, flat.argmin(1), 3)):
            heights = flat[np.arange(len(flat)), peaks]
            scores = np.sqrt(np.maximum(heights**2 - 2 * (self._penalties[used] + penalty), 0))
            for index in (index for index in np.argsort(-scores)[:_MOST_PEAKS] if scores[index] > least):
                ring, turn = divmod(int(peaks[index]), _ANGLES)
                angle, scale = math.pi * turn / _ANGLES, math.exp((ring - _SHIFTS) * _LOG_STEP)
                linear = scale / survey.zoom * rotation(angle) @ self._shapes[index]
                proposals.append(Proposal(sign * float(scores[index]), linear, survey))
        return distinct(proposals)


def alike(first: Matrix, second: Matrix, tolerance: float) -> bool:
    """Whether two linear maps agree, up to the half turn that the pilot cannot see."""
    square = np.vdot(first, first)
    return bool(square + np.vdot(second, second) - 2 * abs(np.vdot(first, second)) < tolerance**2 * square)


def distinct(proposals: list[Proposal]) -> list[Proposal]:
    """The proposals that are not the slopes of a better one's peak, the best first."""
    kept: list[Proposal] = []
    for proposal in sorted(proposals, key=lambda proposal: -abs(proposal.score)):
        if not any(alike(other.linear, proposal.linear, 0.1) for other in kept):
            kept.append(proposal)
    return kept
