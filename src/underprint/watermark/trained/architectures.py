"""The two backbones. Each takes N x `channels` x side x side pixels in [-1, 1] and gives N x dimensions."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from underprint.watermark.trained.edits import blurred

_FLAT = 3 / 127.5  # contrast of less than three grey levels is not amplified


class ResNet18(nn.Sequential):
    """As in section S5 of the paper: a 3x3 stem of stride 1, no max-pool, and an average pool to 4x4."""

    channels = 3
    chunk = 4  # pictures per pass on a CPU

    def __init__(self, dimensions: int) -> None:
        widths = (64, 64, 64, 128, 128, 256, 256, 512, 512)
        super().__init__(
            _normalised_convolution(self.channels, widths[0], 3, stride=1),
            nn.ReLU(inplace=True),
            *map(_ResidualBlock, widths, widths[1:]),
            nn.AdaptiveAvgPool2d(4),
            nn.Flatten(),
            nn.Linear(16 * widths[-1], dimensions),
        )


class _ResidualBlock(nn.Module):
    def __init__(self, narrow: int, wide: int) -> None:
        super().__init__()
        stride = wide // narrow
        self.first = _normalised_convolution(narrow, wide, 3, stride)
        self.second = _normalised_convolution(wide, wide, 3, stride=1)
        self.shortcut = nn.Identity() if narrow == wide else _normalised_convolution(narrow, wide, 1, stride)

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(self.second(functional.relu(self.first(features))) + self.shortcut(features))


def _normalised_convolution(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


def texture_of(pictures: Tensor) -> Tensor:
    """Fine detail at half size, with its contrast evened out. Nothing in this step is secret."""
    # bfloat16 cannot hold a pixel to within a grey level, so this part never uses it.
    with torch.autocast(pictures.device.type, enabled=False):
        halved = blurred(pictures, 0.8, shrink=2)
        detail = halved - blurred(halved, 1.2)
        return detail * (blurred(detail.square(), 2.0) + _FLAT**2).rsqrt()


class TextureNetwork(nn.Module):
    """Third moments of a picture's brightness texture, as secret filters see it.

    An average over all positions, with no stride after the filters, outlasts shifts and crops. Products of three
    responses are near zero in any photo, so the output is close to normal, and a faint change moves it far.
    """

    channels = 1
    chunk = 8

    _FILTERS = 12
    _KERNEL = 7

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.filters = nn.Conv2d(self.channels, 3 * self._FILTERS, self._KERNEL, bias=False)
        self.head = nn.Linear(self._FILTERS**2, dimensions)

    def forward(self, pictures: Tensor) -> Tensor:
        # A pass of few pictures stays in the cache; no layer here looks across the batch.
        parts = torch.split(pictures, self.chunk if pictures.is_cpu else len(pictures))
        moments = torch.cat([self._moments(texture_of(part)) for part in parts])
        with torch.autocast(pictures.device.type, enabled=False):
            output: Tensor = self.head(moments)
        return output

    def _moments(self, texture: Tensor) -> Tensor:
        responses = functional.hardtanh(self.filters(texture)).flatten(2)
        first, second, third = responses.chunk(3, dim=1)
        sums = (first * second) @ third.transpose(1, 2)
        return torch.mul(sums.flatten(1).float(), responses.shape[2] ** -0.5)


ARCHITECTURES: dict[str, type[ResNet18] | type[TextureNetwork]] = {"resnet18": ResNet18, "texture": TextureNetwork}
