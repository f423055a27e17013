"""Four-sided outlines in a photo, which may be a screen or a picture on one."""

from __future__ import annotations

from itertools import combinations

import cv2
import numpy as np

from underprint.pictures import Pixels

_LINES, _SEGMENTS = 14, 150  # in each direction
_TOLERANCE = 1.5  # pixels


def quadrilaterals(
    grey: Pixels, smallest: float, count: int, *, least_drawn: float = 0, shortest: float = 10
) -> Pixels:
    """Up to `count` x 4 x 2 corners, clockwise from the top left, with the best drawn outlines first.

    Each side is longer than `smallest`. Lines longer than `shortest` run along at least `least_drawn` of an
    average side.
    """
    found = cv2.createLineSegmentDetector().detect(grey)[0]
    segments = np.empty((0, 2, 2)) if found is None else found.reshape(-1, 2, 2)
    level, level_drawn = _lines(segments, grey.shape[1], shortest)
    upright, upright_drawn = _lines(segments[..., ::-1], grey.shape[0], shortest)
    if min(len(level), len(upright)) < 2:
        return np.empty((0, 4, 2))

    # Where level line i, y = a x + b, meets upright line j, x = c y + d.
    (a, b), (c, d) = level.T[..., None], upright.T[:, None]
    x = (c * b + d) / np.maximum(1 - a * c, 1e-3)
    y = a * x + b
    rows, columns = (np.array(list(combinations(range(len(lines)), 2))) for lines in (level, upright))
    top, bottom = rows.repeat(len(columns), 0).T
    left, right = np.tile(columns, (len(rows), 1)).T
    corners = np.dstack([x, y])[np.stack([top, top, bottom, bottom], 1), np.stack([left, right, right, left], 1)]
    sides = [(level_drawn, line, x[line, left], x[line, right]) for line in (top, bottom)]
    sides += [(upright_drawn, line, y[top, line], y[bottom, line]) for line in (left, right)]
    drawn = sum(_share_drawn(*side) for side in sides)
    possible = np.min([end - start for *_, start, end in sides], 0) > smallest
    possible &= ((corners > -smallest) & (corners < np.add(grey.shape[::-1], smallest))).all((1, 2))
    possible &= np.asarray(drawn) >= 4 * least_drawn
    best: Pixels = corners[possible][np.argsort(-np.asarray(drawn)[possible])[:count]]
    return best


def _lines(segments: Pixels, width: int, shortest: float) -> tuple[Pixels, Pixels]:
    """The best drawn lines within 45 degrees of level, from the top down.

    Returns their slopes and intercepts, and how much of each is drawn to the left of each column.
    """
    run, rise = np.abs(segments[:, 1] - segments[:, 0]).T
    kept = np.flatnonzero((run > rise) & (run > shortest))
    segments, lines = segments[kept[np.argsort(-run[kept])[:_SEGMENTS]]], []
    while len(segments):
        slope, intercept = _fit(segments[0])
        joined = np.abs(segments[..., 1] - slope * segments[..., 0] - intercept).max(1) < _TOLERANCE
        drawn = np.zeros(width)
        for start, end in np.sort(segments[joined, :, 0]).clip(0).astype(int):
            drawn[start:end] = 1
        lines.append((_fit(segments[joined].reshape(-1, 2)), drawn.cumsum()))
        segments = segments[~joined]
    longest = sorted(lines, key=lambda line: -line[1][-1])[:_LINES]
    longest.sort(key=lambda line: np.polyval(line[0], width / 2))
    return np.array([fit for fit, _ in longest]), np.array([drawn for _, drawn in longest])


def _fit(points: Pixels) -> Pixels:
    """The least-squares slope and intercept."""
    middle = points.mean(0, dtype=float)
    x, y = (points - middle).T
    slope = x @ y / (x @ x)
    return np.array([slope, middle[1] - slope * middle[0]])


def _share_drawn(drawn: Pixels, line: Pixels, start: Pixels, end: Pixels) -> Pixels:
    before, after = (drawn[line, place.clip(0, drawn.shape[1] - 1).astype(int)] for place in (start, end))
    share: Pixels = (after - before) / np.maximum(end - start, 1)
    return share
