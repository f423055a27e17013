import json
import re
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from skimage import data

import underprint as up
from underprint.bench.results import Results
from underprint.bench.watermark import attribution, raw_bits
from underprint.bench.watermark.edits import GROUPS
from underprint.bench.watermark.study import Study
from underprint.bench.watermark.tools import other_tool
from underprint.bench.watermark.wild import WILD
from underprint.cli import build_parser

MINE = """
import numpy as np

bits = 8

def embed(picture, bits):
    picture[:, :8] = 255 * bits[:, None]
    return picture

def extract(picture):
    return picture[0, :8, 0] > 127

def first_two_inverted(picture, draw):
    picture[:, :2] = 255 - picture[:, :2]
    return picture

def blanked(picture, draw):
    return np.full_like(picture, 128)

def floats(picture, draw):
    return picture / 255
"""


@pytest.fixture
def photos(workspace, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("mine.py").write_text(MINE)
    Path("photos").mkdir()
    Image.fromarray(data.astronaut()[:256, 100:420]).save("photos/a.png")
    Image.new("RGB", (320, 256), "grey").save("photos/flat.png")
    Path("photos/broken.jpg").write_text("not a picture")
    yield Path("photos").absolute()
    sys.modules.pop("mine", None)


def column(path, part, name):
    table = json.loads(Path(path).read_text())["tables"][part]
    return {row[0]: row[table["columns"].index(name)] for row in table["rows"]}


def test_a_run_counts_a_refusal_as_a_miss_and_leaves_a_file_fit_to_commit(underprint, photos):
    line = f"bench watermark {photos} --only robustness --edits --no-peers --workers 2 --bytes 2 --psnr 41"
    run = underprint(line, "--results=out/a.json", "--edit", "mine:first_two_inverted", "--edit", "mine:blanked")
    figures = column("out/a.json", "robustness", "Underprint")
    assert 41 <= figures.pop("least PSNR") == figures.pop("mean PSNR") < 41.2
    shares = {"mine:first_two_inverted": 50, "mine:blanked": 0, "all own edits": 25}
    assert figures == shares | {"pictures": 2, "refused": 1, "wrong payloads": 0, "unmarked but found": 0}

    record = json.loads(text := Path("out/a.json").read_text())
    assert record["command"].startswith("underprint bench watermark photos --only") and str(Path.cwd()) not in text
    assert record["versions"]["numpy"] == np.__version__ and record["machine"]["processor"]
    assert run.out.strip() in underprint("bench show out/a.json").out


def test_capacity_is_shannons_at_the_measured_bit_accuracy(photos):
    mine = type(sys)("mine")
    exec(MINE, vars(mine))
    (photos / "flat.png").unlink()
    edits = {"flipped": mine.first_two_inverted, "same": lambda picture, _: picture}
    table = Study(
        photos, psnr=30, groups=(), own_edits=edits, own_watermarks={"mine": mine}, peers=False, workers=1
    ).parts()
    rows = table["capacity"]()
    figures = [f"mine: {figure}" for figure in ("read, %", "raw bits right, %", "capacity, bits")]
    assert [rows["same"][figure] for figure in figures] == [100, 100, 8]
    assert [rows["flipped"][figure] for figure in figures] == [0, 75, pytest.approx(8 * (1 - 0.811278))]
    assert rows["wrong payloads"][figures[0]] == 1


def test_the_guides_own_watermark_and_edit_can_be_measured(run_examples, photos):
    guide = run_examples("results/README.md")
    mine, edits = {"mine": SimpleNamespace(**guide)}, {"sepia": guide["sepia"], "none": lambda picture, _: picture}
    study = Study(photos, count=1, payload_bytes=1, groups=(), own_edits=edits, own_watermarks=mine, peers=False)
    table = study.parts()["robustness"]()
    assert (table["none"]["mine"], table["sepia"]["mine"], table["sepia"]["Underprint"]) == (100, 0, 100)


def test_every_committed_result_opens_and_names_no_folder_of_a_machine():
    paths = list((Path(__file__).parents[2] / "results").glob("*.json"))
    assert paths
    for results in map(Results.load, paths):
        assert results.tables and not re.search(r"[ =']/", results.command)
        assert callable(build_parser("bench").parse_args(shlex.split(results.command)[1:]).run)


def test_attribution_reports_whoever_the_ledger_names(photos, monkeypatch):
    monkeypatch.setattr(attribution, "_REWORKS", attribution._REWORKS[2:3])
    monkeypatch.setattr(attribution, "_LAYOUTS", [lambda picture, _: picture])
    monkeypatch.setattr(up.Ledger, "trace_all", lambda *_: [SimpleNamespace(recipient="a stranger")])
    table = Study(photos, count=1).parts()["attribution"]()
    assert table["among other pictures: recipient named, of those read"] == {"%": 100, "trials": 1}
    assert table["replaced mark: new recipient named"] == {"%": 0, "trials": 2}
    assert table["page of six: recipient named"]["%"] == 0 and table["page of six: somebody else named"]["%"] == 100


@pytest.mark.parametrize("psnr", [35, 42, 50])
def test_another_watermark_is_scaled_to_the_psnr(psnr):
    class OneLevel:
        bits, extract = 1, None

        def embed(self, picture, bits):
            return picture + 1

    picture = data.camera()[::4, ::4, None].repeat(3, 2) // 2
    marked = other_tool(OneLevel(), psnr).mark(picture, np.ones(1), 0)
    assert psnr <= 10 * np.log10(255**2 / np.mean((marked - picture.astype(float)) ** 2)) < psnr + 0.1


def test_raw_bits_are_right_in_a_marked_picture_and_at_chance_in_another(key):
    picture = data.astronaut()[:256, 100:420]
    assert raw_bits.accuracy(up.mark(picture, key, payload=b"id")[:, ::-1], key, b"id") > 0.7
    assert raw_bits.accuracy(picture, key, b"id") == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("name", [*WILD, *GROUPS["hard"]])
def test_an_edit_keeps_the_picture_in_sight_and_leaves_its_input_alone(name):
    edit, green = (WILD | GROUPS["hard"])[name], np.full((90, 400, 3), (0, 200, 0), np.uint8)
    green.flags.writeable = False
    edited = edit(green, np.random.default_rng(0))
    assert edited.dtype == np.uint8
    assert np.mean(edited[..., 1].astype(int) - edited[..., 0] > 60) > 0.04


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--count 0", "--count is at least 1"),
        ("--edit mine.py:blanked", "without its .py"),
        ("--edit mine:floats", "uint8"),
        ("--edit mine:bits", "not a function"),
        ("--watermark mine:embed", "has no bits"),
        ("--results mine.py", "not a result file"),
    ],
)
def test_a_mistake_is_named(underprint, photos, options, cause):
    run = underprint(f"bench watermark photos --only robustness --edits --bytes 1 --no-peers --workers 1 {options}")
    assert run.code == 2 and cause in run.err.splitlines()[-1]
    assert Path("mine.py").read_text() == MINE
