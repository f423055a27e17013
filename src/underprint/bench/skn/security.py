"""The four security cases: a false signature, a false network, and overwriting with new ones of each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from underprint.bench.skn.marks import (
    ALPHA,
    OPTIMISERS,
    PAPER_PSNR,
    Marks,
    PValues,
    draws,
    outputs_of,
    share,
    shares,
    signatures_for,
)
from underprint.bench.skn.study import RIVALS, Study
from underprint.bench.tables import Table
from underprint.keys.signatures import Signature
from underprint.watermark.trained.model import Model

_GUESSES = 50
_OVERWRITTEN = 48


def security(study: Study) -> Table:
    rows = [
        [
            name,
            optimiser,
            len(tests.verdict),
            shares(tests.combined),
            shares(tests.verdict),
            share(tests.verdict, ALPHA),
        ]
        for optimiser in OPTIMISERS
        for name, tests in _cases(study, optimiser)
    ]
    columns = ["Case", "Optimiser", "Trials", "Combined", "Verdict", f"Found at {ALPHA:g}"]
    note = (
        f"Every mark is at {PAPER_PSNR:g} dB. Pairs are at 0.05 and 0.01; the verdict is the test behind `found`. "
        "In the first two cases a pass is an error; after overwrites it is the first owner's mark, still there."
    )
    return Table("Security", columns, rows, note)


def _cases(study: Study, optimiser: str) -> Iterator[tuple[str, PValues]]:
    marks = study.marks(optimiser)
    outputs = np.tile(outputs_of(study.model, marks.rasters), (_GUESSES, 1))
    guesses = [Signature(tuple(each), "naive", True) for each in draws("guesses", len(outputs), study.model).tolist()]
    yield "false signature", PValues.of(outputs, guesses)
    outputs = np.concatenate([outputs_of(rival, marks.rasters) for rival in study.rivals])
    yield "false network, true signature", PValues.of(outputs, [*marks.two_sided().signatures] * RIVALS)
    yield from _overwritten(marks, [study.model] * RIVALS, optimiser, "signature")
    yield from _overwritten(marks, study.rivals, optimiser, "network")


def _overwritten(marks: Marks, models: Sequence[Model], optimiser: str, what: str) -> Iterator[tuple[str, PValues]]:
    rasters = marks.rasters[:_OVERWRITTEN]
    for times, model in enumerate(models, 1):
        signatures = signatures_for(model, rasters, "aligned", purpose=f"{what} {times}")
        rasters = Marks.made(model, rasters, signatures, OPTIMISERS[optimiser], PAPER_PSNR).rasters
        yield f"overwrite {times}, new {what}", marks.p_values(rasters)
