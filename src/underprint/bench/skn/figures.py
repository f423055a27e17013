"""Figures 7 and 8: what the marks look like."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from underprint.bench.skn.marks import FAINT_PSNR, OPTIMISERS, PAPER_PSNR, Marks, signatures_for
from underprint.bench.skn.study import Study
from underprint.bench.tables import Table
from underprint.pictures import Raster
from underprint.training.skn.report import save_figure
from underprint.watermark.trained.model import Model


def figure7(study: Study) -> Table:
    methods = {f"{name} optimiser": (study.model, name) for name in OPTIMISERS}
    if study.baseline:
        methods["ResNet-50 stand-in"] = study.baseline, "paper"
    _save_sheet(methods, study.rasters[:2], study.folder / "figure7.png")
    return Table("Figure 7: the methods compared", [], [], "![Each method at two strengths](figure7.png)")


def figure8(study: Study) -> Table:
    _save_sheet(
        {"default optimiser": (study.model, "default")},
        study.rasters[2:8] or study.rasters,
        study.folder / "figure8.png",
    )
    return Table("Figure 8: examples", [], [], "![Marked pictures at two strengths](figure8.png)")


def _save_sheet(methods: Mapping[str, tuple[Model, str]], originals: Sequence[Raster], path: Path) -> None:
    columns = {"original": originals}
    for name, (model, optimiser) in methods.items():
        signatures = signatures_for(model, originals, "aligned")
        for psnr in PAPER_PSNR, FAINT_PSNR:
            marks = Marks.made(model, originals, signatures, OPTIMISERS[optimiser], psnr)
            columns[f"{name}\n{psnr:g} dB"] = marks.rasters
    figure = Figure(figsize=(1.6 * len(columns), 1.6 * len(originals) + 0.4), layout="constrained")
    grid = figure.subplots(len(originals), len(columns), squeeze=False)
    for panels, (title, rasters) in zip(grid.T, columns.items(), strict=True):
        panels[0].set_title(title, fontsize=9)
        for panel, raster in zip(panels, rasters, strict=True):
            panel.imshow(raster.colour)
            panel.set_axis_off()
    save_figure(figure, path)
