"""Every table and figure, by name."""

from __future__ import annotations

import functools
from collections.abc import Callable

from underprint.bench.skn.collusion import collusion
from underprint.bench.skn.detection_tables import optimisers, table8, table9, table10, table12
from underprint.bench.skn.figures import figure7, figure8
from underprint.bench.skn.normality_tables import false_positives, figure6, normality, table6, table7
from underprint.bench.skn.robustness import robustness
from underprint.bench.skn.security import security
from underprint.bench.skn.study import Study
from underprint.bench.skn.timing import table11
from underprint.bench.tables import Table

_PAPER = (table6, table7, table8, table9, table10, table11, table12, figure6, figure7, figure8, robustness, security)


def tables_of(study: Study) -> dict[str, Callable[[], Table]]:
    return {
        make.__name__: functools.partial(make, study)
        for make in (normality, optimisers, false_positives, *_PAPER, collusion)
    }
