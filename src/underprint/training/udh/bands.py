"""Fixed, invertible transforms between pictures and frequency bands. Pictures are N x 3 x H x W, from 0 to 255."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

# Luma, red against blue, green against magenta: orthonormal, and close to the principal axes of photos.
OPPONENT_COLOURS = functional.normalize(torch.tensor([[1.0, 1, 1], [1, 0, -1], [1, -2, 1]]), dim=1)
GREEN_MAGENTA = 2
EMPHASIS_CORNER = 0.25  # radians per block; the filter's reach is a few times its inverse


def frequencies(length: int) -> Tensor:
    """The frequency of each DCT-II basis vector, in radians per sample."""
    return torch.arange(length, dtype=torch.float32) * math.pi / length


def dct_matrix(length: int) -> Tensor:
    """The orthonormal DCT-II, one basis vector per row."""
    positions = torch.arange(length, dtype=torch.float32) + 0.5
    return functional.normalize(torch.cos(frequencies(length)[:, None] * positions), dim=1)


def emphasised(planes: Tensor, power: float) -> Tensor:
    """`planes` with each spatial frequency f scaled by about f ** power; the opposite power undoes it exactly."""
    height, width = planes.shape[2:]
    rows, columns = dct_matrix(height), dct_matrix(width)
    squared = frequencies(height)[:, None] ** 2 + frequencies(width) ** 2 + EMPHASIS_CORNER**2
    filtered: Tensor = rows.T @ (rows @ planes @ columns.T * squared ** (power / 2)) @ columns
    return filtered


def mixed_channels(matrix: Tensor, planes: Tensor) -> Tensor:
    """A 1x1 convolution, as the product that a CPU does much faster."""
    return (planes.permute(0, 2, 3, 1) @ matrix.T).permute(0, 3, 1, 2)


class BlockBands(nn.Module):
    """An orthonormal colour and block DCT. Band `(v * block + u) * 3 + colour` holds frequency (v, u)."""

    basis: Tensor

    def __init__(self, block: int) -> None:
        super().__init__()
        self.block, self.count = block, 3 * block**2
        dct = dct_matrix(block)
        basis = torch.einsum("kc,vy,ux->vukcyx", OPPONENT_COLOURS, dct, dct)
        self.register_buffer("basis", basis.reshape(self.count, self.count), persistent=False)

    def forward(self, pictures: Tensor) -> Tensor:
        return mixed_channels(self.basis, functional.pixel_unshuffle(pictures, self.block))

    def coarsest(self, colour: int, count: int) -> Tensor:
        """The bands of one colour with the lowest frequencies, apart from the block's mean."""
        squares = torch.arange(self.block) ** 2
        return (squares[:, None] + squares).flatten().argsort(stable=True)[1 : 1 + count] * 3 + colour

    def inverse(self, bands: Tensor) -> Tensor:
        return functional.pixel_shuffle(mixed_channels(self.basis.T, bands), self.block)
