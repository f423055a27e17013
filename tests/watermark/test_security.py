"""The attacks that the design must outlast, and the benchmark that measures them."""

import json

import numpy as np
import pytest
from PIL import Image
from skimage import data

import underprint as up
from underprint.bench.watermark import edits
from underprint.bench.watermark.common import squashed
from underprint.pictures import as_raster
from underprint.watermark.instant.fields import Filters
from underprint.watermark.instant.pyramid import Pyramid
from underprint.watermark.instant.search import Searcher
from underprint.watermark.instant.signature import Signatures

pytest.importorskip("torch")
from underprint.bench.watermark import public_attacks as attacks
from underprint.bench.watermark import security


@pytest.mark.parametrize("then", [edits.resize(1), edits.crop(0.5), edits.turn(30, 25)], ids=["as is", "crop", "turn"])
def test_a_decoy_pilot_hides_nothing(marked, key, draw, then):
    decoyed = attacks.without_pilot(marked, attacks.estimated_pilot([marked]), 42, decoys=1)
    assert up.detect(then(decoyed, draw), key).payload == "order-42"


def test_a_pilot_alone_is_no_evidence(photo, marked, key):
    plane = attacks.working_plane(photo)
    texture = attacks.Texture(plane, attacks.CLEAN, 48)
    copied = attacks.changed(photo, texture.filtered(texture.even_response(attacks.estimated_pilot([marked]))), 36)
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


def test_the_benchmark_writes_json_and_plots(underprint, photo, tmp_path):
    Image.fromarray(photo[:300, :400]).save(tmp_path / "photo.png")
    run = underprint(
        "bench watermark --no-peers --edits hard --only robustness quality -o", str(tmp_path / "out"), str(tmp_path)
    )
    assert run.code == 0
    results = {
        name: json.loads((tmp_path / f"out/{name}.json").read_text())["results"] for name in ("robustness", "quality")
    }
    assert results["robustness"]["blur 2"] == {"Underprint": 100}
    assert results["robustness"]["unmarked but found"] == {"Underprint": 0}
    assert 40 < results["quality"]["PSNR, mean"]["Underprint"] < 50
    assert Image.open(tmp_path / "out/robustness.png").format == "PNG"


def test_pictures_get_either_polarity_and_copies_the_same(photo, key):
    def polarity(picture):
        look = next(Searcher(Filters(key)).unedited_looks(Pyramid.of(as_raster(up.mark(picture, key)))))
        return np.sign(look.output @ Signatures(key).of(None, 2))

    pictures = [np.rot90(p, n) for p in (photo, data.astronaut()) for n in range(4)]
    assert {polarity(picture) for picture in pictures} == {1, -1}
    assert polarity(edits.resized(photo, 1.3, 1.3)) == polarity(photo)
