"""Finding a container in a photo by its keyed pilot pattern.

Places are proposed first by outlines in the photo and then, failing those, by matching the pilot's middle everywhere
under a grid of affine maps. Each is scored against a bank of slightly different pilots, and the best are refined.
A place is a homography to the photo, where a pixel's centre is at whole numbers.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator
from functools import partial
from itertools import product
from operator import itemgetter
from typing import SupportsFloat

import cv2
import numpy as np
from scipy import fft

from underprint.hiding.contents import Floats
from underprint.pictures import Pixels
from underprint.pictures.operations import Size, resized, size_of
from underprint.quadrilaterals import quadrilaterals

_PHOTO_SIDE = 800
_SMALLEST_SHARE, _SMALLEST_PIXELS = 0.24, 90  # of the photo's side, for the container's
_COARSE = 2  # the pilot is smooth enough to be sought at half size
_OUTLINES, _INSETS = 120, (0, 0.02, 0.04, 0.06, 0.08, 0.1)  # an outline may be the bezel's
_MATCHES, _SCALE_STEP, _MAX_STRETCH = 24, 1.14, 2.9
_LEANS, _MAX_SHEAR = (-20, -12, -4, 4, 12, 20), 24  # degrees, of each of the container's axes
# What an affine match leaves open, for each axis: scale, lean, and the change of depth from the middle to an edge.
_NUDGES = ((0.95, 1, 1.05), (-0.06, 0, 0.06), (-0.2, -0.1, 0, 0.1, 0.2))
_MIN_CORRELATION, _CANDIDATES = 0.1, 3
_SMOOTHINGS, _ECC_STEPS = (7, 5, 3), 12
_OVERSAMPLING = 3


def views(photo: Pixels, pilot: Floats) -> Iterator[Pixels]:
    """The likeliest places in `photo`, each straightened to the size of `pilot`."""
    shrink = min(1, _PHOTO_SIDE / max(size_of(photo)))
    photo = resized(photo, (max(1, round(photo.shape[0] * shrink)), max(1, round(photo.shape[1] * shrink))))
    if min(size_of(photo)) < _SMALLEST_PIXELS or max(size_of(photo)) <= len(pilot):
        return
    colours = pilot.reshape(-1, 3)
    axis = np.linalg.eigh(colours.T @ colours)[1][:, -1]
    plane, pattern, side = photo @ axis, pilot @ axis, len(pilot) // _COARSE
    small = _texture(resized(pattern, (side, side))[..., 0], _COARSE)
    for propose in (partial(_by_outline, cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)), _by_matching):
        for correlation, place in heapq.nlargest(_CANDIDATES, propose(plane, small), key=itemgetter(0)):
            rough = place @ _scaling(size_of(pattern), size_of(small))
            if correlation > _MIN_CORRELATION and (refined := _refined(plane, pattern, rough)) is not None:
                yield _straightened(photo, refined, size_of(pilot))
                yield _straightened(photo, rough, size_of(pilot))


def _by_outline(grey: Pixels, plane: Floats, small: Floats) -> Iterator[tuple[float, Pixels]]:
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32) * len(small) - 0.5
    found = quadrilaterals(grey, _SMALLEST_PIXELS, _OUTLINES).astype(np.float32)
    bank = [
        [[1 - left - right, 0, left - right], [0, 1 - top - bottom, top - bottom], [0, 0, 1]]
        for left, right, top, bottom in product(_INSETS, repeat=4)
    ]
    places = [cv2.getPerspectiveTransform(square, corners) for corners in found]
    return _best_in_bank(plane, small, places, np.array(bank), margin=1, shifts=(0,))


def _by_matching(plane: Floats, small: Floats) -> Iterator[tuple[float, Pixels]]:
    places = [place for _, place in heapq.nlargest(_MATCHES, _matches(plane, small), key=itemgetter(0))]
    bank = [[[x[0], x[1], 0], [y[1], y[0], 0], [x[2], y[2], 1]] for x, y in product(product(*_NUDGES), repeat=2)]
    return _best_in_bank(plane, small, places, np.array(bank), margin=8, shifts=(-1, 0, 1))


def _best_in_bank(
    plane: Floats, small: Floats, places: list[Pixels], bank: Pixels, margin: int, shifts: tuple[int, ...]
) -> Iterator[tuple[float, Pixels]]:
    """For each place, its best correlation with the pilot under `bank`'s maps of -1..1, and the place so corrected."""
    if not places:
        return
    side, inner = len(small), len(small) - 2 * margin
    from_unit = _shift((side - 1) / 2, (side - 1) / 2) @ np.diag([side / 2, side / 2, 1])
    maps = _shift(-margin, -margin) @ from_unit @ bank @ np.linalg.inv(from_unit)
    templates = np.stack([cv2.warpPerspective(small, each, (inner, inner)).ravel() for each in maps])
    corners = [(margin + across, margin + down) for across, down in product(shifts, repeat=2)]
    textures = [_texture(_straightened(plane, place, (side, side))[..., 0], _COARSE) for place in places]
    parts = np.stack([seen[y : y + inner, x : x + inner].ravel() for seen in textures for x, y in corners])
    scores = _unit_rows(parts) @ _unit_rows(templates).T
    for place, table in zip(places, np.split(scores, len(places)), strict=True):
        corner, best = np.unravel_index(table.argmax(), table.shape)
        yield float(table[corner, best]), place @ _shift(*corners[corner]) @ maps[best]


def _unit_rows(rows: Pixels) -> Pixels:
    unit: Pixels = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6)
    return unit


def _texture(plane: Floats, scale: float) -> Floats:
    """The pilot's band, with its local contrast evened out so that a cover's own colours do not swamp it."""
    band = plane - cv2.GaussianBlur(plane, (0, 0), 2.4 / scale)
    texture: Floats = band / np.sqrt(cv2.GaussianBlur(band * band, (0, 0), 4 / scale) + 0.5)
    return texture


def _matches(plane: Floats, small: Floats) -> Iterator[tuple[float, Pixels]]:
    """For each size that the container may have, the best score and its map from the `small` pilot to `plane`."""
    side = len(small)
    maps = [_leaning(x, y, side) for x, y in product(_LEANS, _LEANS) if abs(x - y) <= _MAX_SHEAR]
    templates = np.stack([cv2.warpAffine(small, lean[:2], (side // 2, side // 2)) for lean in maps])
    templates = _unit_rows(templates.reshape(len(maps), -1)).reshape(templates.shape)
    spectra: dict[Size, Pixels] = {}
    for height, width in product(*map(_lengths, plane.shape)):
        if not 1 / _MAX_STRETCH < height / width < _MAX_STRETCH:
            continue
        size = (round(plane.shape[0] * side / height), round(plane.shape[1] * side / width))
        texture = _texture(resized(plane, size)[..., 0], _COARSE)
        padded = (32 * math.ceil(size[0] / 32), 32 * math.ceil(size[1] / 32))
        if padded not in spectra:
            spectra = {shape: kept for shape, kept in spectra.items() if shape[0] == padded[0]}
            spectra[padded] = fft.rfft2(templates, padded).conj()
        scores = fft.irfft2(fft.rfft2(texture, padded) * spectra[padded], padded, overwrite_x=True)
        lean, top, left = np.unravel_index(scores.argmax(), scores.shape)
        yield float(scores[lean, top, left]), _scaling(size, size_of(plane)) @ _shift(left, top) @ maps[lean]


def _lengths(photo_length: int) -> list[float]:
    smallest = max(_SMALLEST_PIXELS, _SMALLEST_SHARE * photo_length)
    count = math.floor(math.log(photo_length / smallest, _SCALE_STEP)) + 1
    return [photo_length / _SCALE_STEP**step for step in range(count)]


def _leaning(across: float, down: float, side: int) -> Pixels:
    """The map from a pattern of `side` to a template of its middle half, with its axes turned by these degrees."""
    across, down = math.radians(across), math.radians(down)
    linear = np.array([[1, -math.tan(down)], [math.tan(across), 1]])
    offset = (side / 2 - 1) / 2 - linear @ np.full(2, (side - 1) / 2)
    return np.vstack([np.column_stack([linear, offset]), [0, 0, 1]])


def _shift(across: SupportsFloat, down: SupportsFloat) -> Pixels:
    return np.array([[1, 0, across], [0, 1, down], [0, 0, 1]], float)


def _scaling(source: Size, target: Size) -> Pixels:
    down, across = np.divide(target, source)
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def _straightened(photo: Pixels, homography: Pixels, size: Size) -> Pixels:
    fine = (size[0] * _OVERSAMPLING, size[1] * _OVERSAMPLING)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    to_photo = homography @ _scaling(fine, size)
    return resized(cv2.warpPerspective(photo, to_photo, fine[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE), size)


def _refined(plane: Floats, pattern: Floats, homography: Pixels) -> Pixels | None:
    """`homography`, moved to where the pilot correlates best; None if it leads nowhere."""
    wanted, criteria = _texture(pattern, 1), (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, _ECC_STEPS, 1e-4)
    everywhere = np.ones(pattern.shape, np.uint8)
    for smoothing in _SMOOTHINGS:
        seen = _texture(_straightened(plane, homography, size_of(pattern))[..., 0], 1)
        try:
            # The clean pattern is the one warped, since its gradient is free of noise.
            _, step = cv2.findTransformECC(
                seen, wanted, np.eye(3, dtype=np.float32), cv2.MOTION_HOMOGRAPHY, criteria, everywhere, smoothing
            )
            homography = homography @ np.linalg.inv(step)
        except (cv2.error, np.linalg.LinAlgError):
            return None
    return homography
