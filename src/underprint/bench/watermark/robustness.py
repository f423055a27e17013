"""How often a whole payload is read blind after each edit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from underprint.bench.watermark.common import Table
from underprint.bench.watermark.edits import GROUPS
from underprint.bench.watermark.tools import Tool
from underprint.errors import CapacityError
from underprint.pictures import Pixels


def trials(tool: Tool, pictures: Iterable[Pixels]) -> Iterator[tuple[int, Pixels, bytes, Pixels | None]]:
    """Each picture's number, itself, a payload, and its marked copy unless the tool refused it."""
    for trial, picture in enumerate(pictures):
        payload = np.random.default_rng(trial).bytes(tool.payload_bytes)
        try:
            marked = tool.mark(picture, payload, trial)
        except (CapacityError, RuntimeError):  # invisible-watermark refuses with the second
            marked = None
        yield trial, picture, payload, marked


def robustness(tool: Tool, pictures: Iterable[Pixels], groups: Sequence[str]) -> dict[str, float]:
    """Percentages by edit and by group, then counts. A refused picture is a miss under every edit."""
    edits = {name: edit for group in groups for name, edit in GROUPS[group].items()}
    hits: Counter[str] = Counter()
    counts = dict.fromkeys(("pictures", "refused", "wrong payloads", "unmarked but found"), 0)
    for trial, picture, payload, marked in trials(tool, pictures):
        counts["pictures"] += 1
        counts["unmarked but found"] += tool.read(picture, trial) is not None
        if marked is None:
            counts["refused"] += 1
            continue
        for name, edit in edits.items():
            answer = tool.read(
                np.ascontiguousarray(edit(marked, np.random.default_rng([trial, *name.encode()]))), trial
            )
            hits[name] += answer == payload
            counts["wrong payloads"] += answer not in (None, b"", payload)
    shares = {name: 100 * hits[name] / max(1, counts["pictures"]) for name in edits}
    means = {group: float(np.mean([shares[name] for name in GROUPS[group]])) for group in groups}
    return shares | means | counts


def by_tool(columns: Mapping[str, Mapping[str, float]]) -> Table:
    """A table with one column for each tool."""
    rows = dict.fromkeys(row for column in columns.values() for row in column)
    return {row: {tool: column[row] for tool, column in columns.items() if row in column} for row in rows}
