"""How much of a payload is read blind after each edit: whole payloads, raw bits and Shannon capacity."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import stats

from underprint.bench.watermark.common import Table, checked_rgb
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


def robustness(tool: Tool, sample: Sample, groups: Groups) -> dict[str, float]:
    """The percentage of whole payloads by edit and by group, then counts. A refusal is a miss under every edit."""
    return _whole_payloads(sample.each(functools.partial(_trial, tool, _edits(groups), False)), groups)


def capacity(tool: Tool, sample: Sample, groups: Groups) -> Table:
    """Three columns: whole payloads as `robustness` gives them, raw bit accuracy, and the capacity at that accuracy."""
    trials = sample.each(functools.partial(_trial, tool, _edits(groups), True))
    shares = {name: float(np.mean([trial.accuracy.get(name, _CHANCE) for trial in trials])) for name in _edits(groups)}
    return {
        "read, %": _whole_payloads(trials, groups) | {"bits": tool.bits},
        "raw bits right, %": _with_means({name: 100 * share for name, share in shares.items()}, groups)
        | {"bits": tool.raw_bits},
        "capacity, bits": _with_means({name: shannon(share, tool.raw_bits) for name, share in shares.items()}, groups),
    }


def shannon(accuracy: float, bits: int) -> float:
    """What the best code could carry in `bits` that are each right with this chance, independently.

    >>> shannon(1, 32), shannon(0.5, 32), round(shannon(0.89, 32))
    (32.0, 0.0, 16)
    """
    return bits * (1 - float(stats.entropy([accuracy, 1 - accuracy], base=2)))


def by_row(columns: Table) -> Table:
    """The table that has these columns."""
    rows = dict.fromkeys(row for column in columns.values() for row in column)
    return {row: {name: column[row] for name, column in columns.items() if row in column} for row in rows}


def _trial(tool: Tool, edits: Mapping[str, Edit], count_bits: bool, number: int, picture: Pixels) -> Trial:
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
