import importlib.util
import pickle

import numpy as np
import pytest

import underprint as up
from underprint.keys.signatures import Signature
from underprint.keys.trained import TrainedKey


def test_version_1_key_and_signature(stored_key, vectors):
    assert stored_key.kind == "trained" and stored_key.fingerprint == "371740188adac41294ed8487a5b09ced"
    assert stored_key == TrainedKey(stored_key.model, bytes(range(32)))
    assert stored_key.file_content(None) == (vectors / "toy-v1.trained").read_bytes()
    assert Signature.own(stored_key, 32).vector[:2] == pytest.approx([-1.41970856, -0.3780489])


def test_version_1_mark(key, vectors):
    result = up.detect(vectors / "marked-v1.png", key)
    assert result.found and result.log10_p == pytest.approx(-25.795, abs=0.05)
    assert result.tests.log10_length == pytest.approx(-4.656, abs=0.01)


def test_version_1_resnet(key):
    import torch

    from underprint.watermark.trained.model import Design, Model

    model = Model.unpack(Model.drawn_from(key, Design("resnet18", side=32)).pack()).frozen()
    assert sum(weight.numel() for weight in model.parameters()) == 11_168_832 + 8192 * 32 + 32
    ramp = torch.linspace(-1, 1, 3 * 32 * 32).view(1, 3, 32, 32)
    assert model.outputs(ramp)[0, :2].tolist() == pytest.approx([-0.33118, -0.193], abs=1e-4)


def test_the_file_is_private_and_a_passphrase_locks_it(stored_key, tmp_path):
    path = tmp_path / "me.key"
    stored_key.save(path, passphrase="correct horse")
    assert path.stat().st_mode & 0o777 == 0o600
    assert stored_key.model[-64:] not in path.read_bytes()
    assert up.Key.load(path, passphrase="correct horse") == stored_key
    with pytest.raises(up.KeyFileError, match="needs its passphrase"):
        up.Key.load(path)


@pytest.mark.parametrize("place", [0, 25, 80, 81, 90, 5000, -1])
@pytest.mark.parametrize("cut", [False, True])
def test_damage_is_refused(stored_key, tmp_path, place, cut):
    content = bytearray(stored_key.file_content(None))
    content[place] ^= 1
    (tmp_path / "me.key").write_bytes(content[:place] if cut else content)
    with pytest.raises(up.KeyFileError, match=r"damaged|empty"):
        up.Key.load(tmp_path / "me.key")


def test_the_fingerprint_commits_to_the_weights(stored_key):
    other = TrainedKey(stored_key.model[:-1] + b"!", bytes(range(32)))
    assert len({other.fingerprint, stored_key.fingerprint, up.Key(bytes(range(32))).fingerprint}) == 3


def test_a_file_from_the_future_is_refused(stored_key, tmp_path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr("underprint.keys.line._VERSION", "2")
        stored_key.save(tmp_path / "me.key")
    with pytest.raises(up.KeyFileError, match="newer Underprint"):
        up.Key.load(tmp_path / "me.key")


def test_a_network_from_the_future_is_refused(key, scene):
    future = TrainedKey(key.model.replace(b"texture", b"mixture", 1))
    with pytest.raises(up.KeyFileError, match="newer Underprint"):
        up.detect(scene(0), future)


def test_no_form_that_would_lose_part_of_the_key(stored_key, tmp_path):
    first_line = stored_key.file_content(None).split(b"\n")[0].decode()
    signed = stored_key.using(signature=Signature((1.0,) * 32, "naive", False))
    for attempt in stored_key.to_text, lambda: up.Key.from_text(first_line), lambda: signed.save(tmp_path / "k"):
        with pytest.raises(up.KeyFileError):
            attempt()
    assert not list(tmp_path.iterdir())


def test_settings_tell_keys_apart_and_reach_a_worker(stored_key):
    paper = stored_key.using(optimiser="paper")
    assert paper != stored_key and paper.fingerprint == stored_key.fingerprint
    assert pickle.loads(pickle.dumps(paper)) == paper
    assert repr(paper) == f"<Key {paper.fingerprint}>"
    with pytest.raises(up.OptionError, match="default or paper"):
        stored_key.using(optimiser="adam")


def test_a_signature_is_one_secret_line():
    signature = Signature.fitted(np.arange(1.5, 33), -np.ones(32), "aligned")
    assert Signature.from_text(signature.to_text()) == signature
    assert "1.5" not in repr(signature)
    with pytest.raises(up.KeyFileError, match="not a signature"):
        Signature.from_text(up.Key.generate().to_text())


def test_without_pytorch_there_is_a_hint(stored_key, scene, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(up.UnderprintError, match=r"^a trained key needs torch.*underprint\[train\]'$"):
        up.detect(scene(0), TrainedKey(stored_key.model))
