"""A keyed H and R trained end to end, with a random mix standing in for the key."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from underprint.hiding.udh.model_file import pilot_carriers
from underprint.training.udh.bands import GREEN_MAGENTA
from underprint.training.udh.distortions import DISTORTIONS, stored
from underprint.training.udh.keyed_networks import (
    Decoder,
    Encoder,
    Reader,
    SecretBands,
    Writer,
    per_channel,
)


@dataclass(frozen=True)
class KeyedDesign:
    """The shape of a keyed model.

    Attributes:
        block: the side of the cover block that carries one 4x4 block of the secret.
        latents: values sent per block of the secret.
        carriers: patterns per cover block that send them; spare ones repeat the strongest latents.
        header_carriers: further patterns, for the header and the pilot.
        header_share: their share of the residual's energy.
        strength: the residual's root mean square, from 0 to 255.
        distortion: a name in `DISTORTIONS`.
        medium: what the model is sent through: `file`, `jpeg` or `screen`.
        width: channels in each network.
        depths: residual blocks in the encoder, reader and decoder.
        barcode_share: the share of training secrets that are barcodes.
        enrich_covers: give training covers back the fine colour that compressed collections have lost.
        start_distortion: the one for which the carriers are chosen and the curves drawn, if not `distortion`.
    """

    block: int
    latents: int
    carriers: int
    header_carriers: int
    header_share: float
    strength: float
    distortion: str
    medium: str
    width: int = 64
    depths: tuple[int, int, int] = (1, 2, 3)
    barcode_share: float = 0.0
    enrich_covers: bool = False
    start_distortion: str | None = None

    @property
    def block_energy(self) -> float:
        return 3 * self.block**2 * self.strength**2

    @property
    def pilots(self) -> int:
        return pilot_carriers(self.medium, self.header_carriers)


def random_signs(*shape: int, like: Tensor) -> Tensor:
    return torch.randint(2, shape, device=like.device).to(like) * 2 - 1


def symbol_loss(sent: Tensor, read: Tensor, precision: Tensor) -> Tensor:
    """The negative log-likelihood of `sent` given the reader's answer; it keeps the precisions honest."""
    prior = sent.square().mean((2, 3), keepdim=True) + 0.1
    posterior = precision + 1 / prior
    return ((sent - read * precision / posterior).square() * posterior - (posterior * prior).log()).mean() / 2


def _without(bands: Tensor, taken: Tensor) -> Tensor:
    return bands[~torch.isin(bands, taken)]


class KeyedHiding(nn.Module):
    sends: Tensor

    def __init__(self, design: KeyedDesign) -> None:
        super().__init__()
        self.design = design
        bands = SecretBands()
        self.encoder = Encoder(bands, design.latents, design.width, design.depths[0])
        # Trained as a carrier, a pilot would drift to fine detail in every colour, which is hard to search for.
        pilots = slice(design.carriers, design.carriers + design.pilots)
        self.writer = Writer(design.block, design.carriers + design.header_carriers, fixed=pilots)
        self.reader = Reader(self.writer, design.width, design.depths[1])
        self.decoder = Decoder(bands, design.latents, design.width, design.depths[2])
        self.register_buffer("sends", torch.zeros(design.carriers, design.latents))
        self.log_amplitudes = nn.Parameter(torch.zeros(design.carriers))

    def _spreading(self) -> Tensor:
        """Carriers x latents x 1 x 1: the one latent that each carrier sends, and how strongly."""
        return (self.sends * self.log_amplitudes.exp()[:, None])[..., None, None]

    def encode(self, secrets: Tensor) -> Tensor:
        """One plane of symbols per carrier."""
        return functional.conv2d(self.encoder(secrets), self._spreading())

    def decode(self, evidence: Tensor, precision: Tensor) -> Tensor:
        """The secret, from each symbol's readings times their precisions, and those precisions."""
        gathering = self._spreading().transpose(0, 1)
        secrets: Tensor = self.decoder(
            functional.conv2d(evidence, gathering), functional.conv2d(precision, gathering.square())
        )
        return secrets

    @torch.no_grad()
    def start_from(self, covers: Tensor, secrets: Tensor) -> None:
        """Set the best linear code for these pictures: the strongest secret bands ride the quietest cover bands."""
        design, bands = self.design, self.encoder.bands
        spread, order = bands(secrets).abs().mean((0, 2, 3)).clamp(min=0.1).mul(1.4).sort(descending=True)
        bands.order.copy_(bands.order[order])
        bands.spread.copy_(spread)

        noise = self._band_noise(covers)
        for_pilot, ranked = self.writer.bands.coarsest(GREEN_MAGENTA, design.pilots), noise.argsort()
        quietest = _without(ranked, for_pilot)[: design.carriers + design.header_carriers - design.pilots]
        # The header takes every few of the better half, so that no one distortion removes it.
        spaced = torch.linspace(0, len(quietest) // 2, design.header_carriers - design.pilots + 1)
        for_header = quietest[spaced[1:].long()]
        chosen = torch.cat([_without(quietest, for_header), for_pilot, for_header])
        self.writer.carriers[chosen, torch.arange(len(chosen)), 1, 1] = 1
        self.reader.noise.copy_(noise[chosen])

        copies = torch.ones(design.latents)
        for _ in range(design.carriers - design.latents):
            copies[(spread[: design.latents] / (copies + 0.5)).argmax()] += 1
        latent = torch.arange(design.latents).repeat_interleave(copies.long())
        self.sends.copy_(functional.one_hot(latent))
        energy = (spread[: design.latents] / copies)[latent] * self.reader.noise[: design.carriers]
        self.log_amplitudes.copy_((energy / energy.sum() * design.block_energy).log() / 2)

    def _band_noise(self, covers: Tensor) -> Tensor:
        """Each band's typical disturbance, divided by how much of a probe in it survives the distortion."""
        design, distort = self.design, DISTORTIONS[self.design.start_distortion or self.design.distortion]
        probe = torch.randn_like(self.writer.bands(covers)) * design.strength
        marked = stored(covers + self.writer.bands.inverse(probe))
        received = torch.cat(
            [distort(*pair) for pair in zip(torch.split(marked, 8), torch.split(covers, 8), strict=True)]
        )
        detail = self.reader.detail(received)
        self.reader.spread.copy_(detail.abs().mean((0, 2, 3)))
        change = detail - self.reader.detail(distort(covers, covers))
        survival = ((change * probe).mean((0, 2, 3)) / design.strength**2).clamp(min=1e-3)
        disturbance = (detail - per_channel(survival) * probe).abs().mean((0, 2, 3)).clamp(min=0.2)
        return 1.25 * disturbance / survival

    def forward(self, covers: Tensor, secrets: Tensor, distortion: str | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """Containers, revealed secrets and the reader's own loss. Secrets have 4 / block of the covers' side."""
        design = self.design
        symbols = self.encode(secrets)
        energy = symbols.square().mean((1, 2, 3), keepdim=True) * design.carriers
        gain = torch.rsqrt(energy / (design.block_energy * (1 - design.header_share)) + 1e-3)

        count, _, rows, columns = symbols.shape
        places = torch.rand(design.carriers, rows * columns, device=covers.device).argsort().expand(count, -1, -1)
        signs = random_signs(design.carriers, rows, columns, like=covers)
        mixed = (symbols * gain).flatten(2).gather(2, places).view_as(symbols) * signs
        chip = (design.block_energy * design.header_share / design.header_carriers) ** 0.5
        header = random_signs(count, design.header_carriers, rows, columns, like=covers) * chip
        containers = stored(covers + self.writer(torch.cat([mixed, header], 1)))

        read, precision = self.reader(DISTORTIONS[distortion or design.distortion](containers, covers))
        parts = [design.carriers, design.header_carriers]
        read, header_read = torch.split(read, parts, 1)
        precision, header_precision = torch.split(precision, parts, 1)
        header_loss = functional.softplus(-2 * header * header_read * header_precision)[:, design.pilots :].mean()
        reader_loss = symbol_loss(mixed, read, precision) + 0.3 * header_loss
        if self.training:
            read, precision = self._as_if_repeated(mixed, read, precision)

        def unmixed(values: Tensor) -> Tensor:
            return torch.zeros_like(values.flatten(2)).scatter(2, places, values.flatten(2)).view(values.shape)

        revealed = self.decode(unmixed(read * precision * signs) * gain, unmixed(precision) * gain.square())
        return containers, revealed, reader_loss

    @staticmethod
    def _as_if_repeated(sent: Tensor, read: Tensor, precision: Tensor) -> tuple[Tensor, Tensor]:
        """A small secret is sent many times over in a large cover, so some readings are made that much cleaner."""
        copies = 64 ** (torch.rand_like(sent[:, :1, :1, :1]) * 10 - 9).clamp(min=0)
        return sent + (read - sent) * copies.rsqrt(), precision * copies
