"""The false-positive promise, on pictures that the key did not mark."""

import math

import numpy as np
import pytest
from skimage import data

import underprint as up
from underprint.bench.watermark import calibration
from underprint.watermark.instant.search import reader

ALPHA, KEYS = 0.1, 12


@pytest.fixture(scope="module")
def searches():
    draw = np.random.default_rng(0)
    makers = calibration.awkward_kinds([data.coffee()]).values()
    return [calibration.search_outputs(make(draw), up.Key(draw.bytes(32))) for make in makers]


def false_positive_rate(searches):
    draw = np.random.default_rng(1)
    log_p = [calibration.search_log_p(outputs, up.Key(draw.bytes(32))) for outputs in searches for _ in range(KEYS)]
    return np.mean(np.array(log_p) <= math.log(ALPHA))


def test_whole_searches_keep_the_promise(searches):
    assert false_positive_rate(searches) <= ALPHA


def test_that_check_fails_without_the_union_bound(searches, monkeypatch):
    monkeypatch.setattr(reader, "log_union", lambda log_p, log_tests: log_p - reader._LOG_BARE_TESTS)
    assert false_positive_rate(searches) > 5 * ALPHA
