"""Hiding's speed, as ratios to the paper's R in the same runtime on the same machine."""

from __future__ import annotations

import time
import timeit
from collections.abc import Callable
from functools import partial

from underprint.bench.tables import Table
from underprint.extras import need_extra
from underprint.hiding import METHODS, hide, reveal
from underprint.keys import Key
from underprint.pictures import Pixels

_REPEATS = 5


def against_paper(cover: Pixels, secret: Pixels) -> Table:
    need_extra("train", "timing the paper's R")
    from underprint.training.udh.export import exported
    from underprint.training.udh.paper import PaperDesign, PaperHiding

    paper = exported(PaperHiding(PaperDesign()), "paper")
    baseline, key = _seconds(partial(paper.run, "reveal0", cover.transpose(2, 0, 1))), Key.generate()
    rows = []
    for method in METHODS:
        hiding = _seconds(partial(hide, cover, secret, key, method))
        revealing = _seconds(partial(reveal, hide(cover, secret, key, method), key))
        rows.append([method, 1000 * hiding, 1000 * revealing, baseline / revealing])
    note = f"The paper's R alone takes {1000 * baseline:.0f} ms."
    return Table("Speed", ["Method", "`hide`, ms", "`reveal`, ms", "Times as fast as the paper's R"], rows, note)


def _seconds(call: Callable[[], object]) -> float:
    """Processor time, which other work on the machine does not stretch."""
    return min(timeit.repeat(call, timer=time.process_time, number=1, repeat=_REPEATS))
