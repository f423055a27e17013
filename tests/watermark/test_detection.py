import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from skimage import data

import underprint as up


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(st.floats(-179, 179), st.floats(0.65, 1.6), st.booleans())
def test_the_geometry_is_reported(marked, key, degrees, aspect, mirrored):
    image = Image.fromarray(marked[:, ::-1] if mirrored else marked)
    stretched = image.resize((round(image.width * aspect), image.height), Image.LANCZOS)
    turned = stretched.rotate(degrees, Image.BICUBIC, expand=True)
    geometry = up.detect(turned, key).geometry
    assert geometry.mirrored == mirrored
    assert geometry.rotation == pytest.approx(degrees, abs=1)
    assert geometry.aspect == pytest.approx(aspect, rel=0.03)
    assert geometry.scale == pytest.approx(math.sqrt(math.prod(stretched.size) / math.prod(turned.size)), rel=0.03)


def test_an_unedited_copy_and_a_crop_have_plain_geometry(marked, key):
    assert up.detect(marked, key).geometry == up.Geometry(1, 0, False, 1)
    assert up.detect(marked[100:300, 150:450], key).geometry.scale == pytest.approx(2, abs=0.04)


def test_nothing_is_told_without_the_key(photo, marked, key, stranger):
    for result in (up.detect(photo, key), up.detect(marked, stranger)):
        assert not result
        assert result.p_value > 1e-3
        assert (result.payload, result.geometry, result.key_fingerprint) == (None, None, None)


def test_several_keys_pay_for_their_number(marked, key, stranger):
    alone, among_two = up.detect(marked, key), up.detect(marked, [stranger, key, key])
    assert (among_two.key_fingerprint, among_two.payload) == (key.fingerprint, "order-42")
    assert among_two.log10_p == pytest.approx(alone.log10_p + math.log10(2))


@pytest.mark.parametrize("bad", [[], "me.key", None, [b"x" * 32]])
def test_what_is_not_a_key_is_refused(marked, bad):
    with pytest.raises(up.OptionError):
        up.detect(marked, bad)


@pytest.mark.parametrize("count", [2, 3, 8])
def test_averaged_copies_are_found_and_name_no_outsider(photo, key, count):
    names = [f"order-4{n}" for n in range(count)]
    result = up.detect(np.mean([up.mark(photo, key, payload=name) for name in names], 0) / 255, key)
    assert result.found
    assert result.payload in (None, *names)


def test_a_mark_does_not_move_to_another_picture(photo, marked, key):
    other = np.asarray(Image.fromarray(data.astronaut()).resize(photo.shape[1::-1]))
    pasted = np.clip(other + 2.5 * (marked.astype(int) - photo), 0, 255).astype(np.uint8)
    assert not up.detect(pasted, key).found


def test_the_map_shows_where_the_mark_is(marked, key, stranger):
    page = np.full((800, 1100, 3), 255, np.uint8)
    page[:288, :451] = data.chelsea()[:288]
    page[300:700, 400:1000] = marked
    green = np.diff(up.mark_map(page, key).astype(int), axis=2).any(2)
    assert green[350:650, 450:950].mean() > 0.8
    assert green[:250].mean() < 0.02
    assert not np.diff(up.mark_map(page, stranger).astype(int), axis=2).any()
