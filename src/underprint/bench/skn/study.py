"""The networks, photos and marks that the tables share. Each is made when it is first needed."""

from __future__ import annotations

import copy
import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from underprint.bench.skn import baseline
from underprint.bench.skn.marks import OPTIMISERS, PAPER_PSNR, Marks, signatures_for
from underprint.errors import OptionError
from underprint.extras import need_extra
from underprint.keys import Key
from underprint.keys.signatures import Form
from underprint.keys.trained import TrainedKey
from underprint.pictures import Raster, StrPath
from underprint.stats.normality import Samples
from underprint.training.deadline import NEVER, Deadline
from underprint.training.skn.photos import Photos
from underprint.training.skn.recipes import Recipe
from underprint.training.skn.report import held_out_outputs
from underprint.training.skn.trainer import train_model
from underprint.watermark.trained.calibration import Calibration
from underprint.watermark.trained.model import Model

RIVALS = 4
_RIVAL_SHARE_OF_STEPS = 0.2


def rasters_of(crops: Tensor) -> list[Raster]:
    return [Raster(np.ascontiguousarray(crop)) for crop in crops.permute(0, 2, 3, 1).numpy()]


@dataclass
class Study:
    """Attributes:
    pictures, training_folder, unseen: folders to mark, to train on, and for Table 10.
    folder: keeps the trained networks and the figures.
    given_key: a key to measure, which `recipe` trained on `training_folder`; without one, a key is trained.
    count: how many pictures of each folder to mark.
    """

    pictures: StrPath
    training_folder: StrPath
    folder: Path
    recipe: Recipe
    device: torch.device
    given_key: Key | None = None
    unseen: Sequence[Path] = ()
    count: int | None = None
    with_baseline: bool = True
    deadline: Deadline = NEVER
    _marks: dict[tuple[object, ...], Marks] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.count is not None and self.count < 1:
            raise OptionError(f"the count must be at least 1, not {self.count}")
        if self.with_baseline:
            need_extra("baselines", "the baseline, which --no-baseline leaves out,")

    def rasters_in(self, folder: StrPath) -> list[Raster]:
        return rasters_of(Photos.from_folder(folder, self.recipe.design.side, self.count).centres())

    @cached_property
    def rasters(self) -> list[Raster]:
        return self.rasters_in(self.pictures)

    @cached_property
    def photos(self) -> tuple[Photos, Photos]:
        """To train on, and held out."""
        return Photos.for_training(self.training_folder, self.recipe.design.side)

    @cached_property
    def key(self) -> TrainedKey:
        key = self.given_key or TrainedKey(self._trained("key", self.recipe).pack(), seed=bytes(32))
        if not isinstance(key, TrainedKey):
            raise OptionError("these tables are for a trained key; see 'underprint train skn'")
        return key.using(device=str(self.device))

    @cached_property
    def model(self) -> Model:
        model = Model.unpack(self.key.model).placed(self.device).frozen()
        if model.design != self.recipe.design:
            raise OptionError("the key was trained with another --preset or --side; repeat those options")
        return model

    @cached_property
    def baseline(self) -> Model | None:
        dimensions = self.recipe.design.dimensions
        return baseline.baseline_model(self.photos[0], dimensions, self.device) if self.with_baseline else None

    @cached_property
    def rivals(self) -> list[Model]:
        """Other owners' networks, trained for a fifth as long."""
        steps = math.ceil(_RIVAL_SHARE_OF_STEPS * self.recipe.steps_for(len(self.photos[0])))
        return [self._trained(f"rival-{n + 1}", dataclasses.replace(self.recipe, steps=steps)) for n in range(RIVALS)]

    @cached_property
    def held_out(self) -> dict[str, Samples]:
        """The outputs on held-out photos of the key's network, and of those that it is compared with."""
        models = {"Ours": self.model}
        if self.recipe.calibrated:
            models["Uncalibrated"] = uncalibrated = copy.deepcopy(self.model)
            uncalibrated.calibration = Calibration(self.recipe.design.dimensions).to(self.device)
        name = "Uncalibrated, no variance loss" if self.recipe.calibrated else "No variance loss"
        models[name] = self._trained(
            "no-variance", dataclasses.replace(self.recipe, variance_weight=0, calibrated=False)
        )
        if self.baseline:
            models[baseline.NAME] = self.baseline
        return {name: held_out_outputs(model, self.photos[1]) for name, model in models.items()}

    def marks(
        self, optimiser: str = "paper", psnr: float = PAPER_PSNR, form: Form = "aligned", *, single: bool = False
    ) -> Marks:
        """The test pictures, marked; by default as in the paper's main experiment."""
        settings = optimiser, psnr, form, single
        if settings not in self._marks:
            signatures = signatures_for(self.model, self.rasters, form, single=single)
            self._marks[settings] = Marks.made(self.model, self.rasters, signatures, OPTIMISERS[optimiser], psnr)
        return self._marks[settings]

    def scale(self) -> str:
        """What every figure rests on, in words."""
        design, photos = self.recipe.design, len(self.photos[0])
        return (
            f"A {design.architecture} network at {design.side}x{design.side}, trained for "
            f"{self.recipe.steps_for(photos)} steps of {self.recipe.batch} on {photos} photos, with "
            f"{len(self.photos[1])} held out; {len(self.rasters)} test pictures."
        )

    def _trained(self, name: str, recipe: Recipe) -> Model:
        return train_model(recipe, *self.photos, self.folder / name, self.device, self.deadline)
