import importlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from underprint import Key
from underprint.cli import COMMANDS, build_parser

MANUAL = Path(__file__).parents[2] / "docs" / "command.md"


def test_help_lists_every_command(underprint):
    run = underprint("")
    assert run.code == 0
    assert all(name in run.out for name in COMMANDS)


@pytest.mark.parametrize("name", ["demo", "keygen", "mark", "detect", "ledger"])
def test_examples_parse_and_the_manual_has_every_option(underprint, name):
    help = underprint(f"{name} --help").out
    for example in importlib.import_module(f"underprint.cli.{name}").EXAMPLES.splitlines():
        assert example in help
        build_parser(name).parse_args(shlex.split(example)[1:])
    assert {option for option in re.findall(r"--[a-z-]+", help) if option not in MANUAL.read_text()} == set()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("frobnicate", "invalid choice"),
        ("mark photo.jpg", "--output"),
        ("mark photo.jpg -o a.jpg --psnr 500", "psnr"),
        ("mark photo.jpg -o a.jpg --payload " + "x" * 65, "a mark holds at most"),
        ("mark photo.jpg -o a.heic", "extension"),
        ("mark photo.jpg -o a.jpg -k me.key -k me.key", "one --key"),
        ("detect photo.jpg --alpha nan", "alpha"),
        ("detect photo.jpg --key missing.key", "missing.key"),
        ("detect photo.jpg --key photo.jpg", "not an Underprint key"),
        ("detect me.key", "not a picture"),
        ("detect . --map a.png", "one picture"),
        ("keygen -o me.key", "already exists"),
    ],
)
def test_a_mistake_gets_one_line_and_exit_2(underprint, line, cause):
    run = underprint(line)
    assert (run.code, run.out, run.err.count("\n")) == (2, "", 1)
    assert cause in run.err
    assert sorted(path.name for path in Path().iterdir()) == ["me.key", "photo.jpg"]


@pytest.mark.parametrize("line", ["detect photo.jpg --key {}", "detect {}", "{}", "detect photo.jpg --kye={}"])
def test_a_pasted_key_is_not_repeated(underprint, line):
    text = Key.load().to_text()
    run = underprint(line.format(text))
    assert run.code == 2
    assert text[20:40] not in run.out + run.err


def test_keygen_warns_of_loss_and_shows_only_the_fingerprint(underprint):
    run = underprint("keygen -o new.key")
    key = Key.load("new.key")
    assert run.code == 0
    assert "lost key means lost marks" in run.err
    assert key.fingerprint in run.out
    assert key.to_text()[20:40] not in run.out + run.err


def test_a_locked_key_takes_its_passphrase_from_the_environment(underprint, monkeypatch):
    monkeypatch.setenv("UNDERPRINT_PASSPHRASE", "open sesame")
    made = underprint("keygen -o new.key --passphrase --json")
    assert underprint("keygen --fingerprint new.key --json").records == made.records
    monkeypatch.delenv("UNDERPRINT_PASSPHRASE")
    assert "UNDERPRINT_PASSPHRASE" in underprint("detect photo.jpg --key new.key").err


def test_an_unforeseen_error_does_not_pass_for_no_mark(underprint, monkeypatch):
    monkeypatch.setattr("underprint.watermark.media.searching.all_marks", lambda *_, **__: 1 / 0)
    run = underprint("detect photo.jpg")
    assert (run.code, run.err) == (2, "underprint: photo.jpg: unexpected ZeroDivisionError: division by zero\n")


def test_the_demo_finds_its_mark_and_replaces_nothing(underprint, monkeypatch):
    monkeypatch.setattr(Key, "generate", Key.load)
    Path("underprint-demo.png").write_bytes(b"mine")
    run = underprint("demo")
    assert run.code == 0
    assert "payload: order-42" in run.out
    assert Path("underprint-demo.png").read_bytes() == b"mine"
    with Image.open("underprint-demo-2.png") as poster:
        assert poster.width > 1800


def test_detect_on_a_jpeg_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "underprint", "detect", "photo.jpg"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (1, "photo.jpg: no mark found\n")
    imported = set(re.findall(r"\| +([\w.]+)$", run.stderr, re.MULTILINE))
    heavy = "torch onnxruntime imagecodecs tifffile cryptography sqlalchemy jinja2 multiprocessing loky scipy"
    assert "numpy" in imported and not imported & {*heavy.split(), "underprint.service", "underprint.ledger"}
