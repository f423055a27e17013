import json
import os
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageFilter

import underprint as up
from underprint.cli import main
from underprint.hiding import METHODS


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, photo, keys):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(photo(2, 160, 200)).save("cover.png")
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "WHERE-I-LIVE"
    Image.fromarray(photo(3, 48, 64)).save("secret.jpg", exif=exif)
    keys[0].save("me.key")
    keys[1].save("other.key")


def run(line):
    return main(line.split())


def pixels(path):
    return np.asarray(Image.open(path))


@pytest.mark.parametrize("method", METHODS)
def test_reveal_works_out_the_method_and_leaves_the_metadata_behind(method, capsys, apd):
    assert run(f"hide cover.png secret.jpg -k me.key --method {method} -o container.png") == 0
    assert run("reveal container.png -k me.key -o out.png --json") == 0
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["method"] == method
    assert apd(pixels("out.png"), pixels("secret.jpg")) < {"robust": 15, "udh-screen": 15}.get(method, 4)
    assert not Image.open("out.png").getexif()


@pytest.mark.parametrize(
    ("profile", "shown"),
    [
        (imagecodecs.cms_profile("adobergb"), (227, 100, 42)),
        (imagecodecs.cms_profile("srgb"), (200, 100, 50)),
        (b"not a profile", (200, 100, 50)),
    ],
    ids=["Adobe RGB", "sRGB", "damaged"],
)
def test_a_secret_keeps_its_look_without_its_profile(profile, shown):
    Image.new("RGBA", (16, 16), (200, 100, 50, 77)).save("wide.png", icc_profile=profile)
    assert run("hide cover.png wide.png -k me.key -o container.png") == 0
    assert run("reveal container.png -k me.key -o out.png") == 0
    assert tuple(pixels("out.png")[0, 0]) == pytest.approx((*shown, 77), abs=1)
    assert "icc_profile" not in Image.open("out.png").info


@pytest.mark.parametrize(
    ("size", "method", "fate"),
    [(32, "sealed", None), (200, "sealed", "is compressed"), (400, "udh", "is shrunk to 180x176")],
)
def test_hide_says_when_a_secret_loses_detail(photo, size, method, fate, capsys):
    Image.fromarray(photo(0, size)).save("big.png")
    assert run(f"hide cover.png big.png -k me.key --method {method} -o container.png --json") == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["left_out"] == (
        [f"detail of the {size}x{size} secret, which {fate} to fit this cover"] if fate else []
    )
    assert ("Left out" in err) == bool(fate)


def test_reveal_says_when_a_file_is_not_what_its_name_says(capsys):
    run("hide cover.png secret.jpg --exact -k me.key -o container.png")
    for name, misnamed in ("a.jpg", False), ("a.png", True), ("a.bin", False):
        assert run(f"reveal container.png -k me.key -o {name}") == 0
        assert ("not in that format" in capsys.readouterr().err) == misnamed


def test_the_file_calls_take_the_key_after_the_destination(keys):
    assert up.hide_file("cover.png", "secret.jpg", "container.png", keys[0]).left_out == []
    assert up.reveal_file("container.png", "out.png", keys[0]).paths == [Path("out.png")]


def test_exact_keeps_the_file_and_other_files_are_always_exact():
    Path("note.txt").write_text("meet at noon")
    assert run("hide cover.png secret.jpg --exact -k me.key -o a.png") == 0
    assert run("hide cover.png note.txt -k me.key -o b.png") == 0
    assert run("reveal a.png -k me.key -o a.jpg") == run("reveal b.png -k me.key -o b.txt") == 0
    assert Path("a.jpg").read_bytes() == Path("secret.jpg").read_bytes()
    assert Path("b.txt").read_text() == "meet at noon"


@pytest.mark.parametrize("picture", ["container.png", "cover.png"])
def test_nothing_here_writes_no_file(picture, capsys):
    run("hide cover.png secret.jpg -k me.key -o container.png")
    assert run(f"reveal {picture} -k other.key -o out.png") == 1
    assert "nothing here" in capsys.readouterr().out
    assert not Path("out.png").exists()


@pytest.mark.parametrize("method", ["sealed", "udh"])
@pytest.mark.parametrize("extension", ["jpg", "avif"])
def test_a_lossy_format_is_refused_naming_a_method_that_survives(method, extension, capsys):
    assert run(f"hide cover.png secret.jpg -k me.key --method {method} -o container.{extension}") == 2
    assert "the method robust" in capsys.readouterr().err
    assert not Path(f"container.{extension}").exists()


@pytest.mark.parametrize("extension", ["png", "tif", "bmp", "webp"])
@pytest.mark.parametrize("mode", ["L", "P", "RGBA"])
def test_every_lossless_format_keeps_a_sealed_secret(extension, mode):
    Image.open("cover.png").convert(mode).save("odd.png")
    assert run(f"hide odd.png secret.jpg -k me.key -o container.{extension}") == 0
    assert run(f"reveal container.{extension} -k me.key -o out.png") == 0
    assert np.array_equal(pixels("out.png"), pixels("secret.jpg"))


@pytest.mark.parametrize("extension", ["jpg", "avif"])
def test_robust_survives_its_own_file_from_a_coarse_and_turned_jpeg(extension, apd):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.open("cover.png").resize((203, 157)).save("turned.jpg", quality=20, exif=exif)
    assert run(f"hide turned.jpg secret.jpg -k me.key --method udh-robust -o container.{extension}") == 0
    assert run(f"reveal container.{extension} -k me.key -o out.png") == 0
    assert apd(pixels("out.png"), pixels("secret.jpg")) < 4


def test_several_covers_secrets_and_recipients():
    Path("note.txt").write_text("hello")
    line = "hide cover.png cover.png secret.jpg secret.jpg note.txt note.txt -k me.key -k other.key -o a.png -o b.png"
    assert run(line) == 0
    assert run("reveal b.png a.png -k me.key -o mine.png") == run("reveal a.png b.png -k other.key -o theirs.txt") == 0
    assert np.array_equal(pixels("mine-2.png"), pixels("secret.jpg"))
    assert Path("theirs-1.txt").read_text() == "hello"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("hide cover.png -k me.key -o out.png", "at least one secret"),
        ("hide cover.png missing.jpg -k me.key -o out.png", "cannot read"),
        ("hide cover.png broken.jpg -k me.key -o out.png", "--exact"),
        ("hide cover.png moving.gif -k me.key -o out.png", "frames"),
        ("hide cover.png secret.jpg -k me.key -k other.key -o out.png", "dealt evenly"),
        ("hide cover.png secret.jpg secret.jpg -k me.key -k me.key -o out.png", "different --key"),
        ("hide cover.png secret.jpg -k me.key -o cover.png --force", "is an input"),
        ("hide cover.png secret.jpg -k me.key -o taken.png", "already exists"),
        ("hide cover.png secret.jpg -k me.key -o out.gif", "PNG"),
        ("hide cover.png secret.jpg -k me.key --model secret.jpg -o out.png", "not a model"),
    ],
)
def test_a_failure_is_one_line_and_changes_nothing(line, cause, capsys):
    Path("broken.jpg").write_bytes(Path("secret.jpg").read_bytes()[:300])
    Path("taken.png").write_text("mine")
    Image.new("L", (9, 9)).save("moving.gif", append_images=[Image.new("L", (9, 9), 255)], save_all=True)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert run(line) == 2
    (complaint,) = capsys.readouterr().err.splitlines()
    assert cause in complaint
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_reveal_says_when_only_the_coarse_picture_is_left(underprint):
    run("hide cover.png secret.jpg -k me.key --method udh-robust -o sharp.png")
    Image.open("sharp.png").filter(ImageFilter.GaussianBlur(0.8)).save("blurred.png")
    underprint("reveal sharp.png -k me.key -o first.png")
    for name, coarse in ("sharp", False), ("blurred", True):
        assert underprint(f"reveal {name}.png -k me.key -o {name}-1.png --json").records[0]["coarse"] == coarse
        assert ("coarse" in underprint(f"reveal {name}.png -k me.key -o {name}-2.png").out) == coarse


def test_without_onnxruntime_only_udh_is_missing(underprint, monkeypatch):
    assert run("hide cover.png secret.jpg -k me.key --method udh -o udh.png") == 0
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    for method in "sealed", "robust":
        assert run(f"hide cover.png secret.jpg -k me.key --method {method} -o {method}.png") == 0
        assert run(f"reveal {method}.png -k me.key -o from-{method}.png") == 0
    refused = underprint("hide cover.png secret.jpg -k me.key --method udh -o again.png")
    assert refused.code == 2 and refused.err.endswith("pip install onnxruntime\n")
    unread = underprint("reveal udh.png -k me.key")
    assert unread.code == 1 and "pip install onnxruntime" in unread.out


def test_hiding_needs_no_pytorch_and_leaves_no_trace_in_its_host(tmp_path):
    script = """import os, sys, cv2; before = dict(os.environ)
import underprint as up
up.hide_file("cover.png", "secret.jpg", "c.png", up.Key.load("me.key"), method="udh")
up.reveal_file("c.png", "s.png", up.Key.load("me.key"))
print("torch" in sys.modules, os.environ != before)"""
    (home := tmp_path / "home").mkdir()
    inherited = {name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "PATH", "SYSTEM"))}
    environment = inherited | {"HOME": str(home), "LC_ALL": "C.UTF-8"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).endswith("False False\n")
    assert not list(home.iterdir())  # ONNX Runtime's telemetry would keep its identifier here
