import csv
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data

torch = pytest.importorskip("torch")

from underprint.bench.udh.shipped import apd  # noqa: E402
from underprint.cli import main  # noqa: E402
from underprint.errors import OptionError  # noqa: E402
from underprint.hiding import hide, hide_for, hide_many, reveal, reveal_many  # noqa: E402
from underprint.hiding.udh import paper_method  # noqa: E402
from underprint.keys import Key  # noqa: E402
from underprint.training import loop  # noqa: E402
from underprint.training.crops import random_crops  # noqa: E402
from underprint.training.deadline import Deadline, OutOfTimeError  # noqa: E402
from underprint.training.folder import PicturePool  # noqa: E402
from underprint.training.udh import bands, paper_networks  # noqa: E402
from underprint.training.udh.distortions import DISTORTIONS  # noqa: E402
from underprint.training.udh.export import exported  # noqa: E402
from underprint.training.udh.paper import PaperDesign, PaperHiding  # noqa: E402
from underprint.training.udh.recipes import RECIPES, train_udh  # noqa: E402

CPU = torch.device("cpu")
TINY = {"width": 4, "steps": 3, "batch": 2, "side": 64, "crop": 32}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for n, load in enumerate([data.astronaut, data.coffee, data.chelsea, data.rocket, data.camera]):
        Image.fromarray(load()).resize((128, 128), Image.Resampling.BILINEAR).save(folder / f"{n}.png")
    (folder / "broken.jpg").write_text("not a picture")
    return folder


@pytest.fixture(scope="module")
def pictures(photos):
    return [np.array(Image.open(photos / f"{n}.png")) for n in range(4)]


def convolutions(network):
    layers = [layer for layer in network.modules() if isinstance(layer, torch.nn.Conv2d | torch.nn.ConvTranspose2d)]
    return [(layer.in_channels, layer.out_channels, layer.kernel_size[0], layer.stride[0]) for layer in layers]


@pytest.mark.parametrize(("architecture", "inputs"), [("udh", 3), ("ddh", 6)])
def test_the_networks_are_those_of_tables_1_to_3(architecture, inputs):
    with torch.device("meta"):
        model, full = (PaperHiding(PaperDesign(architecture, full_unet=full)) for full in (False, True))
    down = [(inputs, 64), (64, 128), (128, 256), (256, 512), (512, 512)]
    up = [(128, 3), (256, 64), (512, 128), (1024, 256), (512, 512)]
    assert convolutions(model.hiders) == [(*channels, 4, 2) for channels in down + up]
    revealer = [(3, 64), (64, 128), (128, 256), (256, 128), (128, 64), (64, 3)]
    assert convolutions(model.revealers) == [(*channels, 3, 1) for channels in revealer]
    assert sum(isinstance(layer, torch.nn.BatchNorm2d) for layer in model.hiders.modules()) == 7
    assert len(convolutions(full.hiders)) == 14


def test_udh_ignores_the_cover_and_keeps_within_ten_levels():
    torch.manual_seed(0)
    hider, secrets = paper_networks.UniversalHider(3, 3, 4, 5).eval(), 1e3 * torch.rand(1, 3, 32, 32)
    residual = hider(torch.rand(1, 3, 32, 32), secrets)
    assert torch.equal(residual, hider(torch.zeros(1, 3, 32, 32), secrets))
    assert 9 < 255 * residual.abs().max() <= 10.001


@pytest.mark.parametrize("block", [4, 8])
def test_the_band_transforms_invert(block):
    torch.manual_seed(block)
    planes, transform = torch.rand(2, 3, 24, 40), bands.BlockBands(block)
    assert torch.allclose(transform.inverse(transform(planes)), planes, atol=1e-4)
    assert torch.isclose(transform(planes).norm(), planes.norm(), rtol=1e-4)
    assert torch.allclose(bands.emphasised(bands.emphasised(planes, 0.6), -0.6), planes, atol=1e-4)


@pytest.mark.parametrize("name", DISTORTIONS)
def test_every_distortion_passes_a_gradient(name, pictures):
    torch.manual_seed(0)
    covers = torch.from_numpy(np.stack(pictures)[:, :32, :32]).permute(0, 3, 1, 2).float()
    containers = (covers + torch.randn_like(covers)).requires_grad_()
    distorted = DISTORTIONS[name](containers, covers)
    distorted.sum().backward()
    assert distorted.shape == covers.shape and (distorted - covers).abs().mean() < 40
    assert torch.equal(distorted, containers) == (name == "none") or name == "mild"  # which spares most pictures
    assert (containers.grad.abs().sum((1, 2, 3)) > 0).all()


def test_a_stopped_run_ends_as_an_unbroken_one_does(photos, tmp_path, monkeypatch):
    recipe, pools = RECIPES["paper"].changed(**TINY, muon=True), PicturePool.for_training(photos, 64)
    unbroken, stopped, resumed = (recipe.task(pools, CPU, 0) for _ in range(3))
    monkeypatch.setattr(loop, "save_curves", lambda *_, **__: None)
    monkeypatch.setattr(loop, "CURVE_POINTS", 1)
    curves = recipe.train(unbroken, tmp_path / "a", 0)
    with pytest.raises(OutOfTimeError, match="step 1 of 3"):
        recipe.train(stopped, tmp_path / "b", 0, Deadline(at=0))
    assert recipe.train(resumed, tmp_path / "b", 0) == curves
    assert all(map(torch.equal, resumed.model.parameters(), unbroken.model.parameters()))
    with pytest.raises(OptionError, match="another rate"):
        recipe.changed(rate=0.5).train(resumed, tmp_path / "b", 0)


@pytest.mark.parametrize("muon", [False, True])
def test_training_moves_every_weight(photos, tmp_path, muon):
    recipe = RECIPES["paper-watermark"].changed(**TINY, muon=muon)
    task = recipe.task(PicturePool.for_training(photos, 64), CPU, 0)
    before = [weight.clone() for weight in task.model.parameters() if weight.ndim == 4]
    recipe.train(task, tmp_path, 0)
    assert not any(map(torch.equal, before, [weight for weight in task.model.parameters() if weight.ndim == 4]))


def test_each_recipient_is_trained_with_the_others_and_without(photos):
    task = RECIPES["paper"].changed(**TINY, recipients=3).task(PicturePool.for_training(photos, 64), CPU, 0)
    assert set(task._present(200).sum(1).flatten().tolist()) == {1, 2, 3}


def test_a_screens_pilot_stays_coarse_and_of_one_colour(photos, tmp_path):
    recipe = RECIPES["udh-screen"].changed(steps=3, width=8, batch=4, side=32, crop=32)
    task = recipe.task(PicturePool.for_training(photos, 32), CPU, 0)
    before = task.model.writer.patterns().detach()
    recipe.train(task, tmp_path, 0)
    moved = (task.model.writer.patterns() != before).any(0).flatten(1).any(1)
    assert (~moved).nonzero().flatten().tolist() == list(range(24, 32))
    assert set((before[:, 24:32, 1, 1].argmax(0) % 3).tolist()) == {bands.GREEN_MAGENTA}


def test_a_keyed_model_improves_on_its_linear_start(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CURVE_POINTS", 1)
    recipe = RECIPES["udh"].changed(steps=80, width=8, batch=4, side=32, crop=32, rate=0.01)
    task = recipe.task(PicturePool.for_training(photos, 32), CPU, 0)
    task.model.eval()
    before = task.validate(task.pool)["secret APD"]
    recipe.train(task, tmp_path, 0)
    assert task.validate(task.pool)["secret APD"] < 0.9 * before


def test_the_command_trains_a_keyed_model_that_hides(photos, pictures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(f"train udh {photos} -o run --steps 3 --width 8 --batch 4 --crop 32".split()) == 0
    curves = list(csv.DictReader(Path("run/curves.csv").read_text().splitlines()))
    assert [point["step"] for point in curves] == ["1", "2", "3"]
    assert Image.open("run/curves.png").width > 100

    Key(bytes(32)).save("me.key")
    assert main(f"hide {photos}/2.png {photos}/3.png -k me.key --model run/trained.model -o c.png".split()) == 0
    assert main(["reveal", "c.png", "-k", "me.key", "--model", "run/trained.model", "-o", "s.png"]) == 0
    assert apd(np.asarray(Image.open("s.png")), pictures[3]) < 8


@pytest.mark.parametrize(
    "shape",
    [
        {"architecture": "ddh-p"},
        {"covers": 2, "secrets": 3},
        {"grey_cover": True, "secret_scale": 2},
        {"full_unet": True},
    ],
)
@pytest.mark.parametrize("whitened", [False, True])
def test_a_model_file_does_what_its_networks_do(shape, whitened, pictures, tmp_path, monkeypatch):
    torch.manual_seed(0)
    design, path = PaperDesign(width=4, **shape), tmp_path / "paper.model"
    model = PaperHiding(design).eval()
    monkeypatch.setattr(paper_method, "_TILE_PIXELS", 128)
    secrets = [np.tile(picture, (1, 6, 1)) for picture in pictures[: design.secrets]]
    step = design.secret_scale
    covers = [
        np.tile(cover, (1, 6, 1))[::step, ::step, : design.cover_channels] for cover in pictures[-design.covers :]
    ]

    def stacked(arrays):
        return torch.from_numpy(np.dstack(arrays)).permute(2, 0, 1)[None].float()

    if whitened:
        model.whiten(stacked(covers), stacked(secrets))
    path.write_bytes(exported(model, "paper").to_bytes())
    containers = hide_many(covers, secrets, None, model=path)
    expected = (stacked(covers) + model.residual(stacked(covers), stacked(secrets))).clamp(0, 255)
    assert (stacked(containers) - expected).abs().max() < 0.51
    assert (stacked(reveal_many(containers, None, model=path)) - model.reveal(stacked(containers))).abs().max() < 0.51


def test_the_papers_models_refuse_a_key_and_number_their_recipients(photos, pictures, tmp_path):
    path, _ = train_udh("paper-light-field", photos, tmp_path, recipients=2, **TINY)
    container = hide_for(pictures[0][:50, :70], [(None, pictures[1]), (None, pictures[2])], model=path)
    first, second = (reveal(container, None, model=path, recipient=number) for number in (1, 2))
    assert first.shape == (50, 70, 3) and not np.array_equal(first, second)
    with pytest.raises(OptionError, match="no key protects"):
        hide(pictures[0], pictures[1], Key.generate(), model=path)
    with pytest.raises(OptionError, match="numbered 1 to 2"):
        reveal(container, None, model=path, recipient=3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--variant other", "the variant is one of"),
        ("--secrets 2", "has no secrets"),
        ("--steps 0", "above zero"),
        ("--variant paper --crop 20", "multiples of 32"),
        ("--variant paper --architecture ddh --recipients 2", "only UDH"),
        ("--device abacus", "cannot use the device"),
    ],
)
def test_bad_options_are_named(photos, tmp_path, options, cause, capsys):
    assert main(f"train udh {photos} -o {tmp_path} {options}".split()) == 2
    assert cause in capsys.readouterr().err


def test_a_folder_without_pictures_is_refused(tmp_path):
    with pytest.raises(OptionError, match="too few"):
        train_udh("udh", tmp_path, tmp_path / "run")


def test_the_bench_trains_what_a_table_needs(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "save_curves", lambda *_, **__: None)
    scale = "--width 2 --crop 32 --batch 2 --steps 2 --count 2 --only table7"
    assert main(f"bench udh {photos} --train {photos} -o {tmp_path} {scale}".split()) == 0
    assert {path.name for path in (tmp_path / "models").iterdir()} == {"udh-128", "ddh-128"}
    assert "(3.50)" in (tmp_path / "table7.md").read_text()


def test_crops_come_whole_from_the_chosen_pictures_at_every_place():
    torch.manual_seed(0)
    squares, chosen = torch.arange(3 * 2 * 5 * 5).view(3, 5, 5, 2).permute(0, 3, 1, 2), torch.arange(200) % 3
    places = set()
    for crop, square in zip(random_crops(squares, chosen, 3), squares[chosen], strict=True):
        [(top, left)] = (square[0] == crop[0, 0, 0]).nonzero().tolist()
        assert torch.equal(crop, square[:, top : top + 3, left : left + 3])
        places.add((top, left))
    assert len(places) == 9
