"""The pilot: a secret pattern in the texture's autocorrelation, which any affine edit maps linearly.

Anyone can copy a pilot from a marked picture, so it only proposes geometry and is never evidence. Nothing here
reads the signature.
"""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import fft

from underprint.watermark.instant.bands import PILOT, Floats
from underprint.watermark.instant.frames import Matrix
from underprint.watermark.instant.texture import Texture

LAG_REACH = 76
ZOOM_STEP = 1.6  # one match covers scales over a little more than this ratio

_LOG_STEP, _RINGS, _SHIFTS = 0.025, 84, 11
_ANGLES, _HARMONICS = 128, 44
_INNER_RADIUS = 7.0
_STRETCH_STEP, _MOST_STRETCH = 0.125, 0.57  # in the logarithm of the aspect
_MOST_PEAKS = 8
_LINE_LIMIT = 3.0  # repeating patterns put lines in the spectrum and ridges in the lags; both are cut off here
_RIDGE_LIMIT = 3.0


@dataclass(frozen=True, eq=False)
class Proposal:
    """A linear map from the pilot's lags to a plane's, with its score in standard deviations."""

    score: float
    linear: Matrix


def flattened(spectrum: NDArray[np.complex64]) -> Floats:
    """The power spectrum without its lines."""
    power = np.abs(spectrum) ** 2
    return np.asarray(np.minimum(power, _LINE_LIMIT * np.mean(power * power) / (np.mean(power) + 1e-30) / 2))


@functools.cache
def _lag_rings() -> NDArray[np.intp]:
    radius = np.hypot(*np.ogrid[-LAG_REACH : LAG_REACH + 1, -LAG_REACH : LAG_REACH + 1])
    return np.asarray(radius / 3, np.intp)


def levelled(lags: Floats) -> Floats:
    """Lags with the same spread at every distance, and without ridges."""
    rings = _lag_rings()
    spread = np.bincount(rings.ravel(), np.abs(lags).ravel()) / np.bincount(rings.ravel()) * math.sqrt(math.pi / 2)
    return np.asarray(np.clip(lags * (1 / (spread + 1e-20)).astype(np.float32)[rings], -_RIDGE_LIMIT, _RIDGE_LIMIT))


def autocorrelation(texture: Texture) -> Floats:
    """A texture's levelled autocorrelation, out to LAG_REACH."""
    ops = texture.ops
    return levelled(ops.numpy(texture.lags(ops.array(flattened(ops.numpy(texture.spectrum))), LAG_REACH)))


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
    """Area-keeping stretches on a hexagonal grid, and how unlikely each is taken to be, as a log."""
    steps = range(-6, 7)
    grid = [_STRETCH_STEP * complex(i + j / 2, j * math.sqrt(3) / 2) for i in steps for j in steps]
    kept = [point for point in grid if abs(point) <= _MOST_STRETCH + (0.06 if point.imag == 0 else 0)]
    matrices = []
    for point in kept:
        axis = point / (abs(point) or 1)
        reflection = np.array([[axis.real, axis.imag], [axis.imag, -axis.real]])
        matrices.append(math.cosh(abs(point) / 2) * np.eye(2) + math.sinh(abs(point) / 2) * reflection)
    penalties = [0 if point == 0 else 2.5 if point.imag == 0 or abs(point) < 0.13 else 5 for point in kept]
    return np.array(matrices), np.array(penalties, np.float64)


def polar_spectra(lags: Floats) -> NDArray[np.complex64]:
    """What `Templates.match` needs of a plane, whichever the key: harmonics x rings x scales."""
    points, radii = _polar_grid()
    harmonics = fft.rfft(sampled(lags, points) * radii)[:, :_HARMONICS].T
    windows = np.lib.stride_tricks.sliding_window_view(harmonics, 2 * _SHIFTS + 1, axis=1)
    scales = np.exp(-_LOG_STEP * np.arange(-_SHIFTS, _SHIFTS + 1)).astype(np.float32)
    return np.ascontiguousarray(windows * scales, np.complex64)


class Templates:
    """One pilot in log-polar form, under every stretch and its mirror image. Scale and rotation are then shifts."""

    def __init__(self, pilot: Floats) -> None:
        points, radii = (grid[_SHIFTS:-_SHIFTS] for grid in _polar_grid())
        stretches, penalties = _stretches()
        polar = np.stack([sampled(pilot, points @ np.linalg.inv(s).T.astype(np.float32)) * radii for s in stretches])
        polar *= math.sqrt(PILOT.count * 0.8) / np.linalg.norm(polar, axis=(1, 2), keepdims=True)
        polar /= np.float32(np.linalg.norm(radii[radii < PILOT.reach]) * math.sqrt(_ANGLES))
        spectra = fft.rfft(polar)[..., :_HARMONICS].transpose(2, 0, 1)
        self._spectra = np.ascontiguousarray(np.concatenate([spectra.conj(), spectra], 1))
        self._shapes = np.concatenate([stretches, np.diag([-1.0, 1.0]) @ stretches])
        self._penalties = np.concatenate([penalties, penalties + 0.5])

    def match(self, spectra: NDArray[np.complex64], least: float) -> list[Proposal]:
        """The distinct peaks over `least`, of either sign: a pilot that was subtracted too far still shows the way."""
        surface = fft.irfft((self._spectra @ spectra).transpose(1, 2, 0), _ANGLES)
        surface *= 1 / (cv2.norm(surface[::8].reshape(-1, _ANGLES)) / math.sqrt(surface[::8].size) + 1e-20)
        flat = surface.reshape(len(surface), -1)
        proposals: list[Proposal] = []
        for sign, peaks, penalty in ((1, flat.argmax(1), 0), (-1, flat.argmin(1), 3)):
            heights = flat[np.arange(len(flat)), peaks]
            scores = np.sqrt(np.maximum(heights**2 - 2 * (self._penalties + penalty), 0))
            for index in (index for index in np.argsort(-scores)[:_MOST_PEAKS] if scores[index] > least):
                ring, turn = divmod(int(peaks[index]), _ANGLES)
                angle, scale = math.pi * turn / _ANGLES, math.exp((ring - _SHIFTS) * _LOG_STEP)
                cos, sin = scale * math.cos(angle), scale * math.sin(angle)
                linear = np.array([[cos, -sin], [sin, cos]]) @ self._shapes[index]
                proposals.append(Proposal(sign * float(scores[index]), linear))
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
