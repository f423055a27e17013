"""The steps of the run, most valuable first, and the scales that they can be taken at."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from underprint.bench.gpu.device_tests import device_tests
from underprint.bench.gpu.tensors import tensor_timings
from underprint.bench.skn.study import Study as SknStudy
from underprint.bench.skn.tables import tables_of
from underprint.bench.tables import Table
from underprint.bench.udh.study import Study as UdhStudy
from underprint.errors import OptionError
from underprint.training.deadline import Deadline
from underprint.training.skn import recipes as skn
from underprint.training.udh import recipes as udh

# 15 passes over MS-COCO's 118,287 photos in batches of 256. A smaller folder is passed over more often.
_PAPER_SKN_STEPS = 6931

# What needs only each paper's main networks. The other tables each train more, and follow in their studies' order.
_FIRST = (
    *("tests", "tensors"),
    *("skn/normality", "skn/optimisers", "skn/false_positives", "skn/table8", "skn/table9", "skn/robustness"),
    *("udh/basic", "udh/table5", "udh/table7", "udh/table8"),
    *("skn/table11", "skn/table12", "skn/table10", "skn/figure7", "skn/figure8"),
)


@dataclass(frozen=True)
class Scale:
    """Attributes:
    further_steps: for each of UDH's variants, from the basic model; None to train each from the start.
    batches: the tensors to time, each as a count and a side.
    """

    skn: skn.Recipe
    udh: udh.Recipe
    further_steps: int | None
    test_pictures: int
    batches: Sequence[tuple[int, int]] = ((1, 512), (64, 512), (16, 1024))


SCALES = {
    "short": Scale(
        skn.recipe_for("paper", steps=_PAPER_SKN_STEPS),
        udh.RECIPES["paper"].changed(steps=10_000, muon=True, rate=0.004),
        further_steps=1500,
        test_pictures=200,
    ),
    "full": Scale(
        skn.recipe_for("paper", steps=_PAPER_SKN_STEPS), udh.RECIPES["paper"], further_steps=None, test_pictures=1000
    ),
    "toy": Scale(
        skn.recipe_for("small", steps=2, batch=33, side=32),
        udh.RECIPES["paper"].changed(steps=2, width=2, crop=32, batch=2, muon=True),
        further_steps=1,
        test_pictures=2,
        batches=((2, 192),),
    ),
}


def steps(
    scale: Scale,
    training: Path,
    testing: Path,
    unseen: Sequence[Path],
    tests: Path,
    folder: Path,
    device: torch.device,
    deadline: Deadline,
) -> dict[str, Callable[[], Table]]:
    count = scale.test_pictures
    keys = SknStudy(
        testing,
        training,
        folder / "skn",
        scale.skn,
        device,
        unseen=unseen,
        count=count,
        with_baseline=False,
        deadline=deadline,
    )
    hiding = UdhStudy(training, testing, folder / "udh", scale.udh, scale.further_steps, device, count, deadline)
    every: dict[str, Callable[[], Table]] = {
        "tests": functools.partial(device_tests, tests, device),
        "tensors": functools.partial(tensor_timings, testing, scale.batches, device),
        **{f"skn/{name}": table for name, table in tables_of(keys).items()},
        **{f"udh/{name}": table for name, table in hiding.tables().items()},
    }
    return {name: every[name] for name in (*_FIRST, *every)}


def chosen(names: Iterable[str], only: Sequence[str] | None) -> list[str]:
    """The steps that `only` names, itself or by its paper."""
    aliases = {name: {name, name.partition("/")[0]} for name in names}
    if unknown := set(only or ()).difference(*aliases.values()):
        raise OptionError(f"the steps are {', '.join(aliases)}, not {min(unknown)!r}")
    return [name for name in aliases if not only or aliases[name] & set(only)]


def name_of(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type


@contextlib.contextmanager
def tuned_convolutions() -> Iterator[None]:
    """Let cuDNN time its kernels for each shape, which pays over thousands of steps."""
    before, torch.backends.cudnn.benchmark = torch.backends.cudnn.benchmark, True
    try:
        yield
    finally:
        torch.backends.cudnn.benchmark = before
