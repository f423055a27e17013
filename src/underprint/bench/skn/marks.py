"""Marking with no read-back, so that a miss is counted instead of refused, and what the tests then say."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from underprint.keys import Key
from underprint.keys.signatures import Form, Signature, keyed_normals
from underprint.pictures import Raster
from underprint.stats.normality import Samples
from underprint.watermark.trained.canvas import painted, view_of
from underprint.watermark.trained.model import Model
from underprint.watermark.trained.network import TrainedNetwork
from underprint.watermark.trained.optimisers import Embedder

Optimiser = Callable[[Embedder], Tensor]

PAPER_PSNR, FAINT_PSNR = 32.0, 42.0
LEVELS = (0.05, 0.01)
ALPHA = TrainedNetwork.default_alpha
OPTIMISERS: dict[str, Optimiser] = {"paper": Embedder.by_the_paper, "default": lambda embedder: embedder.by_default(1)}

_DRAWS = Key(bytes(32))


def outputs_of(model: Model, rasters: Sequence[Raster]) -> Samples:
    return model.outputs(torch.stack([view_of(raster, model) for raster in rasters])).double().numpy()


def draws(purpose: str, count: int, model: Model) -> Samples:
    """Normal vectors that are the same in every run, and independent between purposes."""
    return keyed_normals(_DRAWS, purpose, count * model.design.dimensions).reshape(count, -1)


def signatures_for(
    model: Model, rasters: Sequence[Raster], form: Form, *, purpose: str = "owner", single: bool = False
) -> list[Signature]:
    """One for each picture, or with `single` the same draw fitted to each."""
    drawn = draws(purpose, len(rasters), model)
    return [
        Signature.fitted(drawn[0 if single else index], output, form)
        for index, output in enumerate(outputs_of(model, rasters))
    ]


@dataclass(frozen=True)
class PValues:
    """One of each per picture. `verdict` is the one that `found` rests on."""

    length: Samples
    angle: Samples
    combined: Samples
    verdict: Samples

    @classmethod
    def of(cls, outputs: Samples, signatures: Sequence[Signature]) -> PValues:
        logarithms = [
            (*dataclasses.astuple(signature.paper_tests(output)), signature.log_p(output) / math.log(10))
            for output, signature in zip(outputs, signatures, strict=True)
        ]
        return cls(*np.power(10, logarithms).T)

    def paper_tests(self) -> dict[str, Samples]:
        return {"length": self.length, "angle": self.angle, "combined": self.combined}


@dataclass(frozen=True)
class Marks:
    """Pictures in eight bits, each with the signature that `model` should find in it."""

    model: Model
    rasters: Sequence[Raster]
    signatures: Sequence[Signature]

    @classmethod
    def made(
        cls, model: Model, rasters: Sequence[Raster], signatures: Sequence[Signature], optimise: Optimiser, psnr: float
    ) -> Marks:
        marked = []
        for start in tqdm(range(0, len(rasters), model.chunk), "marking", unit="batch", disable=None, leave=False):
            batch = slice(start, start + model.chunk)
            changes = optimise(Embedder.on(rasters[batch], model, signatures[batch], psnr))
            marked += [Raster(painted(*pair, psnr)) for pair in zip(rasters[batch], changes, strict=True)]
        return cls(model, marked, signatures)

    def p_values(self, suspects: Sequence[Raster] | None = None) -> PValues:
        """For the marked pictures, or for `suspects` made from the first of them."""
        rasters = suspects or self.rasters
        return PValues.of(outputs_of(self.model, rasters), self.signatures[: len(rasters)])

    def two_sided(self) -> Marks:
        """The same pictures, for a detector that has not stored any signature's sign."""
        return Marks(self.model, self.rasters, [Signature(each.vector, "naive", True) for each in self.signatures])


def share(p_values: Samples, level: float) -> str:
    return f"{np.mean(p_values <= level):.1%}"


def shares(p_values: Samples) -> str:
    """At both of the paper's levels."""
    return " / ".join(share(p_values, level) for level in LEVELS)
