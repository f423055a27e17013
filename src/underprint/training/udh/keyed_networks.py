"""The four halves of a keyed H and R. The key shuffles and flips the symbols that pass between them.

    H:  secret -> Encoder -> latents -> (keyed mix) -> symbols -> Writer -> residual
    R:  container -> Reader -> symbols and their precisions -> (unmix) -> Decoder -> secret

Each is a linear code, set in closed form from measured band strengths, plus a small network that starts at zero.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from underprint.training.udh.bands import BlockBands, emphasised

SECRET_BLOCK = 4
MID_GREY = 127.5
# An analogue code does best when a band's amplitude is the square root of its spread, and photos fall as 1 / f.
EMPHASIS = 0.6


def per_channel(values: Tensor) -> Tensor:
    return values[:, None, None]


def compressed(values: Tensor) -> Tensor:
    """Heavy-tailed values and their magnitudes, tamed for a network's input."""
    tamed = values * torch.rsqrt(1 + values.abs())
    return torch.cat([tamed, tamed.abs()], 1)


def zero_convolution(inputs: int, outputs: int, size: int) -> nn.Conv2d:
    convolution = nn.Conv2d(inputs, outputs, size, padding=size // 2)
    for parameter in convolution.parameters():
        nn.init.zeros_(parameter)
    return convolution


class MatrixConvolution(nn.Module):
    """A convolution whose weight is stored as a matrix, which Muon needs, and viewed channels-last."""

    def __init__(self, inputs: int, outputs: int, size: int, gain: float = 1) -> None:
        super().__init__()
        self.shape = (outputs, size, size, inputs)
        self.matrix = nn.Parameter(torch.randn(outputs, size * size * inputs) * gain / (size * inputs**0.5))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, features: Tensor) -> Tensor:
        weight = self.matrix.view(self.shape).permute(0, 3, 1, 2)
        return functional.conv2d(features, weight, self.bias, padding=self.shape[1] // 2)


class Trunk(nn.Module):
    """Residual 3x3 blocks with several outputs, all zero at first. It trains in bfloat16 where that is fast."""

    def __init__(self, inputs: int, outputs: list[int], width: int, depth: int) -> None:
        super().__init__()
        self.outputs, self.half_precision = outputs, False
        self.first = MatrixConvolution(inputs, width, 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(MatrixConvolution(width, width, 3), nn.SiLU(), MatrixConvolution(width, width, 3, 0.3))
            for _ in range(depth)
        )
        self.last = zero_convolution(width, sum(outputs), 1)

    def forward(self, features: Tensor) -> tuple[Tensor, ...]:
        with torch.autocast(features.device.type, torch.bfloat16, enabled=self.half_precision and self.training):
            features = self.first(features.contiguous(memory_format=torch.channels_last))
            for block in self.blocks:
                features = features + block(features)
            features = self.last(features)
        return torch.split(features.float() * 0.25, self.outputs, 1)


def bounded_gain(logarithm: Tensor) -> Tensor:
    """exp(), kept finite on pictures unlike any seen in training."""
    return torch.exp(logarithm.clamp(-8, 8))


class SecretBands(nn.Module):
    """A secret as bands of unit spread, strongest first; and back."""

    spread: Tensor
    order: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.bands = BlockBands(SECRET_BLOCK)
        self.register_buffer("spread", torch.ones(self.bands.count))
        self.register_buffer("order", torch.eye(self.bands.count)[..., None, None])

    def forward(self, secrets: Tensor) -> Tensor:
        bands = self._emphasised(self.bands(secrets - MID_GREY), EMPHASIS)
        return functional.conv2d(bands, self.order) / per_channel(self.spread)

    def block_bands(self, ranked: Tensor) -> Tensor:
        """The plain block DCT of a secret whose strongest bands are `ranked`."""
        count = ranked.shape[1]
        bands = functional.conv2d(ranked * per_channel(self.spread[:count]), self.order[:count].transpose(0, 1))
        return self._emphasised(bands, -EMPHASIS)

    def inverse(self, ranked: Tensor) -> Tensor:
        return self.bands.inverse(self.block_bands(ranked)) + MID_GREY

    @staticmethod
    def _emphasised(bands: Tensor, power: float) -> Tensor:
        return torch.cat([emphasised(bands[:, :3], power), bands[:, 3:]], 1)


class Encoder(nn.Module):
    """Secret to latents of about unit spread, one vector per 4x4 block."""

    def __init__(self, bands: SecretBands, latents: int, width: int, depth: int) -> None:
        super().__init__()
        self.bands, self.latents = bands, latents
        self.trunk = Trunk(2 * bands.bands.count, [latents, latents], width, depth)

    def forward(self, secrets: Tensor) -> Tensor:
        bands = self.bands(secrets)
        gain, offset = self.trunk(compressed(bands))
        latents: Tensor = bands[:, : self.latents] * bounded_gain(gain) + offset
        return latents


class Decoder(nn.Module):
    """Noisy latents to the secret: a Wiener filter whose prior the network reads from the neighbourhood."""

    def __init__(self, bands: SecretBands, latents: int, width: int, depth: int) -> None:
        super().__init__()
        self.bands, self.unsent = bands, bands.bands.count - latents
        self.trunk = Trunk(3 * latents + 3, [latents, latents, bands.bands.count], width, depth)

    def forward(self, evidence: Tensor, precision: Tensor) -> Tensor:
        """`evidence` is the sum of each latent's readings, weighted by their precisions."""
        first_guess = evidence / (precision + 1)
        block_means = self.bands.block_bands(first_guess)[:, :3] / (SECRET_BLOCK * MID_GREY)
        features = torch.cat([compressed(first_guess), torch.rsqrt(precision + 1) * 2, block_means], 1)
        prior, gain, offset = self.trunk(features)
        sent = evidence / (precision + bounded_gain(2 * prior)) * bounded_gain(gain)
        return self.bands.inverse(functional.pad(sent, (0, 0, 0, 0, 0, self.unsent)) + offset)


class Writer(nn.Module):
    """Symbols to a residual. Each carrier is a pattern of unit energy that overlaps the blocks around it.

    The carriers in `fixed` are not trained.
    """

    carriers: Tensor
    trained: Tensor

    def __init__(self, block: int, carriers: int, fixed: slice) -> None:
        super().__init__()
        self.bands = BlockBands(block)
        self.register_buffer("carriers", torch.zeros(self.bands.count, carriers, 3, 3))
        self.change = nn.Parameter(torch.zeros_like(self.carriers))
        self.register_buffer("trained", torch.ones(carriers, 1, 1), persistent=False)
        self.trained[fixed] = 0

    def patterns(self) -> Tensor:
        patterns = self.carriers + 0.1 * self.change * self.trained
        return patterns * torch.rsqrt(patterns.square().sum((0, 2, 3), keepdim=True))

    def forward(self, symbols: Tensor) -> Tensor:
        return self.bands.inverse(functional.conv2d(symbols, self.patterns(), padding=1))


class Reader(nn.Module):
    """Container to symbols: it predicts the cover's share of each carrier, and how far to trust what is left."""

    spread: Tensor
    noise: Tensor

    def __init__(self, writer: Writer, width: int, depth: int) -> None:
        super().__init__()
        self.writer, self.bands = writer, writer.bands
        count, carriers = writer.carriers.shape[:2]
        self.register_buffer("spread", torch.ones(count))
        self.register_buffer("noise", torch.ones(carriers))
        self.linear = zero_convolution(count, carriers, 3)
        self.trunk = Trunk(2 * count + 9, [carriers, carriers, carriers, 2 * count // 3], width, depth)

    def detail(self, containers: Tensor) -> Tensor:
        """The bands left when a smooth surface through the block means is taken away."""
        means = functional.avg_pool2d(containers, self.bands.block)
        detail: Tensor = self.bands(
            containers - functional.interpolate(means, scale_factor=self.bands.block, mode="bilinear")
        )
        return detail

    def forward(self, containers: Tensor) -> tuple[Tensor, Tensor]:
        detail = self.detail(containers)
        whitened = detail / per_channel(self.spread)
        pixels = self.bands.inverse(detail)
        luma = pixels.mean(1, keepdim=True)
        means = functional.avg_pool2d(containers, self.bands.block) / MID_GREY - 1
        slopes = self._colour_slopes(pixels, luma)
        gain, offset, doubt, tint = self.trunk(torch.cat([compressed(whitened), means, slopes], 1))
        # Along an edge, a cover's colour follows its luma, so the luma predicts it.
        red, blue = functional.pixel_shuffle(tint, self.bands.block).chunk(2, 1)
        cleaned = self.bands(pixels - luma * torch.cat([red, -red - blue, blue], 1))
        matched = functional.conv2d(cleaned, self.writer.patterns().transpose(0, 1).flip(2, 3), padding=1)
        noise = per_channel(self.noise)
        symbols = (matched + 0.1 * self.linear(whitened) * noise) * bounded_gain(gain) + offset * noise
        return symbols, bounded_gain(-4 * doubt) / noise**2

    def _colour_slopes(self, pixels: Tensor, luma: Tensor) -> Tensor:
        """The local regression of colour on luma, over one block and over nine."""
        moments = functional.avg_pool2d(torch.cat([(pixels - luma) * luma, luma * luma], 1), self.bands.block)
        wider = functional.avg_pool2d(moments, 3, 1, 1)
        return torch.cat([4 * sums[:, :3] / (sums[:, 3:] + 25) for sums in (moments, wider)], 1)
