"""How much of a payload is read blind after each edit: whole payloads, raw bits and Shannon capacity."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import stats

from underprint.bench.watermark.common import Table, by_row, checked_rgb
from underprint.bench.watermark.edits import Edit
from underprint.bench.watermark.sample import Sample
from underprint.bench.watermark.tools import Tool
from underprint.errors import CapacityError
from underprint.pictures import Pixels
from underprint.watermark.luma import psnr_between

Groups = Mapping[str, Mapping[str, Edit]]

_CHANCE = 0.5


@dataclass
class Trial:
    """One picture, marked and then edited in every way. If it was refused, it has no PSNR and nothing was read."""

    unmarked_found: bool
    psnr: float | None = None
    wrong_payloads: int = 0
    read: set[str] = field(default_factory=set)
    accuracy: dict[str, float] = field(default_factory=dict)


def robustness(tools: Mapping[str, Tool], sample: Sample, groups: Groups) -> Table:
    """The percentage of whole payloads by edit and by group, then counts. A refusal is a miss under every edit."""
    trials = sample.each(tools, functools.partial(_trial, _edits(groups), False))
    return by_row({name: _whole_payloads(trials[name], groups) for name in tools})


def capacity(tools: Mapping[str, Tool], sample: Sample, groups: Groups) -> Table:
    """For each tool: whole payloads as `robustness` gives them, raw bit accuracy, and the capacity at that accuracy."""
    edits, columns = _edits(groups), {}
    for name, trials in sample.each(tools, functools.partial(_trial, edits, True)).items():
        shares = {edit: float(np.mean([trial.accuracy.get(edit, _CHANCE) for trial in trials])) for edit in edits}
        percentages = {edit: 100 * share for edit, share in shares.items()}
        capacities = {edit: shannon(share, tools[name].raw_bits) for edit, share in shares.items()}
        columns[f"{name}: read, %"] = _whole_payloads(trials, groups) | {"bits": tools[name].bits}
        columns[f"{name}: raw bits right, %"] = _with_means(percentages, groups) | {"bits": tools[name].raw_bits}
        columns[f"{name}: capacity, bits"] = _with_means(capacities, groups)
    return by_row(columns)


def shannon(accuracy: float, bits: int) -> float:
    """What the best code could carry in `bits` that are each right with this chance, independently.

    >>> shannon(1, 32), shannon(0.5, 32), round(shannon(0.89, 32))
    (32.0, 0.0, 16)
    """
    return bits * (1 - float(stats.entropy([accuracy, 1 - accuracy], base=2)))


def _trial(edits: Mapping[str, Edit], count_bits: bool, tool: Tool, number: int, picture: Pixels) -> Trial:
    trial, payload = Trial(tool.read(picture, number) is not None), tool.payload(number)
    try:
        marked = tool.mark(picture, payload, number)
    except CapacityError:
        return trial
    trial.psnr = psnr_between(picture, marked)
    for name, edit in edits.items():
        edited = checked_rgb(edit(marked.copy(), np.random.default_rng([number, *name.encode()])), f"the edit {name}")
        answer = tool.read(edited, number)
        if answer is not None and np.array_equal(answer, payload):
            trial.read.add(name)
        elif answer is not None and len(answer):
            trial.wrong_payloads += 1
        if count_bits and tool.raw_accuracy:
            trial.accuracy[name] = tool.raw_accuracy(edited, payload, number)
        elif count_bits and answer is not None:
            trial.accuracy[name] = float(np.mean(answer == payload))
    return trial


def _edits(groups: Groups) -> dict[str, Edit]:
    return {name: edit for group in groups.values() for name, edit in group.items()}


def _whole_payloads(trials: Sequence[Trial], groups: Groups) -> dict[str, float]:
    shares = {name: 100 * float(np.mean([name in trial.read for trial in trials])) for name in _edits(groups)}
    psnrs = [trial.psnr for trial in trials if trial.psnr is not None]
    counts = {
        "pictures": len(trials),
        "refused": len(trials) - len(psnrs),
        "wrong payloads": sum(trial.wrong_payloads for trial in trials),
        "unmarked but found": sum(trial.unmarked_found for trial in trials),
    }
    strength = {"mean PSNR": float(np.mean(psnrs)), "least PSNR": min(psnrs)} if psnrs else {}
    return _with_means(shares, groups) | counts | strength


def _with_means(by_edit: dict[str, float], groups: Groups) -> dict[str, float]:
    return by_edit | {
        f"all {title} edits": float(np.mean([by_edit[name] for name in group])) for title, group in groups.items()
    }
