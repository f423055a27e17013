"""The robustness grid. Its edits are OpenCV's, not the ones that marking looks through."""

from __future__ import annotations

import math
from collections.abc import Callable

import cv2
import numpy as np

from underprint.bench.skn.marks import ALPHA, FAINT_PSNR, LEVELS, PAPER_PSNR, share
from underprint.bench.skn.study import Study
from underprint.bench.tables import Table
from underprint.pictures import Pixels, Raster, quantised
from underprint.pictures.operations import through_jpeg


def _blurred(colour: Pixels, kernel: float) -> Pixels:
    return cv2.GaussianBlur(colour, (int(kernel), int(kernel)), 0)


def _noisy(colour: Pixels, deviation: float) -> Pixels:
    noise = np.random.default_rng(int(colour.sum())).normal(0, 255 * deviation, colour.shape)
    return quantised(colour + noise, np.uint8)


def _rotated(colour: Pixels, degrees: float) -> Pixels:
    side = len(colour)
    return cv2.warpAffine(colour, cv2.getRotationMatrix2D(((side - 1) / 2,) * 2, degrees, 1), (side, side))


def _centre(colour: Pixels, area: float) -> Pixels:
    margin = round(len(colour) * (1 - math.sqrt(area)) / 2)
    return colour[margin : len(colour) - margin, margin : len(colour) - margin]


def _compressed(colour: Pixels, quality: float) -> Pixels:
    return through_jpeg(colour, int(quality))


GRID: dict[str, tuple[Callable[[Pixels, float], Pixels], tuple[float, ...]]] = {
    "blur, kernel": (_blurred, (3, 7, 11, 15, 19)),
    "noise, deviation": (_noisy, (0.02, 0.06, 0.1, 0.14)),
    "rotation, degrees": (_rotated, (0, 5, 10, 20, 30, 40)),
    "centre crop, area": (_centre, (0.9, 0.7, 0.5, 0.3, 0.1)),
    "JPEG, quality": (_compressed, (100, 70, 50, 30, 10)),
}
_CASES = (("paper", PAPER_PSNR), ("default", PAPER_PSNR), ("default", FAINT_PSNR))


def robustness(study: Study) -> Table:
    cases = [study.marks(optimiser, psnr) for optimiser, psnr in _CASES]
    rows = []
    for name, (edit, amounts) in GRID.items():
        for amount in amounts:
            results = [marks.p_values([Raster(edit(each.colour, amount)) for each in marks.rasters]) for marks in cases]
            cells = [f"{share(each.combined, LEVELS[0])} / {share(each.verdict, ALPHA)}" for each in results]
            rows.append([f"{name} {amount:g}", *cells])
    note = f"Aligned signatures. Pairs are the paper's combined test at {LEVELS[0]}, and `found` at {ALPHA:g}."
    return Table("Robustness", ["Edit", *(f"{optimiser}, {psnr:g} dB" for optimiser, psnr in _CASES)], rows, note)
