"""The attacks that the design must outlast, and the benchmark that measures them."""

import numpy as np
import pytest
from skimage import data

import underprint as up
from underprint.bench.watermark import edits
from underprint.bench.watermark.common import squashed

pytest.importorskip("torch")
from underprint.bench.watermark import public_attacks as attacks
from underprint.bench.watermark import security


@pytest.fixture(scope="module")
def photo():
    return data.coffee()


@pytest.fixture(scope="module")
def marked(photo, key):
    return up.mark(photo, key, payload="order-42")


@pytest.mark.parametrize("then", [edits.resize(1), edits.crop(0.5), edits.turn(30, 25)], ids=["as is", "crop", "turn"])
def test_a_decoy_pilot_hides_nothing(marked, key, then):
    decoyed = attacks.without_pilot(marked, attacks.estimated_pilot([marked]), 42, decoys=1)
    assert up.detect(then(decoyed, np.random.default_rng(0)), key).payload == "order-42"


def test_a_pilot_alone_is_no_evidence(photo, marked, key):
    plane = attacks.working_plane(photo)
    texture = attacks.Texture(plane, attacks.CLEAN, 48)
    copied = attacks.changed(photo, texture.filtered(texture.response(attacks.estimated_pilot([marked]))), 36)
    assert not up.detect(copied, key).found


@pytest.mark.parametrize("gated", [False, True])
def test_matching_textures_forges_nothing(photo, key, gated):
    forged = attacks.matched(squashed(data.rocket()), up.mark(squashed(photo), key), 36, gated=gated)
    assert not up.detect(forged, key).found


def test_the_fitting_attack_works_only_with_leaked_filters(photo, key):
    pictures = [np.rot90(p, n) for p in (photo, data.astronaut(), data.chelsea()) for n in range(4)]
    collection, target = security.Collection(key, pictures), squashed(data.rocket())
    fits = collection.fitted(12, control=True), security.FittedKey(collection.marked, up.Key(bytes(32)), 40)
    forgeries = [attacks.changed(target, fit.mark_for(target, 36), 36) for fit in fits]
    assert [up.detect(forgery, key).found for forgery in forgeries] == [True, False]
