"""Tables 6 and 7, Figure 6, and false positives: how the networks behave on unmarked photos."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from scipy import stats

from underprint.bench.skn import published
from underprint.bench.skn.marks import ALPHA, PValues, draws, outputs_of, share
from underprint.bench.skn.study import Study
from underprint.bench.tables import Table
from underprint.keys.signatures import Signature
from underprint.stats.normality import Normality, Samples
from underprint.training.skn.report import held_out_outputs, save_normality_figure

_LEVELS = (0.05, 0.01, 0.001, ALPHA)
_SIGNATURES = 50_000
_SIGNATURES_AT_ONCE = 1000


def table6(study: Study) -> Table:
    measured = {name: _moments(Normality.of(outputs)) for name, outputs in study.held_out.items()}
    rows = [
        [name, *(f"{mean:.4f} ± {deviation:.4f}" for mean, deviation in moments)]
        for name, moments in (measured | published.TABLE_6).items()
    ]
    return Table(
        "Table 6: moments of the output", ["Network", "Variances", "Covariances", "Means"], rows, study.scale()
    )


def _moments(normality: Normality) -> tuple[tuple[float, float], ...]:
    diagonal = np.eye(len(normality.mean), dtype=bool)
    entries = normality.covariance[diagonal], normality.covariance[~diagonal], normality.mean
    return tuple((float(each.mean()), float(each.std())) for each in entries)


def normality(study: Study) -> Table:
    """Table 7 for the key's network alone, which needs no other to be trained."""
    return _passes("Normality", {"Ours": held_out_outputs(study.model, study.photos[1])}, study.scale())


def table7(study: Study) -> Table:
    return _passes("Table 7", study.held_out, study.scale())


def _passes(title: str, networks: Mapping[str, Samples], note: str) -> Table:
    rows = []
    for name, outputs in networks.items():
        tests = Normality.of(outputs)
        passes = tests.normal, tests.zero_mean, tests.identity_covariance_as_printed, tests.identity_covariance
        rows.append([name, *(f"{each:.0%}" for each in (*passes, tests.standard_normal))])
    rows += [[name, *(f"{each:.0%}" for each in passes), "", ""] for name, passes in published.TABLE_7.items()]
    columns = ["Network", "Normal", "Zero mean", "Identity, as printed", "Identity, corrected", "Standard normal"]
    return Table(f"{title}: shares of dimensions and batches that pass", columns, rows, note)


def figure6(study: Study) -> Table:
    save_normality_figure(study.held_out, study.folder / "figure6.png")
    return Table("Figure 6: covariance and density", [], [], "![Covariances and densities](figure6.png)")


def false_positives(study: Study) -> Table:
    own = Signature.own(study.key, study.model.design.dimensions)
    sets = {"test": outputs_of(study.model, study.rasters), "held-out": held_out_outputs(study.model, study.photos[1])}
    rows = []
    for name, outputs in sets.items():
        tests = PValues.of(outputs, [own] * len(outputs)).paper_tests()
        rows += [
            [f"{len(outputs)} {name} pictures", test, *(share(p_values, level) for level in _LEVELS)]
            for test, p_values in tests.items()
        ]
    pooled = np.concatenate(list(sets.values()))
    rates = _rates_over_signatures(pooled, draws("strangers", _SIGNATURES, study.model))
    rows.append([f"all {len(pooled)}, with {_SIGNATURES} signatures", "angle", *(f"{rate:.3g}" for rate in rates)])
    note = "The key's own two-sided signature, unless others are named. `found` is the angle test."
    return Table("False positives on unmarked pictures", ["Pictures", "Test", *map("{:g}".format, _LEVELS)], rows, note)


def _rates_over_signatures(outputs: Samples, signatures: Samples) -> Samples:
    outputs, signatures = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (outputs, signatures))
    # A uniform direction's squared cosine has this distribution, so millions of tests need no p-value each.
    thresholds = np.asarray(stats.beta.isf(_LEVELS, 0.5, (outputs.shape[1] - 1) / 2))
    rates = [
        (np.square(outputs @ part.T) >= thresholds[:, None, None]).mean((1, 2))
        for part in np.split(signatures, len(signatures) // _SIGNATURES_AT_ONCE)
    ]
    return np.asarray(np.mean(rates, axis=0))
