from functools import partial

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from underprint.errors import CapacityError, NothingHiddenError, OptionError, PictureError
from underprint.hiding import add_residual, barcode, encode_secret, hide, hide_for, reveal
from underprint.hiding.contents import Share
from underprint.hiding.methods import UDH_METHODS
from underprint.hiding.udh import header, keyed, lattice, model_file
from underprint.pictures.operations import added, through_jpeg

CODE = bytes(range(7, 231, 7))


def test_udh_beats_the_paper(photo, key, apd):
    containers = [hide(photo(n), photo(n + 1), key, "udh") for n in range(4)]
    assert np.mean([apd(container, photo(n)) for n, container in enumerate(containers)]) < 2.35
    assert np.mean([apd(reveal(container, key), photo(n + 1)) for n, container in enumerate(containers)]) < 3.56


def test_one_residual_goes_on_any_cover(photo, key, apd):
    residual = encode_secret(photo(3), key, (128, 128))
    assert all(apd(reveal(add_residual(photo(n), residual), key), photo(3)) < 4 for n in range(3))


def test_udh_degrades_gently(photo, key, apd):
    container, noise = hide(photo(2), photo(3), key, "udh"), np.random.default_rng(0).uniform(-1, 1, (128, 128, 3))
    errors = [apd(reveal(added(container, noise * size), key), photo(3)) for size in (0, 5, 10, 20)]
    assert errors == sorted(errors) and errors[-1] < 21.9  # the paper's, in Table 8
    assert apd(reveal(added(container, np.array(30)), key), photo(3)) < errors[0] + 0.5


@pytest.mark.parametrize("method", UDH_METHODS)
def test_without_the_key_there_is_nothing(photo, keys, method):
    with pytest.raises(NothingHiddenError):
        reveal(hide(photo(2), photo(0), keys[0], method), keys[1])


@pytest.mark.parametrize("method", UDH_METHODS)
def test_neither_the_residual_nor_the_public_networks_show_the_secret(photo, key, method):
    secret = np.full((128, 128, 3), 128, np.uint8)
    secret[:, :64] = photo(0, 128, 64)
    residual, again = (encode_secret(secret, key, (128, 128), method) for _ in range(2))
    assert residual[:, :64].std() == pytest.approx(residual[:, 64:].std(), rel=0.2)
    assert np.corrcoef(residual.ravel(), again.ravel())[0, 1] < 0.5  # only the pilot and the header's signs recur

    model = model_file.shipped(method)
    symbols, precision = (x[: model.spec.carriers] for x in model.run("read", (128 + residual).transpose(2, 0, 1)))
    (guess,) = model.run("decode", symbols * precision, precision)
    edges = [
        np.diff(cv2.resize(picture, (32, 32)).astype(float), axis=1) for picture in (guess.mean(0), secret.mean(2))
    ]
    assert abs(np.corrcoef(edges[0].ravel(), edges[1].ravel())[0, 1]) < 0.15


@pytest.mark.parametrize("method", ["udh", "udh-robust"])
@pytest.mark.parametrize(("cover", "secret"), [((131, 203), (57, 90)), ((150, 140), (300, 170)), ((41, 700), (1, 1))])
def test_the_secret_comes_back_at_its_own_size(photo, key, method, cover, secret, apd):
    revealed = reveal(hide(photo(2, *cover), photo(3, *secret), key, method), key)
    assert revealed.shape == (*secret, 3)
    assert apd(revealed, photo(3, *secret)) < (10 if secret == (1, 1) else 6)  # one block has no neighbours to help


def test_a_grey_secret_stays_grey_and_a_clear_part_stays_unseen(photo, key):
    assert reveal(hide(photo(2), photo(3)[..., 0], key, "udh"), key).shape == (128, 128)
    clear = np.dstack([photo(3), np.zeros((128, 128), np.uint8)])
    assert reveal(hide(photo(2), clear, key, "udh"), key).min() > 225


def test_tiles_leave_no_seams(photo, key, monkeypatch):
    codec = keyed.BlockCodec(model_file.shipped("udh"), (120, 640))
    message = codec.encode(photo(1, 120, 640), key, Share())
    container = added(photo(0, 120, 640), codec.residual([message], 3)[0])
    decode = partial(codec.decode, container, keyed.replace(codec.find(container, key), readings=None))
    whole = decode()
    monkeypatch.setattr(keyed, "_TILE", 50)
    assert np.abs(codec.encode(photo(1, 120, 640), key, Share()).symbols - message.symbols).max() < 0.1
    assert np.array_equal(container, added(photo(0, 120, 640), codec.residual([message], 3)[0]))
    assert np.abs(decode().astype(int) - whole).max() <= 1


@pytest.mark.parametrize("method", ["udh", "udh-robust"])
def test_each_recipient_gets_only_their_own(photo, keys, method, apd):
    container = hide_for(photo(0, 256), {keys[n]: photo(n, 64) for n in (1, 2, 3)}, method)
    assert all(apd(reveal(container, keys[n]), photo(n, 64)) < 7 for n in (1, 2, 3))
    with pytest.raises(NothingHiddenError):
        reveal(container, keys[0])


def test_robust_keeps_a_half_size_secret_through_jpeg(photo, key, psnr):
    scores = []
    for n in range(4):
        container = hide(photo(n), photo(n + 1, 64), key, "udh-robust")
        assert psnr(container, photo(n)) >= 34
        scores.append(psnr(reveal(through_jpeg(container, 75), key), photo(n + 1, 64)))
    assert np.mean(scores) > 25


@pytest.mark.filterwarnings("ignore:Only a coarse")
def test_robust_keeps_a_barcode(photo, key):
    container = hide(photo(2), barcode.draw(CODE), key, "udh-robust")
    dropped = np.where(np.random.default_rng(0).random((128, 128, 1)) < 0.3, photo(2), container)
    for edited in (through_jpeg(container, 50), dropped, cv2.GaussianBlur(container, (3, 3), 1)):
        assert wrong_bits(reveal(edited, key)) <= 2


@pytest.mark.filterwarnings("ignore:Only a coarse")
@pytest.mark.parametrize("size", [(128, 128), (203, 301)])
def test_robust_survives_a_resize_for_each_recipient(photo, keys, psnr, size):
    secrets = {keys[n]: photo(n + 2, 40) for n in range(size[1] // 128)}
    container = Image.fromarray(hide_for(photo(1, *size), secrets, "udh-robust"))
    for scale, resampling in (0.75, Image.Resampling.BILINEAR), (0.9, Image.Resampling.LANCZOS), (1.3, None):
        smaller = np.asarray(container.resize((round(size[1] * scale), round(size[0] * scale)), resampling))
        assert all(psnr(reveal(smaller, key), secret) > 21 for key, secret in secrets.items())


def test_a_coarse_picture_comes_with_a_warning(photo, key):
    container = hide(photo(2), photo(3, 64), key, "udh-robust")
    with pytest.warns(UserWarning, match="coarse"):
        reveal(cv2.GaussianBlur(container, (3, 3), 1), key)


@pytest.mark.parametrize("level", [0, 255])
def test_robust_works_on_a_saturated_cover(key, level, psnr):
    cover = np.full((128, 128, 3), level, np.uint8)
    cover[32:96] = 100
    container = hide(cover, barcode.draw(CODE), key, "udh-robust")
    assert psnr(container, cover) >= 32
    assert wrong_bits(reveal(through_jpeg(container, 75), key)) <= 2


@pytest.mark.parametrize("size", [(128, 128), (300, 450)])
def test_screen_is_found_in_a_slanted_and_dimmed_view(photo, key, size):
    container = hide(photo(2, *size), barcode.draw(CODE), key, "udh-screen")
    assert wrong_bits(reveal(container, key)) == 0
    corners = np.float32([(0, 0), (1, 0), (1, 1), (0, 1)]) * np.float32(size[::-1])
    slant = cv2.getPerspectiveTransform(corners, np.float32([(150, 60), (500, 110), (480, 380), (140, 430)]))
    view = cv2.GaussianBlur(cv2.warpPerspective(container, slant, (640, 480)), (0, 0), 1)
    assert wrong_bits(reveal(through_jpeg(added(0.8 * view, np.array(10)), 80), key)) <= 5


def test_an_older_secret_never_shadows_a_new_one(photo, key):
    with pytest.raises(OptionError, match="already holds"):
        hide(hide(photo(2, 256), photo(0), key, "udh"), photo(1), key, "udh-screen")


@pytest.mark.parametrize("method", UDH_METHODS)
def test_what_udh_cannot_do_is_refused(photo, key, method):
    with pytest.raises(OptionError, match="sealed"):
        hide(photo(0), b"a file", key, method)
    with pytest.raises(PictureError, match="colour"):
        hide(photo(0)[..., 0], photo(1), key, method)
    with pytest.raises(CapacityError):
        hide(photo(0, 24), photo(1), key, method)
    with pytest.raises(PictureError, match="megapixels"):
        encode_secret(photo(1), key, (9000, 9000), method)


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(st.integers(24, 1600), st.integers(0, 2**16))
def test_the_punctured_code_mends_two_wrong_chips(count, seed):
    code, draw = lattice._CODE, np.random.default_rng(seed)
    data = draw.bytes(code.capacity(count))
    chips = code.encode(data, count).astype(np.float32)
    chips[draw.choice(count, 2, replace=False)] *= -1
    assert code.decode(chips) == data


def test_a_header_is_read_from_noise_that_defeats_its_likeliest_codeword(key):
    sent, draw = header.Header(b"four", (64, 48), grey=False), np.random.default_rng(0)
    readings = header.chips(sent, key, "model", 448) + draw.normal(0, 1.45, (60, 448)).astype(np.float32)
    listed = [header.read(reading, key, "model") for reading in readings]
    assert set(listed) <= {sent, None}
    assert listed.count(sent) > sum(bool(header.first_valid([reading], key, "model")) for reading in readings) + 5


@settings(max_examples=20, derandomize=True, database=None)
@given(st.binary(min_size=1, max_size=512))
def test_a_barcode_reads_back(content):
    assert barcode.read(barcode.draw(content), len(content)) == content


def test_the_weights_are_small_and_each_has_a_card():
    models = sorted(model_file.WEIGHTS.glob("*.model"))
    assert {path.stem for path in models} == set(UDH_METHODS)
    assert sum(path.stat().st_size for path in models) < 25e6
    assert all(model_file.load(path).spec.name in path.with_suffix(".md").read_text() for path in models)


def wrong_bits(revealed):
    return (int.from_bytes(barcode.read(revealed, len(CODE))) ^ int.from_bytes(CODE)).bit_count()
