"""The false-positive promise, on pictures that the key did not mark."""

import itertools
import math

import numpy as np
import pytest

import underprint as up
from underprint.bench.watermark import calibration
from underprint.stats.tails import log_sign_tail
from underprint.watermark.instant import fields, signature
from underprint.watermark.instant.bands import SIGNATURE

ALPHA, KEYS = 0.1, 12


@pytest.fixture(scope="module")
def searches(photo):
    draw = np.random.default_rng(0)
    makers = calibration.awkward_kinds([photo]).values()
    return [calibration.search_outputs(make(draw), up.Key(draw.bytes(32))) for make in makers]


def false_positive_rate(searches):
    draw = np.random.default_rng(1)
    log_p = [calibration.search_log_p(outputs, up.Key(draw.bytes(32))) for outputs in searches for _ in range(KEYS)]
    return np.mean(np.array(log_p) <= math.log(ALPHA))


def test_whole_searches_keep_the_promise(searches):
    assert false_positive_rate(searches) <= ALPHA


def test_that_check_fails_without_the_union_bound(searches, monkeypatch):
    monkeypatch.setattr(signature, "log_union", lambda log_p, log_tests: log_p)
    assert false_positive_rate(searches) > 5 * ALPHA


def test_the_tail_bound_holds_exactly_for_short_vectors(draw):
    signs = np.array(list(itertools.product((-1, 1), repeat=12)))
    for vector in (np.ones(12), np.eye(12)[0], draw.standard_normal(12), draw.standard_cauchy(12)):
        scores = signs @ vector / np.linalg.norm(vector)
        for level in np.linspace(-1, 3.5, 40):
            assert np.mean(scores >= level) <= math.exp(log_sign_tail(level))


def test_the_looks_do_not_depend_on_the_signature(marked, key, monkeypatch):
    purposes, stream = set(), up.Key.stream
    monkeypatch.setattr(
        up.Key, "stream", lambda key, purpose, *rest: purposes.add(purpose) or stream(key, purpose, *rest)
    )
    assert len(calibration.search_outputs(marked[50:, 80:], key)) > 20
    assert purposes == {"mark/hidden", "mark/anchor", "mark/pilot"}


def test_signs_are_fair_and_streams_unrelated(key):
    streams = np.array([fields.signs(key, purpose, 40_000, n) for purpose in ("bare", "carrier") for n in range(3)])
    assert np.abs(streams.mean(1)).max() < 0.02
    assert np.abs(np.corrcoef(streams) - np.eye(6)).max() < 0.02


@pytest.mark.parametrize("scale", [0, 1e-44, 1e-30, 1e-23, 1e25, np.inf, np.nan])
def test_an_output_of_any_magnitude_is_no_evidence(key, draw, scale):
    output = (draw.standard_normal(SIGNATURE.count) * scale).astype(np.float32)
    assert signature.Reader(signature.Signatures(key)).read(output).log_p == 0
