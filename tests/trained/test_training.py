import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from scipy import linalg, stats

import underprint as up
from underprint.cli import main

torch = pytest.importorskip("torch")

from underprint.bench.skn.baseline import WhitenedBackbone  # noqa: E402
from underprint.training import loop  # noqa: E402
from underprint.training.skn import trainer  # noqa: E402
from underprint.training.skn.photos import Photos, as_views  # noqa: E402
from underprint.training.skn.recipes import PRESETS, recipe_for  # noqa: E402
from underprint.training.skn.task import KeyTask, variance_loss, wasserstein_loss  # noqa: E402
from underprint.watermark.trained.calibration import Calibration  # noqa: E402
from underprint.watermark.trained.model import Model  # noqa: E402

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def quick_runs(monkeypatch):
    monkeypatch.setattr(trainer, "_CALIBRATION_CROPS", 512)
    monkeypatch.setattr(loop, "CURVE_POINTS", 4)


def test_the_losses_follow_the_papers_formulas():
    samples = np.random.default_rng(0).normal(0.3, np.linspace(0.5, 2, 8), (200, 8))
    mean, covariance = samples.mean(0), np.cov(samples.T)
    distance = mean @ mean + np.trace(covariance) + 8 - 2 * np.trace(linalg.sqrtm(covariance))
    assert wasserstein_loss(torch.tensor(samples)).item() == pytest.approx(distance)
    assert variance_loss(torch.tensor(samples)).item() == pytest.approx(np.abs(np.diag(covariance) - 1).sum())


def test_the_paper_preset_has_the_published_schedule():
    recipe = PRESETS["paper"]
    steps, task = recipe.steps_for(25_600), KeyTask(None, recipe, None, None)
    assert (recipe.batch, steps, recipe.variance_weight) == (256, 1500, 2.5)
    assert [recipe.rate * task.rate(step, steps) for step in (1, 500, 501, 1500)] == [1e-3, 1e-3, 1e-4, 1e-4]


def test_calibration_removes_heavy_tails_as_well_as_correlation():
    draw = np.random.default_rng(1)
    samples = torch.tensor(stats.multivariate_t(np.ones(16), 0.5 + np.eye(16), df=5).rvs(12_000, draw)).float()
    calibration = Calibration(16)
    assert torch.allclose(calibration(samples), samples, rtol=1e-4)
    calibration.fit(samples[:10_000])
    unseen = calibration(samples[10_000:]).numpy()
    assert np.abs(np.cov(unseen.T) - np.eye(16)).max() < 0.15
    assert stats.kstest(np.square(unseen).sum(1), stats.chi2(16).cdf).pvalue > 0.01


def test_a_trained_key_works_from_the_command_line(photos, scene, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    train = ["train", "skn", str(photos), "-o", "me.key", "--steps", "24", "--side", "64", "--device", "cpu"]
    assert main(train) == 0
    assert "Normality on 100 held-out pictures" in capsys.readouterr().out
    assert (tmp_path / "me.key").stat().st_mode & 0o777 == 0o600
    kept = {path.name for path in (tmp_path / "me.key.training").iterdir()}
    assert kept == {"curves.csv", "curves.png", "normality.png", "normality.txt"}
    curves = np.genfromtxt("me.key.training/curves.csv", delimiter=",", names=True)
    assert curves["wasserstein"][-1] < curves["wasserstein"][0]

    Image.fromarray(scene(0, 200, 240)).save("photo.png")
    assert main(["mark", "photo.png", "-k", "me.key", "--psnr", "30", "-o", "marked.jpg"]) == 0
    assert main(["detect", "marked.jpg", "-k", "me.key"]) == 0
    assert "combined" in capsys.readouterr().out
    assert main(["detect", "marked.jpg", "-k", "me.key", "--json"]) == 0
    assert set(json.loads(capsys.readouterr().out)["tests"]) == {"log10_length", "log10_angle", "log10_combined"}
    assert main(train) == 2
    assert "never replaces" in capsys.readouterr().err


def test_a_stopped_run_goes_on_from_a_private_checkpoint(photos, tmp_path, monkeypatch):
    recipe, real_loss, calls = recipe_for("small", steps=8, side=32), KeyTask.loss, []

    def interrupted_once(task, progress):
        calls.append(task)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return real_loss(task, progress)

    monkeypatch.setattr(KeyTask, "loss", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        trainer.train_key(photos, tmp_path / "a.key", recipe, device="cpu")
    assert (tmp_path / "a.key.training" / loop.CHECKPOINT).stat().st_mode & 0o777 == 0o600
    shutil.copytree(tmp_path / "a.key.training", tmp_path / "b.key.training")
    with pytest.raises(up.OptionError, match="another steps"):
        trainer.train_key(photos, tmp_path / "a.key", recipe_for("small", steps=9, side=32), device="cpu")
    first, second = (
        trainer.train_key(photos, tmp_path / name, recipe, device="cpu").key for name in ("a.key", "b.key")
    )
    assert len(calls) == 5 + 4 + 4
    assert first.model == second.model and first.fingerprint != second.fingerprint


def test_the_manuals_training_example(run_examples, photos, monkeypatch):
    monkeypatch.setitem(PRESETS, "small", recipe_for("small", steps=2, side=32))
    shutil.copytree(photos, "photos")
    Path("me.key").unlink()
    assert run_examples("docs/trained-keys.md", "train_key")["key"] == up.Key.load("me.key")


def test_every_weight_of_the_papers_network_is_trained(photos):
    recipe = recipe_for("paper", batch=33, side=32)
    training, held_out = Photos.for_training(photos, 32)
    model = Model.drawn_from(up.Key(bytes(32)), recipe.design).placed(CPU)
    KeyTask(model, recipe, training, held_out).loss(0).backward()
    assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in model.parameters())


@pytest.mark.parametrize("change", [{"steps": 0}, {"batch": 32}, {"rate": 0.0}, {"side": 100}])
def test_a_bad_scale_is_refused(change):
    with pytest.raises(up.OptionError):
        recipe_for("small", **change)


def test_too_few_photos_are_refused(scene, tmp_path):
    for seed in range(5):
        Image.fromarray(scene(seed)).save(tmp_path / f"{seed}.png")
    with pytest.raises(up.OptionError, match="holds 5 readable pictures"):
        trainer.train_key(tmp_path, tmp_path / "me.key")


def test_the_baseline_whitens_its_backbone(photos):
    class Pooling(torch.nn.Module):
        def forward(self, pictures):
            return SimpleNamespace(pooler_output=torch.nn.functional.adaptive_avg_pool2d(pictures, 4))

    training, _ = Photos.for_training(photos, 32)
    outputs = WhitenedBackbone(Pooling(), training, 8, CPU)(as_views(training.centres()))
    assert torch.allclose(outputs.T.cov(), torch.eye(8), atol=1e-3) and outputs.mean(0).abs().max() < 1e-3


def test_the_bench_makes_every_table_and_figure(photos, tmp_path, monkeypatch):
    monkeypatch.setattr("underprint.watermark.trained.optimisers.PAPER_STEPS", 3)
    monkeypatch.setattr(loop, "save_curves", lambda *_, **__: None)
    folders = [str(photos), "--train", str(photos), "--unseen", str(photos), "-o", str(tmp_path)]
    assert main(["bench", "skn", *folders, "--count", "2", "--steps", "4", "--side", "32", "--no-baseline"]) == 0
    assert {path.stem for path in tmp_path.glob("*.md")} >= {"robustness", "security"} | {
        f"table{number}" for number in range(6, 13)
    }
    assert {path.name for path in tmp_path.glob("*.png")} == {"figure6.png", "figure7.png", "figure8.png"}
    assert "99.5% / 98.3%" in (tmp_path / "table8.md").read_text()
    assert "4 steps of 96 on 100 photos" in (tmp_path / "table7.md").read_text()
