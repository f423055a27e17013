"""Whether a suspect shows the picture that a thumbnail shows.

The mark gives its own outline, upright. Both pictures are reduced to their shapes, with tone and contrast evened
out, and the best shift is found by correlation. Then tiles are compared, each with a little play for perspective.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from underprint.pictures import Pixels, read
from underprint.watermark.results import Geometry, MarkedPart

LEAST_SCORE = 0.62

_PLAINLY_ALIKE = 0.8  # no other way of comparing need be tried
_WHITE, _LEAST_WHITE = 248, 0.02  # a grey level, and a share of the thumbnail
_PAGES = (20, 128)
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
        outline: the marked part's corners on the recorded picture, as shares of its width and height.
    """

    score: float
    outline: tuple[tuple[float, float], ...]

    @property
    def matches(self) -> bool:
        return self.score >= LEAST_SCORE


def likeness(thumbnail: bytes, part: MarkedPart) -> Likeness:
    """Compare the part of a suspect that carries a mark with the recorded `thumbnail`."""
    recorded = grey_of(thumbnail)
    side = min(math.sqrt(recorded.size), _OVERLAP_SIDE * max(1, part.side / math.sqrt(part.brightness.size)))
    seen, surety = (_resized(plane, side / part.side) for plane in (part.brightness, part.surety))
    seen, best = _shapes(seen), Likeness(0.0, ())
    for known in (_shapes(_resized(each, side / math.sqrt(each.size))) for each in _on_backdrops(recorded)):
        # Something may cover a part of the picture, and then only what carries the mark counts.
        for weights in (np.ones_like(seen), np.sqrt(surety)):
            best = max(best, _compared(known, seen, weights), key=lambda each: each.score)
            if best.score > _PLAINLY_ALIKE:
                return best
    return best


def grey_of(thumbnail: bytes) -> Pixels:
    colour = read(thumbnail).raster.colour
    grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY) if colour.shape[2] == 3 else colour[..., 0]
    return grey.astype(np.float32)


def _on_backdrops(recorded: Pixels) -> Iterator[Pixels]:
    """A thumbnail is laid on white, so what is white in it may be see-through, and lie on a darker page."""
    yield recorded
    white = cv2.morphologyEx((recorded > _WHITE).astype(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    count, parts = cv2.connectedComponents(white, connectivity=4)
    outer = np.isin(parts, np.concatenate([parts[0], parts[-1], parts[:, 0], parts[:, -1]])) & (white > 0)
    if white.mean() > _LEAST_WHITE:
        for clear in (white, outer.astype(np.uint8)) if count > 2 else (white,):
            rimmed = cv2.GaussianBlur(cv2.dilate(clear, np.ones((3, 3), np.uint8)).astype(np.float32), (0, 0), 0.6)
            yield from (recorded + (page - recorded) * rimmed for page in _PAGES)


def _compared(known: Pixels, seen: Pixels, weights: Pixels) -> Likeness:
    height, width = seen.shape
    surroundings = np.pad(known, ((height + _PLAY,) * 2, (width + _PLAY,) * 2))
    agreement = cv2.matchTemplate(surroundings[_PLAY:-_PLAY, _PLAY:-_PLAY], seen * weights**2, cv2.TM_CCORR)
    left, top = cv2.minMaxLoc(agreement)[3]
    beneath = surroundings[top : top + height + 2 * _PLAY, left : left + width + 2 * _PLAY]
    weights = (
        weights * np.pad(np.ones_like(known), ((height,) * 2, (width,) * 2))[top : top + height, left : left + width]
    )
    corners = np.array([(-width, -height), (0, -height), (0, 0), (-width, 0)]) + np.array([left, top])
    outline = tuple((x, y) for x, y in (corners / known.shape[::-1]).tolist())
    return Likeness(_tiled_correlation(seen * weights, beneath, weights), outline)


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


def _shapes(plane: Pixels) -> Pixels:
    def blurred(values: Pixels, sigma: float) -> Pixels:
        return cv2.GaussianBlur(values, (0, 0), sigma)

    band = blurred(plane, _FINE) - blurred(plane, _COARSE)
    shapes: Pixels = band / np.sqrt(blurred(band * band, _COARSE) + _FAINT**2)
    return shapes


def _tiled_correlation(seen: Pixels, beneath: Pixels, weights: Pixels) -> float:
    """`beneath` is larger than `seen` by the play on every side; `seen` has the `weights` in it already."""
    side = max(8, round(math.sqrt(np.count_nonzero(weights)) / _TILES_ACROSS))
    product = known_energy = 0.0
    for top in range(0, seen.shape[0], side):
        for left in range(0, seen.shape[1], side):
            place = slice(top, top + side), slice(left, left + side)
            height, width = seen[place].shape
            near = beneath[top : top + height + 2 * _PLAY, left : left + width + 2 * _PLAY]
            _, best, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(near, seen[place] * weights[place], cv2.TM_CCORR))
            product += best
            known_energy += float(np.square(near[y : y + height, x : x + width] * weights[place]).sum())
    return product / math.sqrt((known_energy + _DOUBT) * (float(np.square(seen).sum()) + _DOUBT))
