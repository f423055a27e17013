"""The named variants that `underprint train udh` starts from, and a run from folder to model file."""

from __future__ import annotations

import dataclasses
import hashlib
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from underprint.backend.pytorch import pick_device
from underprint.errors import OptionError
from underprint.pictures import StrPath, write_atomic
from underprint.training.curves import Curves
from underprint.training.deadline import NEVER, Deadline
from underprint.training.folder import PicturePool
from underprint.training.loop import train
from underprint.training.udh.distortions import DISTORTIONS
from underprint.training.udh.export import exported
from underprint.training.udh.keyed import KeyedDesign
from underprint.training.udh.paper import PaperDesign
from underprint.training.udh.tasks import KeyedTask, PaperTask, Schedule

MODEL_FILE = "trained.model"
PAPER_SCHEDULE = Schedule(steps=120_000, batch=44, side=128, crop=128, rate=1e-3, muon=False)


@dataclass(frozen=True)
class Recipe:
    design: KeyedDesign | PaperDesign
    schedule: Schedule

    def changed(self, **options: Any) -> Recipe:
        """This recipe with other values for fields of its design or schedule."""
        if "side" in options and self.schedule.crop == self.schedule.side:
            options.setdefault("crop", options["side"])
        schedule = {name: options.pop(name) for name in vars(self.schedule) if name in options}
        if foreign := [name for name in options if name not in vars(self.design)]:
            raise OptionError(f"this variant has no {foreign[0].replace('_', ' ')} to set; see the other variants")
        return Recipe(dataclasses.replace(self.design, **options), dataclasses.replace(self.schedule, **schedule))

    def __post_init__(self) -> None:
        design, schedule = self.design, self.schedule
        if design.distortion not in DISTORTIONS:
            raise OptionError(f"the distortion is one of {', '.join(DISTORTIONS)}, not {design.distortion!r}")
        for name, value in (vars(design) | vars(schedule)).items():
            if name == "barcode_share" and not 0 <= value <= 1:
                raise OptionError(f"the barcode share is from 0 to 1, not {value}")
            if name != "barcode_share" and type(value) in (int, float) and not 0 < value < math.inf:
                raise OptionError(f"the {name.replace('_', ' ')} must be above zero, not {value}")
        multiple = design.block if isinstance(design, KeyedDesign) else design.cover_multiple * design.secret_scale
        if schedule.side % multiple or schedule.crop % multiple or schedule.crop > schedule.side:
            raise OptionError(f"the side and the crop must be multiples of {multiple}, and the crop no larger")

    def task(self, pools: tuple[PicturePool, PicturePool], device: torch.device, seed: int) -> KeyedTask | PaperTask:
        torch.manual_seed(seed)
        if isinstance(self.design, KeyedDesign):
            return KeyedTask(self.design, self.schedule, pools, device)
        return PaperTask(self.design, self.schedule, pools, device)

    def train(self, task: KeyedTask | PaperTask, folder: Path, seed: int, deadline: Deadline = NEVER) -> Curves:
        """Train `task`, or go on with it. A run may be lengthened, but nothing else about it changed."""
        settings = vars(self.design) | vars(self.schedule) | {"seed": seed}
        return train(task, settings.pop("steps"), folder, settings, seed=seed, deadline=deadline)


RECIPES = {
    "udh": Recipe(
        KeyedDesign(
            block=4,
            latents=30,
            carriers=30,
            header_carriers=1,
            header_share=0.15,
            strength=3.03,
            distortion="mild",
            medium="file",
            depths=(2, 2, 3),
            enrich_covers=True,
            start_distortion="none",
        ),
        Schedule(steps=36_000, batch=8, side=128, crop=64, rate=2e-3),
    ),
    "udh-robust": Recipe(
        KeyedDesign(
            block=8,
            latents=12,
            carriers=28,
            header_carriers=6,
            header_share=0.45,
            strength=4.1,
            distortion="sharing",
            medium="jpeg",
            barcode_share=0.3,
            enrich_covers=True,
            start_distortion="jpeg",
        ),
        Schedule(steps=15_000, batch=8, side=128, crop=96, rate=3e-3),
    ),
    "udh-screen": Recipe(
        KeyedDesign(
            block=8,
            latents=8,
            carriers=24,
            header_carriers=16,
            header_share=0.55,
            strength=11.0,
            distortion="screen",
            medium="screen",
            depths=(1, 2, 2),
            barcode_share=0.7,
            enrich_covers=True,
        ),
        Schedule(steps=8_000, batch=8, side=128, crop=96, rate=3e-3),
    ),
    "paper": Recipe(PaperDesign(), PAPER_SCHEDULE),
    "paper-watermark": Recipe(PaperDesign(distortion="watermark"), PAPER_SCHEDULE),
    "paper-light-field": Recipe(PaperDesign(distortion="light-field"), PAPER_SCHEDULE),
}


def train_udh(
    variant: str, pictures: StrPath, folder: StrPath, *, device: str | None = None, seed: int = 0, **options: Any
) -> tuple[Path, Curves]:
    """Train a variant in `RECIPES`, changed by `options`, on a folder of `pictures`; or go on with the run in `folder`.

    Returns the model file, and the curves that are also written beside it.
    """
    if variant not in RECIPES:
        raise OptionError(f"the variant is one of {', '.join(RECIPES)}, not {variant!r}")
    recipe, where, path = RECIPES[variant].changed(**options), pick_device(device), Path(folder, MODEL_FILE)
    task = recipe.task(PicturePool.for_training(pictures, recipe.schedule.side), where, seed)
    curves = recipe.train(task, path.parent, seed)
    # Containers are tagged with the name, so that one model never takes another's for its own.
    weights = b"".join(tensor.cpu().numpy().tobytes() for tensor in task.model.state_dict().values())
    name = f"{variant}-{hashlib.sha256(weights).hexdigest()[:8]}"
    write_atomic(path, exported(task.model, name).to_bytes(), force=True)
    return path, curves
