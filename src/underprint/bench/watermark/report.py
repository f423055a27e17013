"""A part's results as a table to print, and as a plot."""

from __future__ import annotations

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from underprint.bench import tables
from underprint.bench.watermark.common import Table
from underprint.pictures import write_atomic

_NOT_PLOTTED = (
    *("pictures", "refused", "wrong payloads", "unmarked but found", "trials", "bits"),
    *("mean PSNR", "least PSNR", "peak MB"),
)
_UNITS = {"robustness": "% read", "speed": "milliseconds", "forgery": "%", "removal": "%"}


def plotted(name: str, measure: Callable[[], Table], folder: Path) -> tables.Table:
    """Measure the part called `name`, and draw it as NAME.png in `folder`."""
    table = measure()
    _plot(name, table, folder / f"{name}.png")
    return tables.Table.of_records(name, [{_UNITS.get(name, ""): row, **cells} for row, cells in table.items()])


def _plot(name: str, table: Table, path: Path) -> None:
    shown = {row: cells for row, cells in table.items() if row not in _NOT_PLOTTED}
    figure = Figure(figsize=(5, 4) if name == "calibration" else (8, 1.5 + 0.3 * len(shown)), layout="constrained")
    axes = figure.subplots()
    if name == "calibration":
        _rates(axes, shown)
    else:
        _bars(axes, shown)
        axes.set(title=name, xlabel=_UNITS.get(name, ""), xscale="log" if name == "speed" else "linear")
    figure.legend(loc="outside lower center", ncols=3)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    write_atomic(path, buffer.getvalue(), force=True)


def _columns(table: Table) -> list[str]:
    return list(dict.fromkeys(column for cells in table.values() for column in cells if column not in _NOT_PLOTTED))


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
