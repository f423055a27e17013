"""How much a mark changes a picture, by PSNR, SSIM and SSIMULACRA 2."""

from __future__ import annotations

import importlib
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image

from underprint.bench.watermark.common import Table, by_row
from underprint.bench.watermark.sample import Sample
from underprint.bench.watermark.tools import Tool
from underprint.errors import CapacityError
from underprint.pictures import Pixels
from underprint.watermark.luma import psnr_between

SCREEN_SIDE = 1400


def quality(tools: Mapping[str, Tool], sample: Sample) -> Table:
    """Each measure's mean and least. A picture larger than a screen is judged fitted to it, and by its middle."""
    return by_row({name: _summary(pictures) for name, pictures in sample.each(tools, _scores).items()})


def _summary(pictures: list[dict[str, float]]) -> dict[str, float]:
    summary: dict[str, float] = {}
    for name in dict.fromkeys(name for scores in pictures for name in scores):
        values = [scores[name] for scores in pictures if name in scores]
        summary |= {f"{name}, mean": float(np.mean(values)), f"{name}, least": min(values)}
    return summary | {"pictures": len(pictures), "refused": pictures.count({})}


def _scores(tool: Tool, number: int, picture: Pixels) -> dict[str, float]:
    try:
        marked = tool.mark(picture, tool.payload(number), number)
    except CapacityError:
        return {}
    middles = _middle(picture), _middle(marked)
    scores = {
        "PSNR": psnr_between(picture, marked),
        "SSIM": float(importlib.import_module("skimage.metrics").structural_similarity(*middles, channel_axis=2)),
        "SSIMULACRA 2 at 100%": _ssimulacra2(*middles),
    }
    if max(picture.shape) > SCREEN_SIDE:
        scores["SSIMULACRA 2 fitted"] = _ssimulacra2(_fitted(picture), _fitted(marked))
    return scores


def _middle(picture: Pixels) -> Pixels:
    top, left = (max(0, n - SCREEN_SIDE) // 2 for n in picture.shape[:2])
    return picture[top : top + SCREEN_SIDE, left : left + SCREEN_SIDE]


def _fitted(picture: Pixels) -> Pixels:
    image = Image.fromarray(picture)
    image.thumbnail((SCREEN_SIDE, SCREEN_SIDE), Image.Resampling.LANCZOS)
    return np.asarray(image)


def _ssimulacra2(original: Pixels, marked: Pixels) -> float:
    with tempfile.TemporaryDirectory() as folder:  # the package only takes files
        paths = Path(folder, "original.bmp"), Path(folder, "marked.bmp")
        for path, picture in zip(paths, (original, marked), strict=True):
            Image.fromarray(picture).save(path)
        return float(importlib.import_module("ssimulacra2").compute_ssimulacra2(*paths))
