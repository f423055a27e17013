"""Training curves, as a table and as a chart."""

from __future__ import annotations

import io
from collections.abc import Mapping
from pathlib import Path

from underprint.pictures import write_atomic

Curves = list[dict[str, float]]
"""One point per validation: its `step`, the mean `loss` since the last, and the task's own figures."""

Line = tuple[list[float], list[float]]


def save_curves(curves: Curves, folder: Path, *, plot: bool) -> None:
    """Write curves.csv, and curves.png if `plot`."""
    if not curves:
        return
    rows = [",".join(curves[0]), *(",".join(f"{value:.6g}" for value in point.values()) for point in curves)]
    write_atomic(folder / "curves.csv", "\n".join([*rows, ""]).encode(), force=True)
    if plot:
        panels = {name: {name: line(curves, name)} for name in curves[0] if name != "step"}
        save_chart(panels, "step", folder / "curves.png")


def line(curves: Curves, name: str) -> Line:
    return [point["step"] for point in curves], [point[name] for point in curves]


def save_chart(panels: Mapping[str, Mapping[str, Line]], across: str, path: Path) -> None:
    """A row of titled panels, each with its named lines."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3.4 * len(panels), 2.8), layout="constrained")
    for axes, (title, lines) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        for label, (xs, ys) in lines.items():
            axes.plot(xs, ys, marker=".", label=label)
        axes.set(title=title, xlabel=across)
        if len(lines) > 1:
            axes.legend()
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    write_atomic(path, buffer.getvalue(), force=True)
