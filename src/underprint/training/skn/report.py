"""How normal a network's output is, in words and as the paper's Figure 6."""

from __future__ import annotations

import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from scipy import stats

from underprint.pictures import write_atomic
from underprint.stats.normality import BATCH, Normality, Samples
from underprint.training.skn.photos import HELD_OUT, Photos, as_views
from underprint.watermark.trained.model import Model


def held_out_outputs(model: Model, photos: Photos) -> Samples:
    parts = torch.split(photos.with_channels(model.channels).centres(), BATCH)
    return torch.cat([model.outputs(as_views(part)) for part in parts]).double().numpy()


def normality_lines(normality: Normality) -> list[str]:
    lines = [
        f"Normality on {normality.count} held-out pictures, each test at the 5% level:",
        f"  {normality.normal:4.0%} of dimensions are normal (Kolmogorov-Smirnov)",
        f"  {normality.zero_mean:4.0%} of batches of {BATCH} have a zero mean (Hotelling)",
        f"  {normality.identity_covariance:4.0%} of batches have an identity covariance (Bartlett's correction)",
    ]
    if normality.count < HELD_OUT[0]:
        lines.append(f"So few pictures pass easily; a folder of {2 * HELD_OUT[0]} or more gives a full report.")
    return lines


def save_normality_figure(outputs: Mapping[str, Samples], path: Path) -> None:
    """For each named network, its covariance above, and below it the range of its dimensions' densities."""
    figure = Figure(figsize=(3.6 * len(outputs), 5.6), layout="constrained")
    values = np.linspace(-4, 4, 161)
    columns = figure.subplots(2, len(outputs), squeeze=False).T
    for (above, below), (name, samples) in zip(columns, outputs.items(), strict=True):
        figure.colorbar(above.imshow(Normality.of(samples).covariance, cmap="RdBu_r", vmin=-1.5, vmax=1.5), shrink=0.8)
        above.set_title(f"{name}\ncovariance")
        densities = np.array([stats.gaussian_kde(column)(values) for column in samples.T])
        below.fill_between(values, densities.min(0), densities.max(0), alpha=0.3, label="range")
        below.plot(values, densities.mean(0), label="mean")
        below.plot(values, stats.norm.pdf(values), "k--", label="N(0, 1)")
        below.set_title("density of each dimension")
        below.legend()
    save_figure(figure, path)


def save_figure(figure: Figure, path: Path) -> None:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=path.suffix.removeprefix("."))
    write_atomic(path, buffer.getvalue(), force=True)
