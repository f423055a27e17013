import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import underprint as up
from underprint.hiding import hide, hide_for, reveal, robust
from underprint.hiding.ldpc import LdpcCode
from underprint.hiding.spectrum import Channel, Spectrum
from underprint.keys import Key
from underprint.pictures.operations import through_jpeg


def random_bytes(length):
    return np.random.default_rng(length).bytes(length)


def sent(container, side, quality, resampling=Image.Resampling.BILINEAR):
    image = Image.fromarray(container)
    size = tuple(round(length * side / max(image.size)) for length in image.size)
    return through_jpeg(np.atleast_3d(image.resize(size, resampling)), quality)


@pytest.fixture(scope="module")
def large(photo):
    """2048 pixels wide, and with detail at that size, as an enlarged photo would not be."""
    return np.vstack([np.hstack([photo(row + column, 455, 512) for column in range(4)]) for row in range(3)])


def test_4000_bytes_survive_a_messenger(large, key, psnr):
    container = hide(large, random_bytes(4000), key, "robust")
    assert psnr(container, large) >= 39
    assert reveal(sent(container, 1280, 70), key) == random_bytes(4000)
    assert reveal(sent(container, 1601, 70, Image.Resampling.BOX), key) == random_bytes(4000)


def test_the_shift_of_a_nearest_neighbour_resize_is_undone(photo, key):
    container = hide(photo(0, 1365, 2048), random_bytes(4000), key, "robust")
    shifted = cv2.resize(container, (1280, 853), interpolation=cv2.INTER_NEAREST)
    assert reveal(through_jpeg(shifted, 70), key) == random_bytes(4000)


def test_the_skips_of_a_nearest_neighbour_resize_are_undone(large, key):
    container = hide(large, random_bytes(4000), key, "robust")
    assert reveal(sent(container, 1900, 70, Image.Resampling.NEAREST), key) == random_bytes(4000)


def test_a_short_secret_is_fainter_and_lasts_longer(large, key, psnr):
    container = hide(large, random_bytes(200), key, "robust")
    assert psnr(container, large) >= 43
    assert reveal(sent(container, 800, 50), key) == random_bytes(200)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.binary(max_size=60), st.integers(140, 200), st.integers(140, 700), st.sampled_from([1, 3]), st.integers(0, 3))
def test_any_bytes_come_back_from_any_cover(content, height, width, channels, kind):
    noise = np.random.default_rng(height).integers(0, 256, (height, width, channels), np.uint8)
    cover, key = [noise, noise * 0, noise | 255, noise // 128 * 255][kind], Key(bytes(32))
    assert reveal(hide(cover, content, key, "robust"), key) == content


@pytest.mark.parametrize("width", [356, 357])
def test_proportions_on_the_edge_between_two_grids_survive_rounding(photo, key, width):
    container = hide(photo(1, 300, width), b"on the edge", key, "robust")
    for size in (253, 300), (251, 300):
        assert reveal(cv2.resize(container, size[::-1], interpolation=cv2.INTER_AREA), key) == b"on the edge"


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(st.integers(1098, 5000))
def test_the_code_mends_noise_that_turns_one_chip_in_twelve(chips):
    code, draw = LdpcCode(chips, Key(bytes(32)), "test"), np.random.default_rng(chips)
    data, noise = draw.bytes(code.capacity), 0.72
    received = (code.encode(data) + draw.normal(0, noise, chips)).astype(np.float32)
    assert code.decode(lambda _: 2 * received / noise**2) == data


def test_a_sticker_does_not_spoil_it(photo, key):
    container = hide(photo(1, 400, 600), random_bytes(400), key, "robust")
    container[40:130, 60:200] = (255, 0, 0)
    assert reveal(sent(container, 500, 80), key) == random_bytes(400)


def test_the_spectrum_is_the_same_at_any_size(photo):
    small, full = (
        Spectrum.of(each, Channel.brightness(each), (16, 24)) for each in (photo(1, 211, 317), photo(1, 400))
    )
    assert np.abs(small.thumbnail((16, 24)) - full.thumbnail((16, 24))).max() < 1.5


@pytest.mark.parametrize("size", [(128, 128), (300, 200), (800, 1200)])
def test_a_refusal_says_exactly_what_would_fit(photo, key, size):
    with pytest.raises(up.CapacityError, match="sealed") as refusal:
        hide(photo(1, *size), random_bytes(5000), key, "robust")
    most = int(re.search(r"(\d+) bytes would fit", str(refusal.value))[1])
    assert reveal(through_jpeg(hide(photo(1, *size), random_bytes(most), key, "robust"), 75), key) == random_bytes(most)
    with pytest.raises(up.CapacityError):
        hide(photo(1, *size), random_bytes(most + 12), key, "robust")


def test_a_picture_is_compressed_to_fit(photo, key, psnr):
    revealed = reveal(sent(hide(photo(0, 800), photo(2, 300, 450), key, "robust"), 700, 80), key)
    assert psnr(revealed, photo(2, 300, 450)) > 29


def test_nothing_is_ever_revealed_wrongly(photo, keys):
    container = hide(photo(1, 256), random_bytes(400), keys[0], "robust")
    assert (container != hide(photo(1, 256), random_bytes(400), keys[0], "robust")).mean() > 0.5
    assert not any(robust.is_in(container, key) for key in keys[1:]) and not robust.is_in(photo(1, 256), keys[0])
    container[:180] = photo(1, 256)[:180]
    with pytest.raises(up.NothingHiddenError, match="edited too much"):
        reveal(container, keys[0])


@pytest.mark.parametrize("method", ["robust", "udh", "udh-robust"])
def test_an_older_secret_never_shadows_a_new_one(photo, key, method):
    used = hide(photo(1, 400), b"old", key, "robust")
    with pytest.raises(up.OptionError, match="already holds"):
        hide(used, photo(2, 64), key, method)
    assert reveal(hide(used, b"new", key), key) == b"new"


def test_a_later_format_asks_for_an_upgrade(photo, key, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(robust, "VERSION", 3)
        container = hide(photo(0), b"x", key, "robust")
    with pytest.raises(up.PictureError, match="upgrade"):
        reveal(container, key)


def test_what_robust_cannot_do_is_refused(photo, keys):
    for size in (64, 64), (40, 2000):
        with pytest.raises(up.CapacityError, match="too small or too narrow"):
            hide(photo(0, *size), b"x", keys[0], "robust")
    with pytest.raises(up.OptionError, match="one key"):
        hide_for(photo(0, 256), dict.fromkeys(keys[:2], b"x"), "robust")
    with pytest.raises(up.PictureError, match="transparency"):
        hide(np.dstack([photo(0), photo(1)[..., 0]]), b"x", keys[0], "robust")


@pytest.mark.parametrize("extension", ["jpg", "avif"])
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK", "P"])
def test_a_lossy_output_picks_robust(photo, key, tmp_path, monkeypatch, extension, mode):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(photo(2, 160, 200)).convert(mode).save("cover.tif")
    Path("note.txt").write_text("Meet at the old mill at noon.")
    assert up.hide_file("cover.tif", "note.txt", f"c.{extension}", key).method == "robust"
    assert up.reveal_file(f"c.{extension}", "inbox/", key).paths == [Path("inbox/note.txt")]
    assert Path("inbox/note.txt").read_text() == "Meet at the old mill at noon."
