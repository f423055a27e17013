"""How much a mark changes a picture, by PSNR, SSIM and SSIMULACRA 2."""

from __future__ import annotations

import importlib
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from underprint.bench.watermark.robustness import trials
from underprint.bench.watermark.tools import Tool
from underprint.pictures import Pixels
from underprint.watermark.luma import psnr_between

SCREEN_SIDE = 1400


def quality(tool: Tool, pictures: Iterable[Pixels]) -> dict[str, float]:
    """Each measure's mean and least. A picture larger than a screen is judged fitted to it, and by its middle."""
    scores = defaultdict(list)
    for _, picture, _, marked in trials(tool, pictures):
        if marked is None:
            continue
        middles = _middle(picture), _middle(marked)
        scores["PSNR"].append(psnr_between(picture, marked))
        scores["SSIM"].append(
            importlib.import_module("skimage.metrics").structural_similarity(*middles, channel_axis=2)
        )
        scores["SSIMULACRA 2 at 100%"].append(_ssimulacra2(*middles))
        if max(picture.shape) > SCREEN_SIDE:
            scores["SSIMULACRA 2 fitted"].append(_ssimulacra2(_fitted(picture), _fitted(marked)))
    summary: dict[str, float] = {}
    for name, values in scores.items():
        summary |= {f"{name}, mean": float(np.mean(values)), f"{name}, least": float(np.min(values))}
    return summary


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
