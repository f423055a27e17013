"""An attack on the small network from pictures that share one signature, by someone who has only our source.

The network is close to a weighted sum of the third moments of a picture's texture, and every mark moves those moments
along one line. The attacker finds that line from marked pictures, then pushes a picture along it or back.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from underprint.bench.skn.marks import ALPHA, FAINT_PSNR, OPTIMISERS, Marks, share
from underprint.bench.skn.study import Study, rasters_of
from underprint.bench.tables import Table
from underprint.keys.signatures import Signature
from underprint.pictures import Raster
from underprint.watermark.trained.architectures import texture_of
from underprint.watermark.trained.canvas import Canvases, painted, rms_of
from underprint.watermark.trained.model import Model
from underprint.watermark.trained.optimisers import with_rms

FORGERY_PSNR, REMOVAL_PSNR = 36.0, 42.0

_COLLECTED = (1, 10, 100)
_UNMARKED = 1000
_WINDOW = 9  # pixels of texture on a side, within which three are multiplied
_RIDGE = 1.0  # of the moments' mean variance over the unmarked pictures
_STEPS = 8
_CHUNK = 8


def collusion(study: Study) -> Table:
    title = "Forging and removing with pictures that share a signature"
    if study.recipe.design.architecture != "texture":
        return Table(title, [], [], "This attack is on the small network only.")
    model, own = study.model, Signature.own(study.key, study.model.design.dimensions)

    def marked(rasters: Sequence[Raster]) -> Marks:
        return Marks.made(model, rasters, [own] * len(rasters), OPTIMISERS["default"], FAINT_PSNR)

    photos = rasters_of(study.photos[0].centres()[: _UNMARKED + _COLLECTED[-1]])
    split = min(_COLLECTED[-1], len(photos) // 2)
    collected, unmarked = _moments_of(marked(photos[:split]).rasters, model), _moments_of(photos[split:], model)
    targets = marked(study.rasters)

    def found(rasters: Sequence[Raster]) -> str:
        return share(targets.p_values(rasters).verdict, ALPHA)

    def attacked(name: str, pictures: Tensor) -> list[str]:
        weights = _fitted_weights(pictures, unmarked)
        forged = _pushed(study.rasters, model, weights, FORGERY_PSNR, remove=False)
        return [name, found(forged), found(_pushed(targets.rasters, model, weights, REMOVAL_PSNR, remove=True))]

    rows = [
        ["no attack", found(study.rasters), found(targets.rasters)],
        *(attacked(f"{count:,} marked", collected[:count]) for count in _COLLECTED if count <= len(collected)),
        attacked("control: 10 unmarked", unmarked[:10]),
    ]
    columns = [
        "The attacker has",
        f"Forged at {FORGERY_PSNR:g} dB",
        f"Still found after removal at {REMOVAL_PSNR:g} dB",
    ]
    note = f"Found at {ALPHA:g}. Marks are the key's own, at {FAINT_PSNR:g} dB. {study.scale()}"
    return Table(title, columns, rows, note)


def _moments(views: Tensor) -> Tensor:
    """The mean product of a pixel of texture and two of its neighbours, for each pair of neighbours."""
    neighbours = functional.unfold(texture_of(views), _WINDOW)
    products = (neighbours * neighbours[:, _WINDOW**2 // 2, None]) @ neighbours.mT
    return products.flatten(1) / neighbours.shape[2]


def _moments_of(rasters: Sequence[Raster], model: Model) -> Tensor:
    parts = (rasters[start : start + _CHUNK] for start in range(0, len(rasters), _CHUNK))
    return torch.cat([_moments(Canvases.of(part, model).views) for part in parts])


def _fitted_weights(marked: Tensor, unmarked: Tensor) -> Tensor:
    """The weights that best tell marked pictures from others. A mark may point either way, so this is a main axis."""
    _, deviations, axes = torch.linalg.svd(unmarked, full_matrices=False)
    shrinkage = 1 - (1 + deviations.square() / (_RIDGE * unmarked.square().sum(0).mean())).rsqrt()

    def whitened(moments: Tensor) -> Tensor:
        return torch.sub(moments, (moments @ axes.T * shrinkage) @ axes)

    return whitened(torch.linalg.svd(functional.normalize(whitened(marked)), full_matrices=False).Vh[0])


def _pushed(rasters: Sequence[Raster], model: Model, weights: Tensor, psnr: float, *, remove: bool) -> list[Raster]:
    """Each picture with its weighted moments pushed as far as `psnr` allows: away from zero, or back through it."""
    results, rms = [], rms_of(psnr)
    for start in range(0, len(rasters), _CHUNK):
        part = rasters[start : start + _CHUNK]
        canvases = Canvases.of(part, model)
        change = torch.zeros_like(canvases.views)
        polarities = (_moments(canvases.views) @ weights).sign() * (-1 if remove else 1)
        for step in range(_STEPS):
            scores = _moments(canvases.seen_with(change.requires_grad_())) @ weights
            (slope,) = torch.autograd.grad(scores @ polarities, change)
            change = with_rms(change.detach() + with_rms(slope, rms * math.pow(1 + step, -0.7)), rms)
        results += [Raster(painted(*pair, psnr)) for pair in zip(part, change, strict=True)]
    return results
