"""`underprint bench gpu` from end to end, at toy scale. It also makes every table of `bench skn` and `bench udh`."""

import json
import tarfile
from pathlib import Path

import pytest
from PIL import Image

torch = pytest.importorskip("torch")

from underprint.bench.gpu import plan, tensors  # noqa: E402
from underprint.training import loop  # noqa: E402
from underprint.training.skn import trainer  # noqa: E402

RUN = "bench gpu photos.tar -o study --scale toy --device cpu --tests test_toy.py"


@pytest.fixture(autouse=True)
def toy_machine(workspace, many_photos, monkeypatch):
    monkeypatch.setattr("underprint.watermark.trained.optimisers.PAPER_STEPS", 3)
    monkeypatch.setattr(trainer, "_CALIBRATION_CROPS", 256)
    monkeypatch.setattr(tensors, "_REPEATS", 1)
    monkeypatch.setattr(loop, "save_curves", lambda *_, **__: None)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    Path("test_toy.py").write_text("def test_on_cpu():\n    pass\n\n\ndef test_on_cuda():\n    assert False\n")
    with tarfile.open("photos.tar", "w") as tar:
        tar.add(many_photos, "../outside")


def tables():
    return json.loads(Path("study/results.json").read_text())["tables"]


def test_the_run_goes_on_piece_by_piece_until_it_has_every_table(underprint):
    first, second = (underprint(f"{RUN} --only tests skn --minutes 1e-9") for _ in range(2))
    assert (first.code, second.code) == (1, 1) and "key is at step 1 of 2" in second.err
    assert list(tables()) == ["toy/tests"] and tables()["toy/tests"]["rows"] == [["test_on_cpu", "passed"]]

    last = underprint(RUN)
    assert last.code == 0 and "toy/tests" not in last.err, last.err
    made = {name.removeprefix("toy/"): table for name, table in tables().items()}
    assert list(made)[:3] == ["tests", "tensors", "skn/normality"]
    assert [len(made[f"udh/table{n}"]["rows"]) for n in range(4, 11)] == [7, 6, 3, 2, 2, 6, 4]
    assert [len(made[f"skn/table{n}"]["rows"]) for n in range(6, 13)] == [5, 7, 9, 3, 2, 9, 6]
    assert "2 steps of 33 on 100 photos" in made["skn/table7"]["note"]
    assert Image.open("study/toy/udh/figure4.png").size == (9 * 128, 2 * 128)
    assert {path.name for path in Path("study/toy/skn").glob("*.png")} == {f"figure{n}.png" for n in (6, 7, 8)}
    assert Path("study/results.json").stat().st_size < 50_000 and not Path("outside").exists()
    assert "99.5% / 98.3%" in underprint("bench show study/results.json").out

    basic, crossed = (
        torch.load(f"study/toy/udh/models/{n}/checkpoint.pt")["model"] for n in ("udh-128", "h-ddh-r-udh")
    )
    assert all(torch.equal(basic[name], crossed[name]) for name in basic if name.startswith("revealers"))
    assert (underprint(RUN).code, len(tables())) == (0, len(made))


def test_a_failed_step_is_named_and_does_not_stop_the_next(underprint):
    Path("test_toy.py").write_text("def test_on_cpu():\n    assert 1 == 2\n")
    run = underprint(f"{RUN} --only tests udh/basic")
    assert run.code == 2 and "assert 1 == 2" in run.err
    assert list(tables()) == ["toy/udh/basic"]


def test_the_real_scales_have_the_papers_networks():
    for scale in (plan.SCALES["short"], plan.SCALES["full"]):
        assert (scale.skn.design.architecture, scale.skn.design.side, scale.skn.batch) == ("resnet18", 128, 256)
        assert (scale.udh.design.width, scale.udh.schedule.crop, scale.udh.schedule.batch) == (64, 128, 44)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("photo.jpg", "not a whole tar file"),
        ("missing.tar", "No such file"),
        (".", "--test"),
        ("photos.tar --only table99", "the steps are"),
        ("photos.tar --minutes nan", "above zero"),
    ],
)
def test_a_mistake_is_named(underprint, line, cause):
    run = underprint(f"bench gpu {line} -o study --scale toy --device cpu")
    assert run.code == 2 and cause in run.err
