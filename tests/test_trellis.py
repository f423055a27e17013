import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from underprint.trellis import TrellisCode

CODE = TrellisCode((0o171, 0o133))
quick = settings(max_examples=20, deadline=None, derandomize=True, database=None)


@quick
@given(st.integers(1, 80), st.integers(0, 2**16))
def test_four_wrong_signs_are_mended(bits, seed):
    draw = np.random.default_rng(seed)
    frames = draw.integers(0, 2, (3, bits), np.uint8)
    signs = CODE.encode(frames)
    signs.reshape(3, -1)[:, draw.choice(signs[0].size, 4, replace=False)] *= -1
    assert np.array_equal(CODE.likeliest(signs), frames)


@quick
@given(st.integers(0, 2**16))
def test_both_decoders_agree_with_trying_every_message(seed):
    every = np.array(list(itertools.product((0, 1), repeat=7)), np.uint8)
    evidence = np.random.default_rng(seed).standard_normal((7 + CODE.memory, 2), np.float32)
    scores = (CODE.encode(every) * evidence).sum((1, 2))
    messages, listed = zip(*CODE.ranked(evidence), strict=True)
    assert sorted(messages) == list(range(128))
    assert listed == pytest.approx(sorted(scores, reverse=True), abs=1e-4)
    assert listed == pytest.approx(scores[list(messages)], abs=1e-4)
    assert np.array_equal(CODE.likeliest(evidence[None])[0], every[scores.argmax()])
