"""Carrying a plane along with what a video shows."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from underprint.backend import Size
from underprint.pictures import Pixels

_CELL = 4  # pixels to one sample of the maps that say how well a motion fits
_LEAST_SIDE = 32  # below it there is no room for the flow's patches, and nothing is taken to move
_NOISE = 1.0  # grey levels by which a still scene differs from frame to frame
_MISMATCH = 5.5  # grey levels of difference at which a carried plane counts by half
_STRAIN = 0.12  # the same for stretching, which spoils a mark although the picture matches


def shrunk(plane: Pixels, size: Size) -> Pixels:
    """`plane` at another size. OpenCV halves far faster than it averages over any other ratio."""
    if plane.shape == size:
        return plane
    while min(plane.shape[0] / size[0], plane.shape[1] / size[1]) >= 2 and not (plane.shape[0] | plane.shape[1]) & 1:
        plane = cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(plane, size[::-1], interpolation=cv2.INTER_AREA if len(plane) > size[0] else cv2.INTER_CUBIC)


class Motion:
    """How each later frame lies on the 8-bit frame `start`."""

    def __init__(self, start: Pixels) -> None:
        self._start, (height, width) = start, start.shape
        self._grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
        self._flow: Any = None  # the last one, from which the next is sought
        self._finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)

    def carried(self, plane: Pixels, frame: Pixels) -> tuple[Pixels, Pixels]:
        """`plane`, which lay on the start, moved onto `frame`; and how well each part fits there, from 0 to 1."""
        difference = self._difference(self._start, frame)
        misfit = (difference / _MISMATCH) ** 2
        if difference.max() > _NOISE and min(frame.shape) >= _LEAST_SIDE:
            self._flow = flow = self._finder.calc(frame, self._start, self._flow)
            moved = cv2.remap(self._start, self._grid + flow, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
            gain = difference - self._difference(moved, frame)
            # Flow is arbitrary over flat colour. Following it there would make the mark crawl.
            moves = np.minimum(2 * cv2.blur(np.clip(gain / (0.2 * difference + 0.3 * _NOISE) - 0.3, 0, 1), (3, 3)), 1)
            shifts = cv2.resize(flow, moves.shape[::-1], interpolation=cv2.INTER_LINEAR) * moves[..., None]
            plane = cv2.remap(plane, self._grid + self._enlarged(shifts), None, cv2.INTER_CUBIC)
            across, down = (cv2.Sobel(shifts, -1, x, 1 - x, scale=1 / (8 * _CELL * _STRAIN)) for x in (1, 0))
            strain = cv2.blur(cv2.transform(across * across + down * down, np.ones((1, 2))), (5, 5))
            misfit = ((difference - gain * moves) / _MISMATCH) ** 2 + strain
        return plane, self._enlarged(np.minimum(1.01 / (1 + misfit * misfit), 1))

    def _difference(self, first: Pixels, second: Pixels) -> Pixels:
        cells = max(1, first.shape[0] // _CELL), max(1, first.shape[1] // _CELL)
        whole = cv2.absdiff(first, second)[: cells[0] * _CELL, : cells[1] * _CELL].astype(np.float32)
        return cv2.blur(cv2.resize(whole, cells[::-1], interpolation=cv2.INTER_AREA), (3, 3))

    def _enlarged(self, cells: Pixels) -> Pixels:
        return cv2.resize(cells, self._start.shape[::-1], interpolation=cv2.INTER_LINEAR)
