"""The rectangle of a patch that holds a pilot or a mark, from what each pixel adds to its score."""

from __future__ import annotations

import math

import cv2
import numpy as np

from underprint.watermark.instant.format.bands import Floats
from underprint.watermark.instant.frames import Box, Matrix

CELL = 8  # working pixels; a rectangle's sides lie on this grid

_PASSES = 3
_SPOT = 7  # cells on each side of the likeliest spot, from which a rectangle is grown
_EDGE_LEVELS = 10.0  # a step of this many grey levels is a clear edge
_EDGE_WORTH = 8.0  # nats for a side that lies on a clear edge all along
_MOST_ODDS = 100.0  # twice the nats of a whole mark; near a picture's edge its surroundings spoil the anchor
_BORDER = 0.65  # how clear an edge the patch's own border counts as
_CELL_COST = 0.05  # nats for each cell that a side moves over nothing, so that the nearest edge wins


def box_count(size: tuple[int, int]) -> int:
    """A bound on the number of rectangles that a patch of this size has."""
    return math.prod(math.comb(-(-n // CELL) + 1, 2) for n in size)


def strongest_box(agreement: Floats, around: Matrix | None = None) -> tuple[Box, float]:
    """The rectangle whose sum stands out most from its noise, and how many times the whole patch's score that is.

    It holds the point `around`, if one is given.
    """
    signal, noise = _cells(agreement), _cells(agreement * agreement)
    floor = 0.01 * noise.sum() + 1e-30
    held = None if around is None else np.clip(around[::-1] // CELL, 0, np.subtract(signal.shape, 1)).astype(int)
    best_spans: list[slice] = [slice(0, n) for n in signal.shape]
    best = -math.inf
    # Rows and columns are chosen in turn, from the whole patch and from its likeliest spot.
    spot = np.unravel_index(cv2.blur(signal, (11, 11)).argmax(), signal.shape) if held is None else held
    near_spot: list[slice] = [slice(max(0, at - _SPOT), at + _SPOT + 1) for at in spot]
    for spans in (list(best_spans), near_spot):
        for axis in (0, 1) * _PASSES:
            sums, squares = (_span_sums(plane, axis, spans[1 - axis]) for plane in (signal, noise))
            scores = sums / np.sqrt(np.maximum(squares, 0) + floor)
            allowed = np.tri(len(scores), k=-1, dtype=bool).T
            if held is not None:
                allowed[held[axis] + 1 :] = allowed[:, : held[axis] + 1] = False
            start, stop = divmod(int(np.where(allowed, scores, -np.inf).argmax()), len(scores))
            spans[axis] = slice(start, stop)
        if scores[start, stop] > best:
            best_spans, best = spans, float(scores[start, stop])
    whole = abs(signal.sum()) / math.sqrt(noise.sum() + floor)
    return _box(best_spans, agreement), best / (whole + 1e-9)


def picture_box(agreement: Floats, plane: Floats, score: float, most_area: float) -> Box:
    """The marked picture's rectangle. Sky holds no mark, so each side moves out over such parts, to a straight edge."""
    (top, left, bottom, right), _ = strongest_box(agreement)
    spans = [slice(top // CELL, -(-bottom // CELL)), slice(left // CELL, -(-right // CELL))]
    signal, weight, inside = _cells(agreement), _cells(np.abs(agreement)), (spans[0], spans[1])
    # A cell speaks for the mark if it agrees more than half as well as the rectangle does.
    total = float(signal[inside].sum()) + 1e-30
    odds = (signal - weight * total / (2 * weight[inside].sum() + 1e-30)) * min(score**2, _MOST_ODDS) / total
    edges = _edges(plane), _edges(plane.T)
    for axis in (0, 1) * 2:
        across = spans[1 - axis]
        worth = _EDGE_WORTH * edges[axis][:, across].mean(1) ** 2
        lengths = np.arange(len(worth)) - np.arange(len(worth))[:, None]
        scores = _span_sums(odds, axis, across) + worth + worth[:, None] - _CELL_COST * lengths
        fits = (lengths > 0) & ((lengths - 2) * (across.stop - across.start - 2) * CELL**2 <= most_area)
        spans[axis] = slice(*divmod(int(np.where(fits, scores, -np.inf).argmax()), len(scores)))
    top, left, bottom, right = _box(spans, agreement)
    rows, columns = plane[:, left:right], plane[top:bottom].T
    snapped = Box(_snapped(rows, top), _snapped(columns, left), _snapped(rows, bottom), _snapped(columns, right))
    return snapped if snapped.bottom > snapped.top and snapped.right > snapped.left else Box(top, left, bottom, right)


def _snapped(plane: Floats, row: int) -> int:
    """The row of the clear edge that lies within a cell of `row`, if there is one."""
    if not 0 < row < len(plane):
        return row
    start = max(0, row - CELL)
    steps = np.minimum(np.abs(np.diff(plane[start : row + CELL], axis=0)) / (3 * _EDGE_LEVELS), 1).mean(1)
    return start + 1 + int(steps.argmax()) if steps.max() > 2 * np.median(steps) else row


def _cells(plane: Floats) -> Floats:
    below, right = (-n % CELL for n in plane.shape)
    padded = cv2.copyMakeBorder(plane, 0, below, 0, right, cv2.BORDER_CONSTANT)
    return np.asarray(cv2.resize(padded, None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA), np.float32)


def _span_sums(cells: Matrix, axis: int, across: slice) -> Matrix:
    """The sum from each start to each stop along `axis`, over the cells `across`."""
    sums = np.concatenate([[0], np.cumsum((cells[across].T if axis else cells[:, across]).sum(1), dtype=float)])
    return np.asarray(sums - sums[:, None])


def _edges(plane: Floats) -> Floats:
    """For each line between rows of cells and each column of them, how clear an edge runs near it, from 0 to 1."""
    steps = np.minimum(cv2.absdiff(plane[2:], plane[:-2]) / _EDGE_LEVELS, 1) if len(plane) > 2 else plane * 0
    rows, columns = (-(-n // CELL) for n in plane.shape)
    along = cv2.resize(steps, (columns, len(steps)), interpolation=cv2.INTER_AREA)
    # Texture has steps everywhere; an edge has them in one row, and few in the rows to one side.
    padded = np.pad(along, ((4, 4), (0, 0)), "edge")
    lines = np.zeros(((rows + 1) * CELL, columns), np.float32)
    lines[CELL // 2 + 1 :][: len(along)] = along - np.minimum(padded[:-8], padded[8:])
    edges = lines.reshape(rows + 1, CELL, columns).max(1)
    edges[[0, -1]] = _BORDER
    return np.asarray(edges)


def _box(spans: list[slice], plane: Floats) -> Box:
    rows, columns = spans
    return Box(
        rows.start * CELL,
        columns.start * CELL,
        min(rows.stop * CELL, len(plane)),
        min(columns.stop * CELL, plane.shape[1]),
    )
