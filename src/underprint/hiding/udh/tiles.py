"""Running a convolutional graph over a picture of any size, in bounded memory and without seams."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise, product

import numpy as np

from underprint.hiding.contents import Floats
from underprint.pictures import Pixels
from underprint.pictures.operations import Size


def tiled(run: Callable[..., list[Floats]], inputs: Sequence[Pixels], grid: Size, halo: int, tile: int) -> list[Floats]:
    """What `run(*inputs)` gives, if it looks no more than `halo` cells away.

    Every input and output is C x H x W, and covers `grid` with a whole number of samples per cell.
    """
    if max(grid) <= tile + 2 * halo:
        return run(*inputs)
    outputs: list[Floats] = []
    for rows, columns in product(*(pairwise([*range(0, length, tile), length]) for length in grid)):
        (top, bottom), (left, right) = rows, columns
        up, down = max(0, top - halo), min(grid[0], bottom + halo)
        before, after = max(0, left - halo), min(grid[1], right + halo)
        parts = run(*(_cells(values, values.shape[1] // grid[0], up, down, before, after) for values in inputs))
        for index, part in enumerate(parts):
            scale = part.shape[1] // (down - up)
            if index == len(outputs):
                outputs.append(np.empty((len(part), grid[0] * scale, grid[1] * scale), np.float32))
            inner = _cells(part, scale, top - up, bottom - up, left - before, right - before)
            _cells(outputs[index], scale, top, bottom, left, right)[:] = inner
    return outputs


def _cells(values: Pixels, scale: int, top: int, bottom: int, left: int, right: int) -> Pixels:
    return values[:, top * scale : bottom * scale, left * scale : right * scale]
