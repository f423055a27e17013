import json

import numpy as np
import pytest
from PIL import Image

import underprint as up
from underprint.cli import main
from underprint.keys.trained import TrainedKey
from underprint.watermark.dispute import dispute


def another_trained_key(scene):
    """An untrained network is enough for a rival, once it is calibrated."""
    import torch

    from underprint.watermark.trained.model import Design, Model

    model = Model.drawn_from(up.Key(bytes(32)), Design("texture")).frozen()
    greys = torch.from_numpy(np.stack([scene(seed)[None, ..., 1] for seed in range(100, 250)]))
    model.calibration.fit(model.outputs(greys / 127.5 - 1))
    return TrainedKey(model.pack(), bytes(32))


@pytest.fixture(scope="module", params=["instant, instant", "trained, trained", "trained, instant"])
def story(request, scene, stored_key):
    """An original, the owner's key and copy, and the rival's key and copy of that copy."""
    if "trained" in request.param:
        pytest.importorskip("torch")
    owner = stored_key if request.param.startswith("trained") else up.Key(b"o" * 32)
    rival = another_trained_key(scene) if request.param.endswith("trained") else up.Key(b"r" * 32)
    original = scene(5, 400, 400)
    single = up.mark(original, owner, psnr=36)
    return original, single, owner, up.mark(single, rival, psnr=42), rival


def test_the_singly_marked_copy_wins_in_either_order(story):
    _, single, owner, double, rival = story
    assert dispute(single, owner, double, rival).first == 0
    assert dispute(double, rival, single, owner).first == 1


def test_what_the_marks_do_not_show_is_undecided(story):
    original, single, owner, double, rival = story
    for copy_a, copy_b, reason in [
        (double, double, "both copies carry both"),
        (original, double, "A's copy does not carry"),
        (single, single, "B's copy does not carry"),
        (single, up.mark(original, rival, psnr=38), "only its own mark"),
    ]:
        outcome = dispute(copy_a, owner, copy_b, rival)
        assert outcome.first is None and reason in outcome.reason
    with pytest.raises(up.OptionError, match="same key"):
        dispute(single, owner, double, owner)


def test_the_command(story, tmp_path, monkeypatch, capsys):
    _, single, owner, double, rival = story
    monkeypatch.chdir(tmp_path)
    for name, copy, key in ("a", single, owner), ("b", double, rival):
        Image.fromarray(copy).save(f"{name}.png")
        key.save(f"{name}.key")
    assert main(["dispute", "b.png", "a.png", "-k", "b.key", "-k", "a.key", "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["first"] == "B" and record["B"]["fingerprint"] == owner.fingerprint and record["A"]["other"]["found"]
    assert main(["dispute", "b.png", "b.png", "-k", "a.key", "-k", "b.key"]) == 1
    assert "undecided" in capsys.readouterr().out
    assert main(["dispute", "a.png", "b.png", "-k", "a.key"]) == 2
