"""The paper's pairs of H and R, in every shape that it trains. Pictures are stacked by channel, from 0 to 255."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from underprint.errors import OptionError
from underprint.training.udh.paper_networks import (
    FULL_LEVELS,
    PAPER_WIDTH,
    SIMPLIFIED_LEVELS,
    DependentHider,
    UniversalHider,
    reveal_network,
)
from underprint.training.udh.whitening import whiten

ARCHITECTURES = ("udh", "ddh", "ddh-p")

_HIDER_FLOOR, _REVEALER_FLOOR = 100 / 255, 2 / 255


@dataclass(frozen=True)
class PaperDesign:
    """The shape of one of the paper's models.

    Attributes:
        architecture: `udh`, `ddh`, or `ddh-p` for DDH with a preparation network.
        width: channels in the first layer of H and R.
        full_unet: seven levels rather than the simplified five.
        covers: N, the covers that share the secrets.
        secrets: M, the secrets for each recipient.
        recipients: pairs of H and R, whose residuals are added together.
        grey_cover: covers have one channel.
        blank_cover: every cover is mid-grey, which is Table 6's test without one.
        secret_scale: the secret's side over the cover's.
        distortion: a name in `DISTORTIONS`.
        barcode_share: the share of training secrets that are barcodes.
    """

    architecture: str = "udh"
    width: int = PAPER_WIDTH
    full_unet: bool = False
    covers: int = 1
    secrets: int = 1
    recipients: int = 1
    grey_cover: bool = False
    blank_cover: bool = False
    secret_scale: int = 1
    distortion: str = "none"
    barcode_share: float = 0.0

    def __post_init__(self) -> None:
        if self.architecture not in ARCHITECTURES:
            raise OptionError(f"the architecture is one of {', '.join(ARCHITECTURES)}, not {self.architecture!r}")
        if self.recipients > 1 and self.architecture != "udh":
            raise OptionError("only UDH has residuals that can be added for several recipients")

    @property
    def levels(self) -> int:
        return FULL_LEVELS if self.full_unet else SIMPLIFIED_LEVELS

    @property
    def cover_multiple(self) -> int:
        return int(2**self.levels)

    @property
    def cover_channels(self) -> int:
        return 1 if self.grey_cover else 3


class Hider(nn.Module):
    """Secrets and covers to a residual. A larger secret is folded into channels at the cover's size."""

    def __init__(self, design: PaperDesign) -> None:
        super().__init__()
        self.scale = design.secret_scale
        shape = (3 * design.secrets * self.scale**2, design.covers * design.cover_channels, design.width, design.levels)
        universal = design.architecture == "udh"
        self.network = UniversalHider(*shape) if universal else DependentHider(*shape, design.architecture == "ddh-p")

    def forward(self, secrets: Tensor, covers: Tensor) -> Tensor:
        residual: Tensor = self.network(covers / 255, functional.pixel_unshuffle(secrets / 255, self.scale))
        return 255 * residual

    def whiten(self, secrets: Tensor, covers: Tensor) -> None:
        inputs = functional.pixel_unshuffle(secrets, self.scale)
        if isinstance(self.network, DependentHider):
            inputs = torch.cat([inputs, covers], 1)
        whiten(self.network.unet.first_layer, inputs / 255, _HIDER_FLOOR)


class Revealer(nn.Module):
    def __init__(self, design: PaperDesign) -> None:
        super().__init__()
        self.scale = design.secret_scale
        inputs, outputs = design.covers * design.cover_channels, 3 * design.secrets * self.scale**2
        self.network = reveal_network(inputs, outputs, design.width)

    def forward(self, containers: Tensor) -> Tensor:
        first, *middle, sigmoid = self.network
        # bfloat16 cannot hold a pixel to within a level, so the first and last steps never use it.
        with torch.autocast(containers.device.type, enabled=False):
            features = first(containers / 255)
        for layer in middle:
            features = layer(features)
        return 255 * functional.pixel_shuffle(sigmoid(features.float()), self.scale)

    @torch.no_grad()
    def whiten(self, covers: Tensor) -> None:
        first, *_, last = (layer for layer in self.network if isinstance(layer, nn.Conv2d))
        whiten(first, covers / 255, _REVEALER_FLOOR)
        last.weight *= 0.1  # so that it starts near mid-grey


class PaperHiding(nn.Module):
    """One H and one R for each recipient."""

    def __init__(self, design: PaperDesign) -> None:
        super().__init__()
        self.design = design
        self.hiders = nn.ModuleList(Hider(design) for _ in range(design.recipients))
        self.revealers = nn.ModuleList(Revealer(design) for _ in range(design.recipients))

    def whiten(self, covers: Tensor, secrets: Tensor) -> None:
        """Suit every first layer to such pictures, for a much quicker start than the paper's."""
        for module in (*self.hiders, *self.revealers):
            if isinstance(module, Hider):
                module.whiten(secrets.chunk(self.design.recipients, 1)[0], covers)
            elif isinstance(module, Revealer):
                module.whiten(covers)

    def start_from(self, other: PaperHiding) -> None:
        """Give the first pair each tensor of `other`'s that has the same name and shape."""
        own = self.state_dict()
        alike = {
            name: tensor
            for name, tensor in other.state_dict().items()
            if name in own and own[name].shape == tensor.shape
        }
        self.load_state_dict(alike, strict=False)

    def fix_revealers(self, revealers: nn.ModuleList) -> None:
        """Use these trained Rs, and train only the Hs."""
        self.revealers.load_state_dict(revealers.state_dict())
        self.revealers.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        """A fixed R's BatchNorm statistics stay fixed too."""
        super().train(mode)
        self.revealers.train(mode and next(self.revealers.parameters()).requires_grad)
        return self

    def residuals(self, covers: Tensor, secrets: Tensor) -> Tensor:
        """N x recipients x C x H x W. The recipients' secrets follow one another along the channels."""
        shares = zip(self.hiders, secrets.chunk(self.design.recipients, 1), strict=True)
        return torch.stack([hider(share, covers) for hider, share in shares], 1)

    def residual(self, covers: Tensor, secrets: Tensor) -> Tensor:
        return self.residuals(covers, secrets).sum(1)

    def reveal(self, containers: Tensor) -> Tensor:
        return torch.cat([revealer(containers) for revealer in self.revealers], 1)
