"""The presets."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass

from underprint.errors import OptionError
from underprint.watermark.trained.model import Design


@dataclass(frozen=True)
class Recipe:
    """How to train a key.

    Attributes:
        steps: None for the paper's 15 passes over the pictures.
        stepped_rate: whether the rate falls tenfold after a third of the steps, rather than evenly to zero.
        marking_weight: for a loss that is not in the paper, and rewards a network whose marks outlast edits.
        calibrated: whether a last layer is fitted after training, which is not in the paper either.
    """

    design: Design
    steps: int | None
    batch: int
    rate: float
    stepped_rate: bool
    variance_weight: float = 2.5
    marking_weight: float = 0.0
    calibrated: bool = False

    def __post_init__(self) -> None:
        if self.steps is not None and self.steps < 1:
            raise OptionError(f"training takes at least one step, not {self.steps}")
        if self.batch <= self.design.dimensions:
            raise OptionError(f"a batch needs more than {self.design.dimensions} pictures, to have a full covariance")
        if not 0 < self.rate < math.inf:
            raise OptionError(f"the learning rate is a number above zero, not {self.rate}")

    def steps_for(self, pictures: int) -> int:
        return self.steps or math.ceil(_PAPER_EPOCHS * pictures / self.batch)


_PAPER_EPOCHS = 15

PRESETS = {
    "small": Recipe(Design("texture"), 1500, 96, 1e-2, stepped_rate=False, marking_weight=100, calibrated=True),
    "paper": Recipe(Design("resnet18"), None, 256, 1e-3, stepped_rate=True),
}


def recipe_for(
    preset: str,
    *,
    steps: int | None = None,
    batch: int | None = None,
    rate: float | None = None,
    side: int | None = None,
) -> Recipe:
    """A preset, with any of its scales changed."""
    if preset not in PRESETS:
        raise OptionError(f"the preset is {' or '.join(PRESETS)}, not {preset!r}")
    recipe = PRESETS[preset]
    return dataclasses.replace(
        recipe,
        design=recipe.design if side is None else dataclasses.replace(recipe.design, side=side),
        steps=recipe.steps if steps is None else steps,
        batch=recipe.batch if batch is None else batch,
        rate=recipe.rate if rate is None else rate,
    )
