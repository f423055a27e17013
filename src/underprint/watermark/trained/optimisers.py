"""Finding the change that turns a network's output towards a signature: the paper's way, and a faster one."""

from __future__ import annotations

import functools
import itertools
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from underprint.keys.signatures import Signature
from underprint.pictures import Raster
from underprint.watermark.trained.canvas import Canvases, rms_of
from underprint.watermark.trained.edits import Edits, blurred
from underprint.watermark.trained.model import Model

PAPER_STEPS = 100
PAPER_SQUARED_LENGTH = 63.0
LIKELY_EDITS = Edits(degrees=20, least_crop=0.4, widest_blur=11)

_PAPER_RATE = 0.01
_LENGTH_WEIGHT, _ANGLE_WEIGHT = 0.1, 200

_STEPS_PER_EFFORT = 12
_SURE_COSINE = 0.88  # p = 3e-11 in 32 dimensions
_FLAT, _BUSY = 1 / 127.5, 5 / 127.5  # the local contrasts between which detail hides more and more of a change


def with_rms(change: Tensor, rms: float) -> Tensor:
    """Each picture's change, scaled to this root mean square."""
    return change * (rms / _rms(change))


@dataclass(frozen=True)
class Embedder:
    """A batch of pictures to mark. `goals` is N x dimensions, and every method gives a change to the views."""

    model: Model
    canvases: Canvases
    goals: Tensor
    psnr: float

    @classmethod
    def on(cls, rasters: Sequence[Raster], model: Model, signatures: Sequence[Signature], psnr: float) -> Embedder:
        """The embedder that takes each picture to its own signature."""
        canvases = Canvases.of(rasters, model)
        outputs = model.outputs(canvases.views).double().numpy()
        goals = [signature.goal(output).tolist() for signature, output in zip(signatures, outputs, strict=True)]
        return cls(model, canvases, canvases.views.new_tensor(goals), psnr)

    def by_the_paper(self, squared_length: float = PAPER_SQUARED_LENGTH) -> Tensor:
        """Equations 4, 26 and 27: steps along the raw gradient, each through one random edit."""
        change, draw, edits = torch.zeros_like(self.canvases.views), random.Random(0), Edits()
        for _ in range(PAPER_STEPS):
            with torch.enable_grad():
                outputs = self.model(edits.one_of(self.canvases.seen_with(change.requires_grad_()), draw))
                length_loss = (outputs.square().sum(1) - squared_length).square()
                angle_loss = 2 * (1 - functional.cosine_similarity(outputs, self.goals)).clamp_min(1e-6).log10()
                loss = (_LENGTH_WEIGHT * length_loss + _ANGLE_WEIGHT * angle_loss).sum()
            change = change.detach() - _PAPER_RATE * torch.autograd.grad(loss, change)[0]
            change = change * (rms_of(self.psnr) / _rms(change)).clamp_max(1)
        return change

    def by_default(self, effort: int) -> Tensor:
        """Normalised steps through mixed edits, then through none for the pictures that are not yet sure to read."""
        indices = itertools.count(1)

        def plain_and_edited(seen: Tensor) -> Tensor:
            return torch.cat([seen, LIKELY_EDITS.mixture(seen, next(indices), mildness=1 + 1 / effort)])

        start = torch.zeros_like(self.canvases.views)
        robust = self._climb(start, plain_and_edited, range(_STEPS_PER_EFFORT * effort), 1 - 0.1 / effort**2)
        return self.sharpened(robust, _STEPS_PER_EFFORT, _SURE_COSINE)

    def sharpened(self, change: Tensor, steps: int, cosine: float) -> Tensor:
        """`change`, improved for the unedited picture alone until it reaches `cosine`."""
        return self._climb(change, lambda seen: seen, range(_STEPS_PER_EFFORT, _STEPS_PER_EFFORT + steps), cosine)

    @functools.cached_property
    def _masking(self) -> Tensor:
        """How well each place hides a change. Without it, the mark gathers where it shows: in skies and on walls."""
        views = self.canvases.views.mean(1, keepdim=True)
        return blurred((views - blurred(views, 1.0)).abs(), 2.0).clamp(_FLAT, _BUSY)

    def _climb(self, start: Tensor, edit: Callable[[Tensor], Tensor], steps: range, enough: float) -> Tensor:
        """Ascent on the sphere of changes of the allowed size. A picture drops out once all its edits have `enough`."""
        changes, rms = start.clone(), rms_of(self.psnr)
        active, canvases, masking = torch.arange(len(start), device=start.device), self.canvases, self._masking
        for step in steps:
            change = changes[active].requires_grad_()
            with torch.enable_grad():
                outputs = self.model(edit(canvases.seen_with(change)), fast=True).unflatten(0, (-1, len(active)))
                cosines = functional.cosine_similarity(outputs, self.goals[active], dim=2)
                total = cosines.sum()
            unfinished = cosines.amin(0) < enough
            if not unfinished.any():
                break
            slope = torch.autograd.grad(total, change)[0] * masking[active]
            moved = with_rms(change.detach() + with_rms(slope, rms * math.pow(1 + step, -0.7)), rms)
            if not unfinished.all():
                active, canvases, moved = active[unfinished], canvases[unfinished], moved[unfinished]
            changes[active] = moved
        return changes


def _rms(change: Tensor) -> Tensor:
    return change.square().mean((1, 2, 3), keepdim=True).sqrt().clamp_min(1e-20)
