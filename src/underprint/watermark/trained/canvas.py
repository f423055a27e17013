"""Between a picture of any size and the square that a network sees."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from underprint.pictures import Pixels, Raster
from underprint.watermark.luma import Painter, luma, rms_at
from underprint.watermark.trained.model import Model

OVERSAMPLING = 4  # a picture is read at no less than this many times the network's side, if it has them
PIXEL_RANGE = 2.0


def view_of(raster: Raster, model: Model) -> Tensor:
    """channels x side x side in [-1, 1]: the picture laid on white and squashed."""
    side, (height, width, channels) = model.design.side, raster.colour.shape
    least_side = OVERSAMPLING * side * math.sqrt(max(height, width) / min(height, width))
    parts = [raster] if 1 in (channels, model.channels) else _each_channel(raster)
    planes = np.stack([_squashed(luma(part, least_side), side) for part in parts])
    return torch.from_numpy(planes / 127.5 - 1).expand(model.channels, -1, -1)


def painted(raster: Raster, change: Tensor, psnr: float) -> Pixels:
    """The picture's colours with a change to its view, at no less than `psnr` once they are rounded and clipped."""
    planes = change.cpu().numpy()
    if raster.colour.shape[2] == 1:
        planes = planes.mean(0, keepdims=True)
    energies = np.square(planes).mean((1, 2), dtype=np.float64)
    if not energies.all():
        return raster.colour
    # A change that is under the limit keeps its size, and each channel keeps its share.
    scale = min(1.0, rms_of(psnr) ** 2 / energies.mean())
    colours = [
        Painter(part, _no_larger(plane / math.sqrt(energy), *raster.colour.shape[:2])).at_psnr(
            10 * math.log10(PIXEL_RANGE**2 / (scale * energy))
        )
        for part, plane, energy in zip(
            [raster] if len(planes) == 1 else _each_channel(raster), planes, energies, strict=True
        )
    ]
    return colours[0] if len(colours) == 1 else np.concatenate(colours, axis=2)


def rms_of(psnr: float) -> float:
    """The root mean square change to a view that gives `psnr`."""
    return rms_at(psnr) * PIXEL_RANGE / 255


@dataclass(frozen=True)
class Canvases:
    """A batch of views, and how each would look with a change painted on its picture.

    Attributes:
        views: N x C x side x side.
        opacity: N x 1 x side x side.
        grey: N x 1 x 1 x 1; whether all of a picture's channels must change alike.
        rows, columns: N x 1 x side x side; what enlarging a change and squashing it again does along each axis.
    """

    views: Tensor
    opacity: Tensor
    grey: Tensor
    rows: Tensor
    columns: Tensor

    @classmethod
    def of(cls, rasters: Sequence[Raster], model: Model) -> Canvases:
        side = model.design.side
        planes = [
            [_opacity(raster, side), _round_trip(height, side), _round_trip(width, side)]
            for raster in rasters
            for height, width in [raster.colour.shape[:2]]
        ]
        opacity, rows, columns = torch.from_numpy(np.array(planes)).to(model.device).chunk(3, dim=1)
        views = torch.stack([view_of(raster, model) for raster in rasters]).to(model.device)
        grey = torch.tensor([raster.colour.shape[2] == 1 for raster in rasters], device=model.device)
        return cls(views, opacity, grey.view(-1, 1, 1, 1), rows, columns)

    def __getitem__(self, chosen: Tensor | slice) -> Canvases:
        return Canvases(*(part[chosen] for part in vars(self).values()))

    def seen_with(self, change: Tensor) -> Tensor:
        if change.shape[1] > 1:
            change = torch.where(self.grey, change.mean(1, keepdim=True), change)
        return torch.addcmul(self.views, self.opacity, self.rows @ change @ self.columns.mT).clamp(-1, 1)


def _each_channel(raster: Raster) -> list[Raster]:
    return [Raster(channel, raster.alpha) for channel in np.split(raster.colour, 3, axis=2)]


def _squashed(plane: Pixels, side: int) -> Pixels:
    return _resized(plane, side, side)


def _no_larger(plane: Pixels, height: int, width: int) -> Pixels:
    return _resized(plane, min(height, len(plane)), min(width, plane.shape[1]))


def _resized(plane: Pixels, height: int, width: int) -> Pixels:
    """One axis at a time, since OpenCV only averages areas when neither axis grows."""
    for size in (width, len(plane)), (width, height):
        grows = size[0] > plane.shape[1] or size[1] > len(plane)
        plane = cv2.resize(plane, size, interpolation=cv2.INTER_CUBIC if grows else cv2.INTER_AREA)
    return plane


@functools.lru_cache(maxsize=64)
def _round_trip(length: int, side: int) -> Pixels:
    return _squashed(_resized(np.eye(side, dtype=np.float32), min(length, 16 * side), side), side)


def _opacity(raster: Raster, side: int) -> Pixels:
    if raster.alpha is None:
        return np.ones((side, side), np.float32)
    return _squashed(luma(Raster(raster.alpha[..., None]), OVERSAMPLING * side), side) / 255
