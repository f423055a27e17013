"""A part's results as Markdown, JSON and a plot."""

from __future__ import annotations

import io
import json
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from underprint.bench import tables
from underprint.bench.watermark.common import Table
from underprint.pictures import write_atomic

_LIBRARIES = ("underprint", "numpy", "scipy", "opencv-python-headless")
_COUNTS = ("pictures", "refused", "wrong payloads", "unmarked but found", "trials")
_UNITS = {"robustness": "% read", "speed": "milliseconds", "forgery": "%", "removal": "%"}


def markdown(name: str, table: Table) -> str:
    columns = _columns(table)
    rows = [[row, *(_cell(cells.get(column)) for column in columns)] for row, cells in table.items()]
    return tables.Table(name, [_UNITS.get(name, ""), *columns], rows).markdown()


def save(name: str, table: Table, settings: Mapping[str, object], folder: Path) -> None:
    """Write NAME.json and NAME.png."""
    versions = {library: version(library) for library in _LIBRARIES} | {"python": platform.python_version()}
    record = {"settings": settings, "versions": versions, "results": table}
    write_atomic(folder / f"{name}.json", json.dumps(record, indent=1).encode(), force=True)
    shown = {row: cells for row, cells in table.items() if row not in _COUNTS}
    figure = Figure(figsize=(5, 4) if name == "calibration" else (8, 1.5 + 0.3 * len(shown)), layout="constrained")
    axes = figure.subplots()
    if name == "calibration":
        _rates(axes, shown)
    else:
        _bars(axes, shown)
        axes.set(title=name, xlabel=_UNITS.get(name, ""), xscale="log" if name == "speed" else "linear")
    figure.legend(loc="outside lower center", ncols=5)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    write_atomic(folder / f"{name}.png", buffer.getvalue(), force=True)


def _columns(table: Table) -> list[str]:
    return list(dict.fromkeys(column for cells in table.values() for column in cells))


def _cell(value: float | None) -> str:
    return "" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.4g}"


def _bars(axes: Axes, table: Table) -> None:
    columns = _columns(table)
    for index, column in enumerate(columns):
        places = np.arange(len(table)) + 0.8 * ((index + 0.5) / len(columns) - 0.5)
        axes.barh(places, [cells.get(column, 0) for cells in table.values()], 0.8 / len(columns), label=column)
    axes.set_yticks(range(len(table)), list(table))
    axes.invert_yaxis()


def _rates(axes: Axes, table: Table) -> None:
    """Observed against promised rates. A rate of zero has no place on these axes, and is left out."""
    promised = [float(row) for row in table]
    axes.loglog(promised, promised, "k--", label="the promise")
    for column in _columns(table):
        axes.loglog(promised, [cells[column] or np.nan for cells in table.values()], "o-", label=column)
    axes.set(xlabel="promised rate (alpha)", ylabel="observed rate", title="False positives on unmarked pictures")
