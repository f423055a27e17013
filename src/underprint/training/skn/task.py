"""The losses and schedule that make a network's output standard normal."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from underprint.training.skn.photos import Photos, as_views
from underprint.training.skn.recipes import Recipe
from underprint.watermark.trained.canvas import rms_of
from underprint.watermark.trained.model import Model
from underprint.watermark.trained.optimisers import LIKELY_EDITS, with_rms

_WARM_UP_STEPS = 10
_VALIDATION_BATCHES = 2
_MARKED_SHARE = 3  # one picture in this many is also marked
_MARKING_PSNR = 36.0
_PICTURES_PER_EDIT = 8


def wasserstein_loss(outputs: Tensor) -> Tensor:
    """The squared Wasserstein distance of section S1, from the normal that fits a batch to N(0, I)."""
    deviations: Tensor = torch.linalg.eigvalsh(outputs.T.cov()).clamp_min(1e-8).sqrt()
    return outputs.mean(0).square().sum() + (deviations - 1).square().sum()


def variance_loss(outputs: Tensor) -> Tensor:
    return (outputs.var(0) - 1).abs().sum()


@dataclass(frozen=True)
class KeyTask:
    """What the training loop needs. Both sets of photos have the model's channels, and are on its device."""

    model: Model
    recipe: Recipe
    training: Photos
    held_out: Photos

    def optimizers(self) -> list[torch.optim.Optimizer]:
        return [torch.optim.Adam(self.model.parameters(), self.recipe.rate, fused=True)]

    def rate(self, step: int, steps: int) -> float:
        if self.recipe.stepped_rate:
            return 1.0 if 3 * step <= steps else 0.1
        return min(step / _WARM_UP_STEPS, 1 - (step - 1) / steps)

    def loss(self, progress: float) -> Tensor:
        chosen = torch.randperm(len(self.training), device=self.model.device)[: self.recipe.batch]
        views = as_views(self.training.random_crops(chosen))
        outputs = self.model(views, fast=True)
        loss = wasserstein_loss(outputs) + self.recipe.variance_weight * variance_loss(outputs)
        if self.recipe.marking_weight:
            loss = loss + self.recipe.marking_weight * (1 - self._marked_cosine(views[::_MARKED_SHARE]))
        return loss

    def validate(self) -> dict[str, float]:
        outputs = self.model.outputs(as_views(self.held_out.centres()[: _VALIDATION_BATCHES * self.recipe.batch]))
        return {"wasserstein": wasserstein_loss(outputs).item(), "variance": variance_loss(outputs).item()}

    def _marked_cosine(self, views: Tensor) -> Tensor:
        """How well a mark made in one step, with a random signature, reads after an edit."""
        goals = torch.randn(len(views), self.recipe.design.dimensions).to(views.device)
        views = views.clone().requires_grad_()
        (slope,) = torch.autograd.grad((self.model(views, fast=True) * goals).sum(), views)
        marked = views.detach() + with_rms(slope, rms_of(_MARKING_PSNR))
        parts = enumerate(torch.split(marked, _PICTURES_PER_EDIT), int(torch.randint(2**20, ())))
        edited = torch.cat([LIKELY_EDITS.mixture(part, index) for index, part in parts])
        return functional.cosine_similarity(self.model(edited, fast=True), goals).mean()
