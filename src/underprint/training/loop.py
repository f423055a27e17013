"""A resumable training loop with progress and curves, for any task."""

from __future__ import annotations

import io
import math
import pickle
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from tqdm import tqdm

from underprint.atomic import write_whole
from underprint.errors import OptionError
from underprint.pictures.storage import cannot_write
from underprint.training.curves import Curves, save_curves
from underprint.training.deadline import NEVER, Deadline, OutOfTimeError

CHECKPOINT = "checkpoint.pt"
CURVE_POINTS = 20
SAVE_SECONDS = 60
GRADIENT_LIMIT = 1.0


class Task(Protocol):
    """What the loop trains."""

    @property
    def model(self) -> nn.Module: ...

    def optimizers(self) -> Sequence[torch.optim.Optimizer]:
        """New optimizers, at their full learning rates."""

    def rate(self, step: int, steps: int) -> float:
        """The share of the full learning rate to use at `step`."""

    def loss(self, progress: float) -> Tensor:
        """The loss of one batch, drawn with PyTorch's generator. `progress` is the share of the steps taken."""

    def validate(self) -> dict[str, float]:
        """Figures on held-out pictures, for the curves."""


def train(
    task: Task, steps: int, folder: Path, settings: Mapping[str, object], *, seed: int = 0, deadline: Deadline = NEVER
) -> Curves:
    """Train until step `steps`, going on from `folder`'s checkpoint if it was made with the same `settings`.

    Each step is seeded by its number, so a run that was stopped ends with the weights of one that was not.

    Raises:
        OutOfTimeError: `deadline` passed first. At least one step is taken, so repeated calls always finish.
    """
    optimizers = task.optimizers()
    full_rates = [group["lr"] for group in _groups(optimizers)]
    done, curves, losses = 0, Curves(), []
    if state := _checkpoint(folder, settings):
        done, curves, losses = state["step"], state["curves"], state.get("losses", [])
        task.model.load_state_dict(state["model"])
        for optimizer, saved in zip(optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
    saved_at = time.monotonic()
    with tqdm(range(done + 1, steps + 1), folder.name, steps, initial=done, unit="step", disable=None) as progress:
        for step in progress:
            torch.manual_seed(seed * 2**24 + step)
            for group, full_rate in zip(_groups(optimizers), full_rates, strict=True):
                group["lr"] = full_rate * task.rate(step, steps)
            losses.append(_step(task, optimizers, (step - 1) / steps))
            if step == steps or step % math.ceil(steps / CURVE_POINTS) == 0:
                curves.append({"step": step, "loss": sum(losses) / len(losses), **_validated(task)})
                progress.set_postfix(curves[-1])
                losses.clear()
                save_curves(curves, folder, plot=False)
            stopping = step < steps and deadline.passed
            if stopping or step == steps or time.monotonic() - saved_at >= SAVE_SECONDS:
                progress_so_far = {"settings": dict(settings), "step": step, "curves": curves, "losses": losses}
                _save(folder, task, optimizers, progress_so_far)
                saved_at = time.monotonic()
            if stopping:
                raise OutOfTimeError(f"{folder.name} is at step {step:,} of {steps:,}")
    task.model.eval()
    save_curves(curves, folder, plot=True)
    return curves


def _groups(optimizers: Sequence[torch.optim.Optimizer]) -> list[dict[str, Any]]:
    return [group for optimizer in optimizers for group in optimizer.param_groups]


def _step(task: Task, optimizers: Sequence[torch.optim.Optimizer], progress: float) -> float:
    task.model.train()
    task.model.zero_grad()
    loss = task.loss(progress)
    torch.autograd.backward(loss)
    if not nn.utils.clip_grad_norm_(task.model.parameters(), GRADIENT_LIMIT).isfinite():
        raise OptionError("training diverged, and the last checkpoint is kept", hint="start again with a lower {rate}")
    for optimizer in optimizers:
        optimizer.step()
    return loss.item()


@torch.no_grad()
def _validated(task: Task) -> dict[str, float]:
    task.model.eval()
    torch.manual_seed(0)
    return task.validate()


def _save(folder: Path, task: Task, optimizers: Sequence[torch.optim.Optimizer], state: dict[str, Any]) -> None:
    buffer = io.BytesIO()
    weights = {"model": task.model.state_dict(), "optimizers": [optimizer.state_dict() for optimizer in optimizers]}
    torch.save(state | weights, buffer)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # A key's checkpoint is key material, so only its owner may read it, from the moment that it exists.
        write_whole(folder / CHECKPOINT, buffer.getvalue(), replace=True, mode=0o600)
    except OSError as error:
        raise cannot_write(folder / CHECKPOINT, error) from error


def _checkpoint(folder: Path, settings: Mapping[str, object]) -> dict[str, Any] | None:
    path = folder / CHECKPOINT
    if not path.exists():
        return None
    try:
        state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
        differing = [name for name in settings if state["settings"].get(name) != settings[name]]
    except (OSError, RuntimeError, EOFError, KeyError, TypeError, pickle.UnpicklingError) as error:
        raise OptionError(f"{path} is not a checkpoint that can be resumed; choose another folder") from error
    if differing:
        raise OptionError(f"{folder} holds a run with another {differing[0]}; repeat its options or use a new folder")
    return state
