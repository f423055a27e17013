"""Training a first layer in whitened coordinates, which leaves the network's layers as they are.

A cover's smooth shades are a hundred times as strong as the faint texture that holds a secret. From a plain start, R
spends most of a short run learning to look past them.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize


def whiten(convolution: nn.Conv2d, inputs: Tensor, floor: float) -> None:
    """Multiply the kernel by the inverse root of the moments of `inputs`. Detail under `floor` gains no more."""
    patches = functional.unfold(inputs, convolution.kernel_size, stride=convolution.kernel_size)
    patches = patches.transpose(0, 1).flatten(1)
    powers, directions = torch.linalg.eigh(patches @ patches.T / patches.shape[1])
    matrix = directions * (powers.clamp_min(0) + floor**2).rsqrt() @ directions.T
    parametrize.register_parametrization(convolution, "weight", _Times(matrix))


class _Times(nn.Module):
    matrix: Tensor

    def __init__(self, matrix: Tensor) -> None:
        super().__init__()
        self.register_buffer("matrix", matrix)

    def forward(self, kernel: Tensor) -> Tensor:
        return (kernel.flatten(1) @ self.matrix).view(kernel.shape)
