"""The networks of the UDH supplement's Tables 1 to 3. At width 64 they are the paper's; pixels run from 0 to 1."""

from __future__ import annotations

from itertools import pairwise

import torch
from torch import Tensor, nn

PAPER_WIDTH = 64
SIMPLIFIED_LEVELS, FULL_LEVELS = 5, 7
RESIDUAL_LIMIT = 10 / 255


class UNet(nn.Module):
    """H without its last activation. Sides must be multiples of 2 ** levels."""

    def __init__(self, inputs: int, outputs: int, width: int = PAPER_WIDTH, levels: int = SIMPLIFIED_LEVELS) -> None:
        super().__init__()
        channels = [inputs, *(width * min(2**level, 8) for level in range(levels))]
        self.down, self.up = nn.ModuleList(), nn.ModuleList()
        for level, (outer, inner) in enumerate(pairwise(channels)):
            outermost, innermost = level == 0, level == levels - 1
            down = nn.Sequential() if outermost else nn.Sequential(nn.LeakyReLU(0.2))
            down.append(nn.Conv2d(outer, inner, 4, 2, 1, bias=False))
            if not (outermost or innermost):
                down.append(nn.BatchNorm2d(inner))
            joined = inner if innermost else 2 * inner
            up = nn.Sequential(
                nn.ReLU(), nn.ConvTranspose2d(joined, outputs if outermost else outer, 4, 2, 1, bias=outermost)
            )
            if not outermost:
                up.append(nn.BatchNorm2d(outer))
            self.down.append(down)
            self.up.append(up)

    @property
    def first_layer(self) -> nn.Conv2d:
        return next(layer for layer in self.modules() if isinstance(layer, nn.Conv2d))

    def forward(self, features: Tensor) -> Tensor:
        skips = []
        for down in self.down:
            features = down(features)
            skips.append(features)
        skips.pop()
        for up in reversed(self.up):
            features = up(features)
            if skips:
                features = torch.cat([skips.pop(), features], 1)
        return features.float()


def plain_network(channels: list[int]) -> nn.Sequential:
    """3x3 convolutions with BatchNorm and ReLU between them, and a sigmoid at the end."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(channels):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers[:-2], nn.Sigmoid())


def reveal_network(inputs: int = 3, outputs: int = 3, width: int = PAPER_WIDTH) -> nn.Sequential:
    """R (Table 3)."""
    return plain_network([inputs, width, 2 * width, 4 * width, 2 * width, width, outputs])


class UniversalHider(nn.Module):
    """UDH's H (Table 2): the residual depends on the secret alone."""

    def __init__(self, secret_channels: int, cover_channels: int, width: int, levels: int) -> None:
        super().__init__()
        self.unet = UNet(secret_channels, cover_channels, width, levels)

    def forward(self, covers: Tensor, secrets: Tensor) -> Tensor:
        return RESIDUAL_LIMIT * torch.tanh(self.unet(secrets))


class DependentHider(nn.Module):
    """DDH's H (Table 1), which draws the whole container; as with UDH, its difference from the cover is returned."""

    def __init__(self, secret_channels: int, cover_channels: int, width: int, levels: int, prepare: bool) -> None:
        super().__init__()
        # The paper does not give P's layers: this is R's pattern, three layers deep.
        self.prepare = plain_network([secret_channels, width, width, secret_channels]) if prepare else nn.Identity()
        self.unet = UNet(secret_channels + cover_channels, cover_channels, width, levels)

    def forward(self, covers: Tensor, secrets: Tensor) -> Tensor:
        return torch.sigmoid(self.unet(torch.cat([self.prepare(secrets), covers], 1))) - covers
