from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import stats

import underprint as up
from underprint.keys.trained import TrainedKey
from underprint.pictures import to_depth
from underprint.watermark.api import mark_many
from underprint.watermark.drawing import draw_signature
from underprint.watermark.luma import psnr_between

torch = pytest.importorskip("torch")


@pytest.fixture(scope="module")
def original(scene):
    return scene(0, 300, 400)


@pytest.fixture(scope="module")
def marked(original, key):
    return up.mark(original, key)


def test_the_default_mark_is_faint_and_found(original, marked, key):
    result = up.detect(marked, key)
    assert result.found and result.key_fingerprint == key.fingerprint
    assert result.payload is None and result.geometry is None
    assert result.log10_p == result.tests.log10_angle < -10
    assert 42 <= psnr_between(original, marked) < 42.2


def test_an_unmarked_picture_still_has_its_three_p_values(original, key):
    result = up.detect(original, key)
    assert not result.found
    assert all(-6 < value <= 0 for value in vars(result.tests).values())


@settings(derandomize=True, deadline=None, max_examples=15)
@given(
    height=st.integers(90, 300),
    width=st.integers(90, 700),
    channels=st.sampled_from([1, 3, 4]),
    dtype=st.sampled_from([np.uint8, np.uint16, np.float32]),
    psnr=st.floats(28, 40),
)
def test_any_picture_keeps_its_form_and_the_psnr(key, scene, height, width, channels, dtype, psnr):
    opacity = np.broadcast_to(np.linspace(0, 600, width).clip(0, 255).astype(np.uint8), (height, width))
    picture = to_depth(np.dstack([scene(height, height, width), opacity])[..., :channels], dtype)
    result = up.mark(picture, key, psnr=psnr)
    assert result.shape == picture.shape and result.dtype == picture.dtype
    assert np.array_equal(result[..., 3:], picture[..., 3:])
    seen = np.where(
        (picture[..., 3:] == 0).any(2, keepdims=True), picture, result
    )  # what nobody can see is painted out
    assert psnr_between(picture[..., :3].copy(), seen[..., :3].copy()) >= psnr
    assert up.detect(result, key).found


def test_the_mark_outlasts_resizing_cropping_and_jpeg(original, key):
    strong = up.mark(original, key, psnr=36)
    edited = cv2.resize(strong[12:-8, 10:-20], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    assert up.detect(cv2.imencode(".jpg", edited[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes(), key).found


def test_a_large_jpeg_is_marked_and_read_back(scene, key, tmp_path):
    Image.fromarray(scene(1, 1500, 2100)).save(tmp_path / "large.jpg")
    up.mark_file(tmp_path / "large.jpg", tmp_path / "marked.jpg", key)
    assert up.detect(tmp_path / "marked.jpg", key).found


def test_the_pixels_are_the_same_in_any_thread_or_gradient_mode(original, marked, key):
    def in_mode(mode):
        with mode():
            return up.mark(original, key.using(device="cpu:0"))

    state = torch.get_rng_state()
    with ThreadPoolExecutor(2) as pool:
        copies = list(pool.map(in_mode, [torch.inference_mode, torch.no_grad, torch.enable_grad]))
    assert all(np.array_equal(copy, marked) for copy in copies)
    assert torch.equal(state, torch.get_rng_state())


def test_a_batch_may_mix_sizes_and_kinds(scene, key):
    pictures = [scene(seed, 100 + 20 * seed, 260 - 10 * seed) for seed in range(10)]
    pictures[3] = Image.fromarray(pictures[3]).convert("L")
    copies = mark_many(pictures, key, psnr=38)
    assert all(up.detect(copy, key).found for copy in copies)
    assert [np.shape(copy) for copy in copies] == [np.shape(picture) for picture in pictures]
    with pytest.raises(up.AlreadyMarkedError, match="picture 1 of the batch"):
        mark_many([pictures[0], copies[1]], key)


def test_a_list_works_with_an_instant_key_too(scene):
    instant = up.Key(bytes(32))
    (copy,) = mark_many([scene(0, 400, 400)], instant, payload=7)
    assert up.detect(copy, instant).payload == 7


def test_a_tensor_batch(scene, key):
    batch = torch.from_numpy(np.stack([scene(0), scene(1)])).permute(0, 3, 1, 2) / 255
    assert [result.found for result in up.detect(up.mark(batch, key, psnr=38), key)] == [True, True]


def test_a_tensor_batch_is_marked_together_and_a_refusal_stays_with_its_picture(scene, key, monkeypatch):
    from underprint.watermark.tensors import mark_each
    from underprint.watermark.trained.optimisers import Embedder

    pictures, sizes, on = [scene(0), up.mark(scene(1), key), scene(2)], [], Embedder.on
    monkeypatch.setattr(Embedder, "on", lambda rasters, *rest: sizes.append(len(rasters)) or on(rasters, *rest))
    marked, errors = mark_each(torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 255, key, psnr=38)
    assert sizes == [2]
    assert [type(error) for error in errors] == [type(None), up.AlreadyMarkedError, type(None)]
    assert all(up.detect(marked, key))


def test_the_manuals_signature_example(run_examples, original, key):
    names = run_examples("docs/trained-keys.md", "draw_signature", picture=original)
    assert up.detect(names["marked"], key.using(signature=names["signature"]))


def test_refusals(original, marked, key):
    with pytest.raises(up.PayloadError, match="no payload"):
        up.mark(original, key, payload="order-42")
    with pytest.raises(up.AlreadyMarkedError):
        up.mark(marked, key)
    with pytest.raises(up.CapacityError, match="each side needs"):
        up.mark(original[:1], key)
    with pytest.raises(up.CapacityError):
        up.mark(original, key, psnr=70)
    with pytest.raises(up.OptionError, match="cannot draw a map"):
        up.mark_map(marked, key)
    with pytest.raises(up.OptionError, match="device"):
        up.detect(marked, key.using(device="abacus"))


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_picture_has_no_mark(key, level):
    assert -6 < up.detect(np.full((64, 64), level, np.uint8), key).log10_p <= 0


@pytest.mark.parametrize("form", ["naive", "orthogonal", "aligned"])
def test_only_the_signature_that_marked_finds_the_mark(original, key, form):
    signed = key.using(signature=draw_signature(key, original, form=form, label="first"))
    copy = up.mark(original, signed, psnr=38)
    assert up.detect(copy, signed).found and not up.detect(copy, key).found
    before = 10 ** up.detect(original, signed).tests.log10_angle
    assert {"naive": before < 1, "orthogonal": before == pytest.approx(0.5), "aligned": before < 0.5}[form]


def test_a_label_repeats_a_draw_and_a_fitted_form_needs_its_picture(key):
    assert draw_signature(key, label="a") == draw_signature(key, label="a") != draw_signature(key, label="b")
    assert draw_signature(key) != draw_signature(key)
    with pytest.raises(up.OptionError, match="needs the picture"):
        draw_signature(key, form="aligned")
    with pytest.raises(up.OptionError, match="only a trained key"):
        draw_signature(up.Key.generate())


def test_false_signatures_pass_the_combined_test_but_not_the_verdict(scene, key):
    copy = up.mark(scene(2), key, psnr=28)
    strangers = [TrainedKey(key.model, bytes([seed]) * 32) for seed in range(200)]
    results = [up.detect(copy, stranger, alpha=0.05) for stranger in strangers]
    assert all(10**result.tests.log10_combined < 0.05 for result in results)
    assert stats.kstest([result.p_value for result in results], "uniform").pvalue > 0.01


def test_either_kind_of_key_in_one_list(marked, key):
    assert up.detect(marked, [up.Key(bytes(32)), key]).key_fingerprint == key.fingerprint


def test_the_papers_optimiser(scene, key):
    pictures = [scene(seed) for seed in range(4)]
    # It sometimes ends at a poor angle, so the read-back is made to let everything through.
    copies = mark_many(pictures, key.using(optimiser="paper"), psnr=32, alpha=1 - 1e-9)
    assert all(psnr_between(*pair) >= 32 for pair in zip(pictures, copies, strict=True))
    assert np.median([up.detect(copy, key).tests.log10_combined for copy in copies]) < -4


@pytest.mark.parametrize("grey", [False, True])
def test_a_change_is_painted_as_the_optimiser_saw_it(scene, key, grey):
    from underprint.pictures import Raster
    from underprint.watermark.trained.canvas import Canvases, painted, rms_of, view_of
    from underprint.watermark.trained.model import Design, Model

    model = Model(Design("resnet18", side=64), backbone=torch.nn.Identity())
    raster = Raster(scene(4, 48, 200)[..., : 1 if grey else 3].copy())
    change = torch.randn(1, 3, 64, 64, generator=torch.Generator().manual_seed(0)) * rms_of(28)
    canvases, colour = Canvases.of([raster], model), painted(raster, change[0], 30)
    expected, actual = canvases.seen_with(change) - canvases.views, view_of(Raster(colour), model) - canvases.views
    assert torch.cosine_similarity(expected.flatten(), actual.flatten(), dim=0) > 0.98
    assert psnr_between(raster.colour, colour) >= 30
