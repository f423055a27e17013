import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from scipy import linalg, stats
from skimage import data

import underprint as up
from underprint.cli import main

torch = pytest.importorskip("torch")

from underprint.bench.skn import collusion  # noqa: E402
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


def test_a_trained_key_works_from_the_command_line(many_photos, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    train = ["train", "skn", str(many_photos), "-o", "me.key", "--steps", "24", "--side", "64", "--device", "cpu"]
    assert main(train) == 0
    assert "Normality on 101 held-out pictures" in capsys.readouterr().out
    assert (tmp_path / "me.key").stat().st_mode & 0o777 == 0o600
    kept = {path.name for path in (tmp_path / "me.key.training").iterdir()}
    assert kept == {"curves.csv", "curves.png", "normality.png", "normality.txt"}
    curves = np.genfromtxt("me.key.training/curves.csv", delimiter=",", names=True)
    assert curves["wasserstein"][-1] < curves["wasserstein"][0]

    Image.fromarray(data.astronaut()[:200, 100:340]).save("photo.png")
    assert main(["mark", "photo.png", "-k", "me.key", "--psnr", "30", "-o", "marked.jpg"]) == 0
    assert main(["detect", "marked.jpg", "-k", "me.key"]) == 0
    assert "combined" in capsys.readouterr().out
    assert main(["detect", "marked.jpg", "-k", "me.key", "--json"]) == 0
    assert set(json.loads(capsys.readouterr().out)["tests"]) == {"log10_length", "log10_angle", "log10_combined"}
    assert main(train) == 2
    assert "never replaces" in capsys.readouterr().err


def test_a_stopped_run_goes_on_from_a_private_checkpoint(many_photos, tmp_path, monkeypatch):
    recipe, real_loss, calls = recipe_for("small", steps=8, side=32), KeyTask.loss, []

    def interrupted_once(task, progress):
        calls.append(task)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return real_loss(task, progress)

    monkeypatch.setattr(KeyTask, "loss", interrupted_once)
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        trainer.train_key(many_photos, tmp_path / "a.key", recipe, device="cpu")
    assert (tmp_path / "a.key.training" / loop.CHECKPOINT).stat().st_mode & 0o777 == 0o600
    shutil.copytree(tmp_path / "a.key.training", tmp_path / "b.key.training")
    with pytest.raises(up.OptionError, match="another steps"):
        trainer.train_key(many_photos, tmp_path / "a.key", recipe_for("small", steps=9, side=32), device="cpu")
    first, second = (
        trainer.train_key(many_photos, tmp_path / name, recipe, device="cpu").key for name in ("a.key", "b.key")
    )
    assert len(calls) == 5 + 4 + 4
    assert first.model == second.model and first.fingerprint != second.fingerprint


def test_the_manuals_training_example(run_examples, many_photos, monkeypatch):
    monkeypatch.setitem(PRESETS, "small", recipe_for("small", steps=2, side=32))
    shutil.copytree(many_photos, "photos")
    Path("me.key").unlink()
    assert run_examples("docs/trained-keys.md", "train_key")["key"] == up.Key.load("me.key")


def test_every_weight_of_the_papers_network_is_trained(many_photos):
    recipe = recipe_for("paper", batch=33, side=32)
    training, held_out = Photos.for_training(many_photos, 32)
    model = Model.drawn_from(up.Key(bytes(32)), recipe.design).placed(CPU)
    KeyTask(model, recipe, training, held_out).loss(0).backward()
    assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in model.parameters())


@pytest.mark.parametrize("change", [{"steps": 0}, {"batch": 32}, {"rate": 0.0}, {"side": 100}])
def test_a_bad_scale_is_refused(change):
    with pytest.raises(up.OptionError):
        recipe_for("small", **change)


def test_too_few_photos_are_refused(tmp_path):
    for seed in range(5):
        Image.fromarray(data.coffee()[seed::8, ::8]).save(tmp_path / f"{seed}.png")
    with pytest.raises(up.OptionError, match="holds 5 readable pictures"):
        trainer.train_key(tmp_path, tmp_path / "me.key")


def test_the_baseline_whitens_its_backbone(many_photos):
    class Pooling(torch.nn.Module):
        def forward(self, pictures):
            return SimpleNamespace(pooler_output=torch.nn.functional.adaptive_avg_pool2d(pictures, 4))

    training, _ = Photos.for_training(many_photos, 32)
    outputs = WhitenedBackbone(Pooling(), training, 8, CPU)(as_views(training.centres()))
    assert torch.allclose(outputs.T.cov(), torch.eye(8), atol=1e-3) and outputs.mean(0).abs().max() < 1e-3


def test_the_attack_finds_a_shift_of_either_sign_under_stronger_variation():
    torch.manual_seed(0)
    spreads, shift = torch.tensor([30.0] * 2 + [1.0] * 198), torch.eye(200)[5] * 12
    marked = torch.randn(40, 200) * spreads + torch.randn(40, 1).sign() * shift
    weights = collusion._fitted_weights(marked, torch.randn(150, 200) * spreads)
    assert torch.cosine_similarity(weights, shift, 0).abs() > 0.9


def test_the_bench_measures_a_given_key(many_photos, underprint, tmp_path):
    key, results = Path(__file__).parents[1] / "trained" / "vectors" / "toy-v1.trained", tmp_path / "a.json"
    side = Model.unpack(up.Key.load(key).model).design.side
    options = f"--key {key} --side {side} --no-baseline --only false_positives --results {results}"
    assert underprint(f"bench skn {many_photos} --train {many_photos} -o {tmp_path} {options}").code == 0
    rates = json.loads(results.read_text())["tables"]["false_positives"]["rows"][-1][2:5]
    assert list(map(float, rates)) == pytest.approx([0.05, 0.01, 0.001], rel=0.15)
