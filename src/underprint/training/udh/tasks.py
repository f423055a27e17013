"""How each kind of model is fed, scored and optimised."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from underprint.backend.pytorch import has_fast_bfloat16
from underprint.pictures import LUMA
from underprint.training.folder import PicturePool
from underprint.training.muon import kernel_muon, matrix_muon
from underprint.training.udh.distortions import DISTORTIONS, blur, stored, uniform
from underprint.training.udh.keyed import KeyedDesign, KeyedHiding
from underprint.training.udh.keyed_networks import SECRET_BLOCK, Trunk
from underprint.training.udh.paper import PaperDesign, PaperHiding

SECRET_WEIGHT = 0.75
PAPER_CELL = 8  # pixels: 256 bits at 128x128
READER_WEIGHT = 0.15
START_PICTURES = 256
WHITENING_SAMPLES = 64
WARM_UP_STEPS = 50
PRESENT_SHARE = 0.7
SETTLED = 0.5  # of the steps
VALIDATION_BATCH = 8


@dataclass(frozen=True)
class Schedule:
    """How long and on what to train. Pictures are squashed to `side`, and `crop` of that is seen at a time.

    Without `muon`, the optimiser is the paper's: Adam, whose rate drops tenfold half way. With it, the paper's
    networks get all that helps a short run: whitened first layers, bfloat16 where that is fast, 8-bit containers, and
    fixed BatchNorm statistics for the second half.
    """

    steps: int
    batch: int
    side: int
    crop: int
    rate: float
    muon: bool = True


def shrunk(pictures: Tensor, factor: int) -> Tensor:
    if factor == 1:
        return pictures
    small: Tensor = functional.interpolate(pictures, scale_factor=1 / factor, mode="bilinear", antialias=True)
    return small.round()


def with_barcodes(secrets: Tensor, share: float, cell: int | None = None) -> Tensor:
    """`secrets`, with about `share` of them replaced by random barcodes with cells of `cell` pixels, or else 4 or 8."""
    if not share:
        return secrets
    count, _, side, _ = secrets.shape
    cells = max(1, side // (cell or (4 if torch.rand(()) < 0.8 else 8)))
    barcodes = functional.interpolate(255 * torch.rand(count, 1, cells, cells).round(), side).to(secrets)
    return torch.where(torch.rand_like(secrets[:, :1, :1, :1]) < share, barcodes, secrets)


def apd(first: Tensor, second: Tensor) -> float:
    """The average pixel discrepancy: the mean absolute difference, from 0 to 255."""
    return float((first - second).abs().mean())


class HidingTask(ABC):
    """What the two kinds share. `pictures_each` is how many covers and how many secrets make one sample."""

    pictures_each = (1, 1)

    def __init__(self, schedule: Schedule, pools: tuple[PicturePool, PicturePool], device: torch.device) -> None:
        self.schedule, self.device = schedule, device
        self.pool, self.held_out = (pool.to(device) for pool in pools)

    @abstractmethod
    def shaped(self, covers: Tensor, secrets: Tensor) -> tuple[Tensor, Tensor]:
        """Full-size colour pictures, brought to the sizes and channels that the model takes."""

    @abstractmethod
    def round_trip(self, covers: Tensor, secrets: Tensor) -> tuple[Tensor, Tensor]:
        """8-bit containers, and the secrets revealed from them."""

    def rate(self, step: int, steps: int) -> float:
        if self.schedule.muon:
            return min(step / WARM_UP_STEPS, 1 - (step - 1) / steps)
        return 1.0 if step <= steps / 2 else 0.1

    def draw(self, count: int) -> tuple[Tensor, Tensor]:
        crop = self.schedule.crop
        covers, secrets = (
            self.pool.batch(count * each, crop).reshape(count, -1, crop, crop) for each in self.pictures_each
        )
        return self.shaped(covers, secrets)

    def samples(self, pool: PicturePool) -> list[tuple[Tensor, Tensor]]:
        """Batches in which each picture of `pool` is a cover, and the pictures after it are its secrets."""
        covers, secrets = self.pictures_each
        batches = []
        for firsts in torch.split(torch.arange(len(pool)), VALIDATION_BATCH):
            runs = pool.squares[(firsts[:, None] + torch.arange(covers + secrets)) % len(pool)]
            stacked = runs.flatten(1, 2).to(self.device, torch.float32)
            batches.append(self.shaped(stacked[:, : 3 * covers], stacked[:, 3 * covers :]))
        return batches

    @torch.no_grad()
    def validate(self, pool: PicturePool | None = None) -> dict[str, float]:
        pool = pool or self.held_out
        totals = {"cover APD": 0.0, "secret APD": 0.0}
        for covers, secrets in self.samples(pool):
            containers, revealed = self.round_trip(covers, secrets)
            totals["cover APD"] += apd(containers, covers) * len(covers) / len(pool)
            totals["secret APD"] += apd(stored(revealed), secrets) * len(covers) / len(pool)
        return totals


class PaperTask(HidingTask):
    """The paper's networks and its loss, the mean squared errors of container and secret."""

    def __init__(
        self, design: PaperDesign, schedule: Schedule, pools: tuple[PicturePool, PicturePool], device: torch.device
    ) -> None:
        super().__init__(schedule, pools, device)
        self.model = PaperHiding(design).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.design, self.pictures_each = design, (design.covers, design.secrets * design.recipients)
        if schedule.muon:
            self.model.whiten(*self.draw(WHITENING_SAMPLES))

    def shaped(self, covers: Tensor, secrets: Tensor) -> tuple[Tensor, Tensor]:
        if self.design.blank_cover:
            covers = torch.full_like(covers, 128)
        if self.design.grey_cover:
            covers = torch.einsum("npcyx,c->npyx", torch.unflatten(covers, 1, (-1, 3)), covers.new_tensor(LUMA)).round()
        return shrunk(covers, self.design.secret_scale), secrets

    def received(self, containers: Tensor, covers: Tensor) -> Tensor:
        """What R is given: each container, distorted."""
        as_pictures = (-1, self.design.cover_channels, *covers.shape[2:])
        distort = DISTORTIONS[self.design.distortion]
        return distort(containers.reshape(as_pictures), covers.reshape(as_pictures)).reshape(covers.shape)

    def round_trip(self, covers: Tensor, secrets: Tensor) -> tuple[Tensor, Tensor]:
        containers = stored(covers + self.model.residual(covers, secrets))
        return containers, self.model.reveal(self.received(containers, covers))

    def loss(self, progress: float) -> Tensor:
        covers, secrets = self.draw(self.schedule.batch)
        secrets = with_barcodes(secrets, self.design.barcode_share, PAPER_CELL)
        if self.schedule.muon and progress >= SETTLED:
            self.model.eval()  # a few small crops have other BatchNorm statistics than the ones that are kept
        present = self._present(len(covers))
        with self._training_precision():
            residual = (self.model.residuals(covers, secrets) * present).sum(1)
        received = self.received(stored(covers + residual) if self.schedule.muon else covers + residual, covers)
        with self._training_precision():
            revealed = self.model.reveal(received)
        errors = torch.unflatten(revealed - secrets, 1, (self.design.recipients, -1)) * present
        loss: Tensor = residual.square().mean() + SECRET_WEIGHT * errors.square().mean() / present.mean()
        return loss / 255**2

    def _present(self, count: int) -> Tensor:
        """Whose secrets are in each container. An R that always saw the others' would not work without them."""
        if self.design.recipients == 1:
            return torch.ones((), device=self.device)
        draws = torch.rand(count, self.design.recipients, 1, 1, 1, device=self.device)
        return ((draws < PRESENT_SHARE) | (draws == draws.amin(1, keepdim=True))).float()

    def _training_precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.schedule.muon and has_fast_bfloat16(self.device))

    def optimizers(self) -> list[torch.optim.Optimizer]:
        trained = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
        if not self.schedule.muon:
            return [torch.optim.Adam(trained, self.schedule.rate, (0.5, 0.999), fused=True)]
        kernels = [parameter for parameter in trained if parameter.ndim == 4]
        others = [parameter for parameter in trained if parameter.ndim != 4]
        return [kernel_muon(kernels, self.schedule.rate), torch.optim.Adam(others, self.schedule.rate, fused=True)]


class KeyedTask(HidingTask):
    """A closed-form start, then Muon on the hidden layers."""

    def __init__(
        self, design: KeyedDesign, schedule: Schedule, pools: tuple[PicturePool, PicturePool], device: torch.device
    ) -> None:
        super().__init__(schedule, pools, device)
        self.design, self.model = design, KeyedHiding(design)
        squares = self.pool.squares[torch.randint(len(self.pool), (2, START_PICTURES))].cpu().float()
        self.model.start_from(*self.shaped(*squares))
        self.model.to(device)
        for module in self.model.modules():
            if isinstance(module, Trunk):
                module.half_precision = has_fast_bfloat16(device)

    def shaped(self, covers: Tensor, secrets: Tensor) -> tuple[Tensor, Tensor]:
        return covers, shrunk(secrets, self.design.block // SECRET_BLOCK)

    def round_trip(self, covers: Tensor, secrets: Tensor) -> tuple[Tensor, Tensor]:
        containers, revealed, _ = self.model(covers, secrets, self.design.start_distortion)
        return containers, revealed

    def loss(self, progress: float) -> Tensor:
        covers, secrets = self.draw(self.schedule.batch)
        secrets = with_barcodes(secrets, self.design.barcode_share)
        _, revealed, reader_loss = self.model(self._enriched(covers) if self.design.enrich_covers else covers, secrets)
        # The root keeps the few samples under heavy distortion from drowning out the rest.
        errors = (revealed - secrets).abs().mean((1, 2, 3))
        loss: Tensor = (errors + 1).sqrt().mean() + READER_WEIGHT * reader_loss
        return loss

    def _enriched(self, covers: Tensor) -> Tensor:
        """Half the covers are replaced by ones at half scale, where colour is whole; all get their colour sharpened."""
        crop, half = self.schedule.crop, len(covers) // 2
        if half and 2 * crop <= self.schedule.side:
            covers = torch.cat([covers[half:], shrunk(self.pool.batch(half, 2 * crop), 2)])
        detail = covers - blur(covers, 0.8)
        colour = detail - detail.mean(1, keepdim=True)
        # Another picture's colour detail stands for the part that a cover's own luma does not predict.
        return stored(covers + colour * uniform(0, 0.8, covers) + colour.roll(1, 0) * uniform(0, 1, covers) ** 2 / 2)

    def optimizers(self) -> list[torch.optim.Optimizer]:
        named = dict(self.model.named_parameters())
        matrices = [named.pop(name) for name in list(named) if name.endswith(".matrix")]
        return [
            matrix_muon(matrices, self.schedule.rate),
            torch.optim.Adam(named.values(), self.schedule.rate / 2, (0.9, 0.98), fused=True),
        ]
