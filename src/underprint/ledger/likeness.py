"""Whether a suspect shows the picture that a thumbnail shows.

The mark gives the turn, scale and mirror. Both pictures are reduced to their shapes, with tone and contrast evened
out, and the best shift is found by correlation. Then tiles are compared, each with a little play for perspective.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from underprint.ledger.thumbnails import shrunk
from underprint.pictures import Pixels, Raster, read
from underprint.watermark.results import Geometry

LEAST_SCORE = 0.55

_SUSPECT_SIDE = 1024
_OVERLAP_SIDE = 128  # the part that both pictures show is compared at about this size
_TILES_ACROSS = 4
_PLAY = 4
_FINE, _COARSE = 1.2, 3.6  # the band of shapes; the mark itself is mostly finer
_DOUBT = 600  # pixels of shapes that are taken not to agree, since any two pictures share an edge or a corner
_FAINT = 1.5  # grey levels below which contrast is not raised


@dataclass(frozen=True)
class Likeness:
    """How well a suspect matches a recorded picture.

    Attributes:
        score: the correlation of their shapes where they overlap; near 1 if alike, and about 0.25 by chance.
        outline: the suspect's corners on the recorded picture, as shares of its width and height.
    """

    score: float
    outline: tuple[tuple[float, float], ...]

    @property
    def matches(self) -> bool:
        return self.score >= LEAST_SCORE


def likeness(thumbnail: bytes, suspect: Raster, geometry: Geometry) -> Likeness:
    """Compare `suspect`, in which the mark lies as `geometry` says, with the recorded `thumbnail`."""
    recorded = _grey(read(thumbnail).raster.colour)
    zoom = min(1, _OVERLAP_SIDE * max(1, geometry.scale) / math.sqrt(recorded.size))
    recorded = _resized(recorded, zoom)
    shown = _grey(shrunk(suspect, _SUSPECT_SIDE))
    shown = _resized(shown, math.sqrt(recorded.size / shown.size) / geometry.scale)
    restored, corners = undone(shown, geometry, outside=None)
    inside, _ = undone(np.ones_like(shown), geometry, outside=0)
    known, seen = _shapes(recorded, np.ones_like(recorded)), _shapes(restored, inside)

    height, width = seen.shape
    surroundings = np.pad(known, ((height + _PLAY,) * 2, (width + _PLAY,) * 2))
    agreement = cv2.matchTemplate(surroundings[_PLAY:-_PLAY, _PLAY:-_PLAY], seen, cv2.TM_CCORR)
    left, top = cv2.minMaxLoc(agreement)[3]
    beneath = surroundings[top : top + height + 2 * _PLAY, left : left + width + 2 * _PLAY]
    covered = np.pad(np.ones_like(known), ((height,) * 2, (width,) * 2))[top : top + height, left : left + width]

    outline = (corners + np.array([left - width, top - height])) / recorded.shape[::-1]
    score = _tiled_correlation(seen * covered, beneath, covered * inside)
    return Likeness(score, tuple((x, y) for x, y in outline.tolist()))


def _grey(colour: Pixels) -> Pixels:
    grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY) if colour.shape[2] == 3 else colour[..., 0]
    return grey.astype(np.float32)


def _resized(plane: Pixels, zoom: float) -> Pixels:
    size = max(1, round(plane.shape[1] * zoom)), max(1, round(plane.shape[0] * zoom))
    return cv2.resize(plane, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)


def undone(suspect: Pixels, geometry: Geometry, outside: int | None = 255) -> tuple[Pixels, Pixels]:
    """The suspect turned, stretched and mirrored back, and its corners. With no `outside` level, its edges go on."""
    cos, sin = math.cos(math.radians(geometry.rotation)), math.sin(math.radians(geometry.rotation))
    stretch = math.sqrt(geometry.aspect)
    edit = np.array([[cos, sin], [-sin, cos]]) @ np.diag([-stretch if geometry.mirrored else stretch, 1 / stretch])
    undo = np.linalg.inv(edit)
    height, width = suspect.shape[:2]
    corners = np.array([(0, 0), (width, 0), (width, height), (0, height)]) @ undo.T
    origin = corners.min(0)
    size = np.maximum(1, np.rint(corners.max(0) - origin)).astype(int).tolist()
    warp = np.column_stack([undo, undo @ (0.5, 0.5) - 0.5 - origin])
    border = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
    restored = cv2.warpAffine(suspect, warp, size, borderMode=border, borderValue=(outside or 0,) * 3)
    return restored.reshape(*restored.shape[:2], *suspect.shape[2:]), corners - origin


def _shapes(plane: Pixels, inside: Pixels) -> Pixels:
    def blurred(values: Pixels, sigma: float) -> Pixels:
        return cv2.GaussianBlur(values, (0, 0), sigma)

    band = blurred(plane, _FINE) - blurred(plane, _COARSE)
    shapes: Pixels = inside * band / np.sqrt(blurred(band * band, _COARSE) + _FAINT**2)
    return shapes


def _tiled_correlation(seen: Pixels, beneath: Pixels, overlap: Pixels) -> float:
    """`beneath` is larger than `seen` by the play on every side."""
    side = max(8, round(math.sqrt(overlap.sum()) / _TILES_ACROSS))
    product = known_energy = 0.0
    for top in range(0, seen.shape[0], side):
        for left in range(0, seen.shape[1], side):
            place = slice(top, top + side), slice(left, left + side)
            height, width = seen[place].shape
            near = beneath[top : top + height + 2 * _PLAY, left : left + width + 2 * _PLAY]
            _, best, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(near, seen[place], cv2.TM_CCORR))
            product += best
            known_energy += float(np.square(near[y : y + height, x : x + width] * overlap[place]).sum())
    return product / math.sqrt((known_energy + _DOUBT) * (float(np.square(seen).sum()) + _DOUBT))
