"""The supplement's Figures 1 to 4."""

from __future__ import annotations

from pathlib import Path

import torch
from torch import Tensor

from underprint import pictures
from underprint.training.curves import Curves, Line, line, save_chart
from underprint.training.udh.distortions import stored
from underprint.training.udh.paper import PaperHiding

_DISTANCES = 13
_KEPT_CHANNELS = ((1, 1, 1), (1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 1, 1), (1, 0, 1), (1, 1, 0))
_COLUMNS = 4


def training_curves(curves: dict[str, Curves], path: Path) -> None:
    panels = {
        figure: {name: line(points, figure) for name, points in curves.items()}
        for figure in ("cover APD", "secret APD")
    }
    save_chart(panels, "step", path)


@torch.no_grad()
def pixel_influence(model: PaperHiding, covers: Tensor, secrets: Tensor, path: Path) -> None:
    """The APD, by distance, that comes of setting the middle pixel to zero."""
    middle = covers.shape[2] // 2
    kept = torch.ones_like(covers[:1, :1])
    kept[..., middle, middle] = 0
    residual, changed = model.residual(covers, secrets), model.residual(covers, secrets * kept)
    revealed = model.reveal(covers + residual)
    differences = {
        "secret on residual": changed - residual,
        "residual on revealed": model.reveal(covers + residual * kept) - revealed,
        "secret on revealed": model.reveal(covers + changed) - revealed,
    }
    panels = {title: {"APD": _by_distance(difference, middle)} for title, difference in differences.items()}
    save_chart(panels, "distance in pixels", path)


@torch.no_grad()
def channel_dropout(model: PaperHiding, covers: Tensor, secrets: Tensor, path: Path) -> None:
    """A row of revealed secrets for each choice of the residual's channels."""
    covers, masks = covers[:_COLUMNS], torch.tensor(_KEPT_CHANNELS).to(covers)[..., None, None]
    residual = model.residual(covers, secrets[:_COLUMNS])
    _save_sheet([model.reveal(stored(covers + residual * mask)) for mask in masks], path)


@torch.no_grad()
def many_in_many(model: PaperHiding, covers: Tensor, secrets: Tensor, path: Path) -> None:
    """One sample's covers and then secrets, above its containers and then revealed secrets."""
    covers, secrets = covers[:1], secrets[:1]
    containers = stored(covers + model.residual(covers, secrets))
    rows = (torch.cat([covers, secrets], 1), torch.cat([containers, model.reveal(containers)], 1))
    _save_sheet([torch.unflatten(row[0], 0, (-1, 3)) for row in rows], path)


def _by_distance(difference: Tensor, middle: int) -> Line:
    offsets = (torch.arange(difference.shape[2]) - middle).abs()
    rings, size = torch.maximum(offsets[:, None], offsets), difference.abs().mean((0, 1)).cpu()
    return list(range(_DISTANCES)), [float(size[rings == distance].mean()) for distance in range(_DISTANCES)]


def _save_sheet(rows: list[Tensor], path: Path) -> None:
    sheet = torch.cat([torch.cat(list(row), 2) for row in rows], 1)
    pixels = stored(sheet).permute(1, 2, 0).byte().cpu().numpy()
    pictures.write_atomic(path, pictures.encode(None, pixels, "PNG"), force=True)
