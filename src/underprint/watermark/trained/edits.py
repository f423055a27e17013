"""Differentiable edits, which marking looks through so that the mark outlasts them.

Pictures are N x C x side x side. Each edit ends at that size again, as a suspect does when it is squashed.
"""

from __future__ import annotations

import functools
import math
import random
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

# Multiples of these fill a cube more evenly than random points, which matters when there are only a dozen steps.
_STRIDES = (0.8191725, 0.6710436, 0.5497005, 0.4142136, 0.7320508)


@dataclass(frozen=True)
class Edits:
    """The range of each edit; the defaults are the paper's."""

    degrees: float = 30
    least_crop: float = 0.2  # of the area
    least_resize: float = 0.2  # of the area
    widest_blur: int = 17

    def one_of(self, pictures: Tensor, draw: random.Random) -> Tensor:
        """The paper's augmentation: no edit, or one of the four, the same for the whole batch."""
        kind = draw.randrange(5)
        if kind == 1:
            return rotated(pictures, draw.uniform(-self.degrees, self.degrees))
        if kind == 2:
            return cropped(pictures, draw.uniform(self.least_crop, 1), draw.random(), draw.random())
        if kind == 3:
            return resized(pictures, draw.uniform(self.least_resize, 1))
        if kind == 4:
            return blurred(pictures, sigma_of(draw.randrange(1, self.widest_blur + 1, 2)))
        return pictures

    def mixture(self, pictures: Tensor, index: int, mildness: float = 2) -> Tensor:
        """A blur, a turn and a crop at once. Any run of indices covers their ranges evenly.

        A `mildness` above 1 makes small turns and crops commoner than large ones.
        """
        blur, turn, crop, across, down = (2 * ((0.5 + index * stride) % 1) - 1 for stride in _STRIDES)
        softened = blurred(pictures, ((blur + 1) / 2) ** 2 * sigma_of(self.widest_blur))
        degrees = math.copysign(math.pow(abs(turn), mildness), turn) * self.degrees
        zoom = math.sqrt(1 - math.pow((crop + 1) / 2, mildness) * (1 - self.least_crop))
        return _warped(softened, degrees, zoom, (1 - zoom) * across, (1 - zoom) * down)


def sigma_of(kernel: int) -> float:
    """The deviation that OpenCV and torchvision give a Gaussian kernel of this width; one pixel is no blur."""
    return 0.15 * kernel + 0.35 if kernel > 1 else 0.0


def blurred(pictures: Tensor, sigma: float, *, shrink: int = 1) -> Tensor:
    """A Gaussian blur, and then the mean of each `shrink` x `shrink` block."""
    if sigma < 0.2 and shrink == 1:
        return pictures
    matrix = _blur_matrix(pictures.shape[-1], sigma, shrink).to(pictures)
    return matrix @ pictures @ matrix.T


def rotated(pictures: Tensor, degrees: float) -> Tensor:
    return _warped(pictures, degrees, 1, 0, 0)


def cropped(pictures: Tensor, area: float, across: float, down: float) -> Tensor:
    """A square window of this share of the area; `across` and `down` place it, from 0 to 1."""
    side = pictures.shape[-1]
    kept = _side_for(area, side)
    top, left = round(down * (side - kept)), round(across * (side - kept))
    return _scaled(pictures[..., top : top + kept, left : left + kept], side)


def resized(pictures: Tensor, area: float) -> Tensor:
    side = pictures.shape[-1]
    return _scaled(_scaled(pictures, _side_for(area, side)), side)


def _side_for(area: float, side: int) -> int:
    return max(1, round(side * math.sqrt(area)))


def _scaled(pictures: Tensor, side: int) -> Tensor:
    return functional.interpolate(pictures, (side, side), mode="bilinear", antialias=side < pictures.shape[-1])


def _warped(pictures: Tensor, degrees: float, zoom: float, across: float, down: float) -> Tensor:
    cosine, sine = zoom * math.cos(math.radians(degrees)), zoom * math.sin(math.radians(degrees))
    affine = pictures.new_tensor([[[cosine, -sine, across], [sine, cosine, down]]])
    # Folding the batch into the channels lets every picture share one grid.
    stack = pictures.reshape(1, -1, *pictures.shape[2:])
    grid = functional.affine_grid(affine, list(stack.shape), align_corners=False)
    return functional.grid_sample(stack, grid, align_corners=False).reshape(pictures.shape)


@functools.lru_cache(maxsize=16)
def _blur_matrix(side: int, sigma: float, shrink: int) -> Tensor:
    """A matrix product is several times faster on a CPU than a wide one-channel convolution."""
    with torch.inference_mode(False):  # a cached tensor must be usable where gradients are taken
        places = torch.arange(side, dtype=torch.float32)
        spread = ((places[:, None] - places) / sigma).square()
        # Far weights become exact zeros: subnormal ones would slow every product down.
        weights = torch.exp(-0.5 * spread) * (spread <= 25)
        return (weights / weights.sum(1, keepdim=True)).view(-1, shrink, side).mean(1)
