"""What lies under full transparency. No viewer shows it and no mark reaches it, so it must not leave in a copy."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from underprint.pictures.inks import Inks
from underprint.pictures.palette import Palette
from underprint.pictures.raster import Pixels, Raster, quantised, white_level

_BORDER = 8


def without_hidden_pixels(raster: Raster) -> Raster:
    """`raster` with nothing of its own where its alpha is 0. It looks the same on any background.

    This is done only once, so what is put there afterwards, such as a part of a secret, stays.
    """
    if raster.alpha is None or raster.hides_nothing or raster.alpha.all():
        return raster
    return replace(_showing_only(raster, raster.alpha > 0), hides_nothing=True)


def unpremultiplied(colour: Pixels, alpha: Pixels) -> Pixels:
    return quantised(colour / np.maximum(opacity(alpha), 1e-6), colour.dtype)


def opacity(alpha: Pixels) -> Pixels:
    """H x W x 1, in 0..1."""
    share: Pixels = alpha[..., None] / np.float32(white_level(alpha.dtype))
    return share


def _showing_only(raster: Raster, visible: Pixels) -> Raster:
    if isinstance(raster.native, Palette):
        native = raster.native.showing_only(visible)
        return replace(raster, colour=native.entries[:, :3][native.indices], native=native)
    if isinstance(raster.native, Inks):
        return Inks(_continued(raster.native.amounts, visible)).raster(raster.alpha)
    return replace(raster, colour=_continued(raster.colour, visible))


def _continued(pixels: Pixels, visible: Pixels) -> Pixels:
    """Hidden pixels become the mean of the visible ones near them, or else black.

    Lossy codecs and careless resizing mix hidden pixels into an edge, where plain black would show as a fringe.
    """
    result: Pixels = pixels * visible[..., None]
    window = (2 * _BORDER + 1,) * 2
    counts = cv2.boxFilter(visible.view(np.uint8), cv2.CV_16U, window, normalize=False)
    border = np.nonzero((counts > 0) & ~visible)
    for channel in np.moveaxis(result, 2, 0):
        sums = cv2.boxFilter(np.ascontiguousarray(channel), cv2.CV_32F, window, normalize=False)
        channel[border] = quantised(sums[border] / counts[border], pixels.dtype)
    return result
