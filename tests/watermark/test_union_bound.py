"""What the proof in docs/statistics.md asks of a search, and the rate of false finds that results."""

import math

import numpy as np
import pytest
from PIL import Image, ImageOps

import underprint as up
from underprint.pictures import as_raster
from underprint.stats.tails import shares
from underprint.watermark.instant.format.fields import Filters
from underprint.watermark.instant.search import reader
from underprint.watermark.instant.search.following import Follower
from underprint.watermark.instant.search.plan import Plan
from underprint.watermark.instant.search.pyramid import Pyramid
from underprint.watermark.options import Scope


@pytest.fixture(scope="module")
def crowded(photo, marked, key):
    """Two marks on top of each other, beside a third."""
    twice = up.mark(ImageOps.mirror(Image.fromarray(marked)), key, payload="later", fresh=True)
    return np.hstack([twice, up.mark(photo[::-1], key, payload="beside")])


def test_shares_add_up_to_less_than_their_weight():
    assert 0.99 < sum(math.exp(share + 3) for _, share in shares(range(100_000), -3)) < 1


def test_the_plan_reads_no_stream_of_the_signature(crowded, key, monkeypatch):
    purposes, stream = set(), up.Key.stream
    monkeypatch.setattr(
        up.Key, "stream", lambda key, purpose, *rest: purposes.add(purpose) or stream(key, purpose, *rest)
    )
    guesses = Plan(Pyramid.of(as_raster(crowded[:, 300:900])), Follower(Filters(key))).guesses(Scope.FULL, 0)
    assert sum(1 for guess, _ in guesses for _ in guess.looks) > 50
    assert purposes == {"mark/hidden", "mark/anchor", "mark/pilot"}


def test_a_search_that_goes_on_after_finds_spends_at_most_the_whole_bound(crowded, key, monkeypatch):
    spent, rescored = {}, reader.Reader.rescored

    def noting(self, reading, output, log_weight):
        spent[len(spent)] = math.exp(log_weight)
        return rescored(self, reading, output, log_weight)

    monkeypatch.setattr(reader.Reader, "rescored", noting)
    assert sorted(found.payload for found in up.detect_all(crowded, key)) == ["beside", "later", "order-42"]
    assert 0.01 < sum(spent.values()) <= 1


def false_finds(photo, marked, count):
    """The share of searches that report anything false at an alpha of 0.3, before a true find and after one."""
    false = 0
    for number in range(count):
        key = up.Key(bytes([number]) * 32)
        small = np.ascontiguousarray((photo, marked)[number % 2][::2, ::2])
        picture, true = (up.mark(small, key, payload=1, fresh=True), 1) if number % 3 == 0 else (small, 0)
        false += len(up.detect_all(picture, key, alpha=0.3, quick=number > 2)) > true
    return false / count


def test_whole_searches_keep_the_promise(photo, marked):
    assert false_finds(photo, marked, 24) <= 0.3


def test_that_check_fails_without_the_union_bound(photo, marked, monkeypatch):
    monkeypatch.setattr(reader, "log_union", lambda log_p, log_tests: min(0, log_p - reader._LOG_BARE_TESTS))
    monkeypatch.setattr(
        "underprint.watermark.instant.finder.Finder._from_find",
        lambda self, reading, look, _: iter([self._match(reading, look)]),
    )
    assert false_finds(photo, marked, 6) > 0.3
