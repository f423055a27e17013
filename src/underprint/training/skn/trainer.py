"""From a folder of photos to a key."""

from __future__ import annotations

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path

import torch

from underprint.backend.pytorch import pick_device
from underprint.errors import KeyFileError
from underprint.keys import Key
from underprint.keys.trained import TrainedKey
from underprint.pictures import StrPath, write_atomic
from underprint.stats.normality import Normality
from underprint.training.deadline import NEVER, Deadline
from underprint.training.loop import CHECKPOINT, train
from underprint.training.skn.photos import Photos, as_views
from underprint.training.skn.recipes import PRESETS, Recipe
from underprint.training.skn.report import held_out_outputs, normality_lines, save_normality_figure
from underprint.training.skn.task import KeyTask
from underprint.watermark.trained.model import Model

_CALIBRATION_CROPS = 16_384


@dataclass(frozen=True)
class TrainingRun:
    """A key that has been saved. `folder` holds its curves and its normality report."""

    key: TrainedKey
    normality: Normality
    folder: Path


def train_key(
    photos: StrPath,
    destination: StrPath,
    recipe: Recipe = PRESETS["small"],
    *,
    device: str | None = None,
    passphrase: str | None = None,
) -> TrainingRun:
    """Train a key and save it. A run that was stopped goes on from its checkpoint, beside `destination`."""
    if os.path.lexists(destination):
        raise KeyFileError(f"{destination} already exists, and a key never replaces a file; choose another name")
    folder, processor = Path(f"{os.fspath(destination)}.training"), pick_device(device)
    training, held_out = Photos.for_training(photos, recipe.design.side)
    model = train_model(recipe, training, held_out, folder, processor)
    key = TrainedKey(model.pack())
    key.save(destination, passphrase=passphrase)
    (folder / CHECKPOINT).unlink()  # it is the same secret, with no lock
    outputs = held_out_outputs(model, held_out)
    normality = Normality.of(outputs)
    save_normality_figure({"held-out pictures": outputs}, folder / "normality.png")
    write_atomic(folder / "normality.txt", "\n".join([*normality_lines(normality), ""]).encode(), force=True)
    return TrainingRun(key, normality, folder)


def train_model(
    recipe: Recipe, training: Photos, held_out: Photos, folder: Path, device: torch.device, deadline: Deadline = NEVER
) -> Model:
    """The finished network of the run in `folder`, which is started or resumed as need be."""
    steps = recipe.steps_for(len(training))
    settings = dataclasses.asdict(dataclasses.replace(recipe, steps=steps))
    settings["folder of pictures"] = training.digest()
    with torch.random.fork_rng(devices=[]):
        model = Model.drawn_from(Key.generate(), recipe.design).placed(device)
        training, held_out = (photos.with_channels(model.channels).to(device) for photos in (training, held_out))
        train(KeyTask(model, recipe, training, held_out), steps, folder, settings, deadline=deadline)
        model.frozen()
        if recipe.calibrated:
            torch.manual_seed(0)
            rounds = torch.split(torch.arange(_CALIBRATION_CROPS) % len(training), 256)
            outputs = torch.cat([model.outputs(as_views(training.random_crops(chosen))) for chosen in rounds])
            model.calibration.fit(outputs.to(device))
    return model
