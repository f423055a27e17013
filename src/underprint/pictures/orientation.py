"""Turning pixels between the way a file stores them and the way its EXIF orientation shows them."""

from __future__ import annotations

from dataclasses import replace

import cv2

from underprint.pictures.raster import Pixels, Raster

UPRIGHT = 1

# For each EXIF orientation: whether to transpose, then OpenCV's flip code.
_STEPS: dict[int, tuple[bool, int | None]] = {
    2: (False, 1),
    3: (False, -1),
    4: (False, 0),
    5: (True, None),
    6: (True, 1),
    7: (True, -1),
    8: (True, 0),
}


def inverse(orientation: int) -> int:
    """The orientation that undoes `orientation`; all but the quarter turns undo themselves."""
    return {6: 8, 8: 6}.get(orientation, orientation)


def swaps_sides(orientation: int) -> bool:
    """Whether width and height change places."""
    return orientation in (5, 6, 7, 8)


def turned_pixels(pixels: Pixels, orientation: int) -> Pixels:
    """`pixels` as a viewer shows them under `orientation`. Like a viewer, it ignores unknown values."""
    if orientation not in _STEPS:
        return pixels
    transpose, flip = _STEPS[orientation]
    result = cv2.transpose(pixels) if transpose else pixels
    if flip is not None:
        result = cv2.flip(result, flip, dst=result if transpose else None)
    return result.reshape(result.shape[:2] + pixels.shape[2:])


def turned(raster: Raster, orientation: int) -> Raster:
    """`raster`, with all that lies behind it, as a viewer shows it under `orientation`."""
    if orientation not in _STEPS:
        return raster
    size = raster.reduced_from
    return replace(
        raster,
        colour=turned_pixels(raster.colour, orientation),
        alpha=None if raster.alpha is None else turned_pixels(raster.alpha, orientation),
        native=raster.native and raster.native.turned(orientation),
        reduced_from=(size[1], size[0]) if size and swaps_sides(orientation) else size,
    )
