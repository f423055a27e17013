"""Photos that printer drivers and layout programs have cut into several images."""

from __future__ import annotations

import math
from collections.abc import Iterator

import cv2
import numpy as np
from pikepdf import Rectangle

from underprint.documents.pdf.layout import Drawing

_TOUCHING = 0.75  # points; writers round positions, and overlap slices to hide the seams
_GRID_SIDE = 2048
_STRIP_ELONGATION = 3


def mosaics(drawings: list[Drawing]) -> list[list[Drawing]]:
    """The groups of two or more images that touch. They are painted on a grid, so that time grows with their number."""
    drawings = list({(each.image.objgen, each.matrix.shorthand): each for each in drawings}.values())
    boxes = np.array([(box.llx, box.lly, box.urx, box.ury) for box in (each.bounds for each in drawings)])
    if len(drawings) < 2 or not np.isfinite(boxes).all():
        return []
    boxes += np.array([-1, -1, 1, 1]) * _TOUCHING / 2
    boxes -= np.tile(boxes[:, :2].min(0), 2)
    cells = (boxes * min(2 / _TOUCHING, _GRID_SIDE / boxes.max())).astype(int)
    corners = np.zeros(cells[:, [3, 2]].max(0) + 2, np.int32)
    left, bottom, right, top = (cells + np.array([0, 0, 1, 1])).T
    for rows, columns, sign in ((bottom, left, 1), (bottom, right, -1), (top, left, -1), (top, right, 1)):
        np.add.at(corners, (rows, columns), sign)
    _, labels = cv2.connectedComponents((corners.cumsum(0).cumsum(1) > 0).astype(np.uint8), connectivity=4)
    groups: dict[int, list[Drawing]] = {}
    for drawing, label in zip(drawings, labels[bottom, left].tolist(), strict=True):
        groups.setdefault(label, []).append(drawing)
    return [group for group in groups.values() if len(group) > 1]


def bounds_of(drawings: list[Drawing]) -> Rectangle:
    boxes = [drawing.bounds for drawing in drawings]
    low, high = ([(box.llx, box.lly) for box in boxes], [(box.urx, box.ury) for box in boxes])
    return Rectangle(*np.min(low, 0).tolist(), *np.max(high, 0).tolist())


def stacks(drawings: list[Drawing]) -> Iterator[list[Drawing]]:
    """The drawings, with strips that continue each other's rows put together, from the top down."""
    stack: list[Drawing] = []
    for drawing in drawings:
        if stack and _continues(stack[-1], drawing):
            stack.append(drawing)
        elif stack and _continues(drawing, stack[0]):
            stack.insert(0, drawing)
        else:
            if stack:
                yield stack
            stack = [drawing]
    if stack:
        yield stack


def _continues(upper: Drawing, lower: Drawing) -> bool:
    (upper_height, width), (lower_height, lower_width) = upper.size, lower.size
    are_strips = width == lower_width >= _STRIP_ELONGATION * max(upper_height, lower_height)
    seams = (math.dist(upper.matrix.transform((x, 0)), lower.matrix.transform((x, 1))) for x in (0, 1))
    return are_strips and max(seams) <= _TOUCHING and upper.image.objgen != lower.image.objgen
