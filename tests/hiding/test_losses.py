"""What a cover or a secret has is kept, reported or refused; and what transparency covers never leaves."""

from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin

import underprint as up


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, photo):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(photo(2, 160, 200)).save("cover.png")
    Path("note.txt").write_text("hello")


@pytest.fixture
def cut_out(photo):
    alpha = np.zeros((128, 128), np.uint8)
    alpha[:, :40] = 255
    return np.dstack([photo(2), alpha])


def test_depth_is_reported_only_where_there_is_some(photo, key):
    for name, samples in ("deep.png", photo(0, 48) * np.uint16(250)), ("padded.png", photo(0, 48) * np.uint16(257)):
        Path(name).write_bytes(imagecodecs.png_encode(samples))
        for cover, secret in ("cover.png", name), (name, "note.txt"):
            left_out = up.hide_file(cover, secret, "c.png", key, force=True).left_out
            assert ["bit depth" in loss for loss in left_out] == ([True] if name == "deep.png" else [])


def test_an_hdr_secret_is_refused_or_kept_exactly(photo, key):
    name = "pq.avif"
    codes = {"bitspersample": 10, "primaries": 9, "transfer": 16, "matrix": 9}
    Path(name).write_bytes(imagecodecs.avif_encode(photo(0, 32) * np.uint16(4), speed=10, **codes))
    with pytest.raises(up.PictureError, match="HDR"):
        up.hide_file("cover.png", name, "c.png", key)
    assert "HDR" in up.hide_file("cover.png", name, "c.png", key, allow_loss=True).left_out[0]
    up.hide_file("cover.png", name, "c.png", key, exact=True, force=True)
    assert up.reveal_file("c.png", "inbox/", key).paths[0].read_bytes() == Path(name).read_bytes()


def test_a_linear_secret_keeps_its_look(key):
    linear = PngImagePlugin.PngInfo()
    linear.add(b"gAMA", (100_000).to_bytes(4))
    Image.new("RGB", (8, 8), (55, 55, 55)).save("linear.png", pnginfo=linear)
    up.hide_file("cover.png", "linear.png", "c.png", key)
    assert up.reveal("c.png", key)[0, 0] == pytest.approx([128] * 3, abs=1)


def test_a_secret_of_oblong_pixels_is_not_squeezed_unasked(photo, key):
    Image.fromarray(photo(0, 16)).save("fax.png", dpi=(200, 100))
    with pytest.raises(up.PictureError, match="not square"):
        up.hide_file("cover.png", "fax.png", "c.png", key)


def test_a_cover_keeps_its_look_in_a_format_without_profiles(key):
    Image.new("RGB", (64, 64), (200, 100, 50)).save("wide.png", icc_profile=imagecodecs.cms_profile("adobergb"))
    assert "sRGB" in up.hide_file("wide.png", "note.txt", "c.jxl", key).left_out[0]
    assert up.reveal("c.jxl", key) == b"hello"
    assert imagecodecs.imread("c.jxl").mean((0, 1)) == pytest.approx((227, 100, 42), abs=1)


def test_a_png_container_keeps_its_covers_text(photo, key):
    text = PngImagePlugin.PngInfo()
    text.add_text("parameters", "a cat, 20 steps")
    Image.fromarray(photo(2)).save("told.png", pnginfo=text)
    assert up.hide_file("told.png", "note.txt", "c.png", key).left_out == []
    assert Image.open("c.png").text["parameters"] == "a cat, 20 steps"
    assert "PNG text" in up.hide_file("told.png", "note.txt", "c.jpg", key).left_out[0]


@pytest.mark.parametrize(("compression", "alpha"), [("jpeg", None), ("lzw", "assocalpha")])
def test_a_tiff_container_is_exact_however_its_cover_was_stored(photo, key, compression, alpha):
    samples = np.dstack([photo(2) // 2, np.full((128, 128), 140, np.uint8)]) if alpha else photo(2)
    tifffile.imwrite("cover.tif", samples, photometric="rgb", compression=compression, extrasamples=alpha and [alpha])
    up.hide_file("cover.tif", "note.txt", "c.tif", key)
    assert up.reveal("c.tif", key) == b"hello"


def test_nothing_survives_under_a_secrets_transparency(cut_out, key):
    Image.fromarray(cut_out).save("cut.png")
    up.hide_file("cover.png", "cut.png", "c.png", key)
    for revealed in up.reveal("c.png", key), up.reveal(up.hide(np.asarray(Image.open("cover.png")), cut_out, key), key):
        assert np.array_equal(revealed[:, :40], cut_out[:, :40])
        assert revealed[:, 60:].max() == 0


@pytest.mark.parametrize("extension", ["png", "tif", "webp", "bmp"])
def test_nothing_survives_under_a_covers_transparency(cut_out, key, extension):
    Image.fromarray(cut_out).save("cut.png")
    up.hide_file("cut.png", "note.txt", f"c.{extension}", key)
    assert up.reveal(f"c.{extension}", key) == b"hello"
    for container in np.asarray(Image.open(f"c.{extension}")), up.hide(cut_out, b"hello", key):
        assert container[:, 60:].max() <= 3


@pytest.mark.parametrize(("name", "method"), [("c.png", "robust"), ("c.jpg", None)])
def test_robust_lays_a_cut_out_on_white_only_if_allowed(cut_out, key, name, method):
    Image.fromarray(cut_out).resize((256, 256)).save("cut.png")
    with pytest.raises(up.PictureError, match="transparency"):
        up.hide_file("cut.png", "note.txt", name, key, method=method)
    up.hide_file("cut.png", "note.txt", name, key, method=method, allow_loss=True)
    assert up.reveal(name, key) == b"hello"
    assert np.asarray(Image.open(name))[:, 120:].min() > 235
