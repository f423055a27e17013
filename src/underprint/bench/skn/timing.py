"""Table 11: the time to mark and to detect."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Sequence

from underprint.bench.skn import baseline, published
from underprint.bench.skn.marks import FAINT_PSNR, OPTIMISERS, PAPER_PSNR, Marks, signatures_for
from underprint.bench.skn.study import Study
from underprint.bench.tables import Table
from underprint.pictures import Raster
from underprint.watermark.trained.model import Model

_PICTURES, _BASELINE_PICTURES = 24, 2


def table11(study: Study) -> Table:
    # Other programs hardly move a process's CPU time, but a GPU's work only shows on the wall clock.
    on_cpu = study.device.type == "cpu"
    measure = functools.partial(_seconds, time.process_time if on_cpu else time.perf_counter)
    rasters = study.rasters[:_PICTURES]
    times = {
        f"{name} optimiser, {psnr:g} dB{', in batches' * batched}": measure(study.model, rasters, name, psnr, batched)
        for name, psnr, batched in [
            ("paper", PAPER_PSNR, False),
            ("default", PAPER_PSNR, False),
            ("default", FAINT_PSNR, False),
            ("paper", PAPER_PSNR, True),
            ("default", PAPER_PSNR, True),
            ("default", FAINT_PSNR, True),
        ]
    }
    if study.baseline:
        times[baseline.NAME] = measure(study.baseline, rasters[:_BASELINE_PICTURES], "paper", PAPER_PSNR, False)
    reference = next(iter(times.values()))[0]
    rows = [[name, f"{mark:.3f}", mark / reference, f"{detect:.4f}"] for name, (mark, detect) in times.items()]
    rows += [
        [f"{name} (RTX 3090)", f"{mark:g}", "", f"{detect:g}"] for name, (mark, detect) in published.TABLE_11.items()
    ]
    note = f"Seconds of {'process CPU' if on_cpu else 'wall'} time for each of {len(rasters)} pictures."
    return Table("Table 11: time", ["Method", "Mark", "Ratio to the first", "Detect"], rows, note)


def _seconds(
    clock: Callable[[], float], model: Model, rasters: Sequence[Raster], optimiser: str, psnr: float, batched: bool
) -> tuple[float, float]:
    def timed(batch: Sequence[Raster]) -> tuple[float, float]:
        signatures = signatures_for(model, batch, "aligned")
        start = clock()
        marks = Marks.made(model, batch, signatures, OPTIMISERS[optimiser], psnr)
        marked = clock()
        marks.p_values()
        return marked - start, clock() - marked

    batches = [rasters] if batched else [[raster] for raster in rasters]
    timed(batches[0][: model.chunk])  # kernels are chosen on first use
    marking, detecting = zip(*map(timed, batches), strict=True)
    return sum(marking) / len(rasters), sum(detecting) / len(rasters)
