"""The nodes, called as ComfyUI calls them."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import underprint as up
from underprint.integrations.comfyui import NODE_CLASS_MAPPINGS, NODE_DISPLAY_NAME_MAPPINGS


def run(name, **inputs):
    node = NODE_CLASS_MAPPINGS[f"Underprint{name}"]
    defaults = {name: kind[1]["default"] for name, kind in node.INPUT_TYPES()["required"].items() if kind[1:]}
    outputs = getattr(node(), node.FUNCTION)(**defaults | inputs)
    assert len(outputs) == len(node.RETURN_TYPES)
    return outputs


@pytest.fixture
def images(workspace, torch):
    return torch.tensor(np.array(Image.open("photo.jpg").resize((288, 192))))[None] / 250  # which overshoots


def test_a_picture_is_marked_again_and_read_as_it_is_saved(images, key, torch):
    (first,) = run("Mark", images=images.half(), payload="ann")
    (second,) = run("Mark", images=first, payload="42")
    saved = np.clip(255.0 * second[0].numpy(), 0, 255).astype(np.uint8)
    assert np.array_equal(saved, np.rint(255.0 * second[0].numpy()))
    assert [each.payload for each in up.detect_all(saved, key)] == [42]
    found, payloads, log10_p = run("Detect", images=torch.cat([second, images]))
    assert (found, payloads) == ([True, False], ["42", ""]) and log10_p[0] < -9 < log10_p[1]


def test_transparency_is_kept_and_a_flat_picture_stops_the_run(images, torch):
    (marked,) = run("Mark", images=torch.cat([images, torch.full_like(images[..., :1], 0.8)], -1))
    assert marked.shape[3] == 4 and (marked[..., 3] == 0.8).all() and run("Detect", images=marked)[0] == [True]
    with pytest.raises(up.CapacityError):
        run("Mark", images=torch.zeros(1, 128, 128, 3))


def test_the_key_comes_only_from_the_environment(images, key, monkeypatch):
    for node in NODE_CLASS_MAPPINGS.values():
        assert set(node.INPUT_TYPES()["required"]) <= {"images", "payload", "strong", "fps"}
        assert node.IS_CHANGED(images=None) == key.fingerprint
    key.save("locked.key", passphrase="a long one")
    monkeypatch.setenv("UNDERPRINT_KEY_FILE", "locked.key")
    with pytest.raises(up.KeyFileError, match="UNDERPRINT_PASSPHRASE"):
        run("Mark", images=images)
    monkeypatch.setenv("UNDERPRINT_PASSPHRASE", "a long one")
    assert node.IS_CHANGED() == key.fingerprint
    monkeypatch.delenv("UNDERPRINT_KEY_FILE")
    with pytest.raises(up.KeyFileError, match="UNDERPRINT_KEY_FILE"):
        run("Detect", images=images)


def test_the_manuals_one_line_installs_the_nodes():
    page = (Path(__file__).parents[2] / "docs" / "integrations.md").read_text()
    exec(re.search(r'echo "(.*)" > custom_nodes', page)[1], names := {})
    assert set(names["NODE_CLASS_MAPPINGS"]) == set(NODE_DISPLAY_NAME_MAPPINGS)


def test_a_videos_frames_are_marked(images, key):
    (frames,) = run("MarkVideo", images=images.repeat(3, 1, 1, 1), payload="job-1")
    assert [each.payload for each in up.detect_frames(frames.numpy(), key, fps=16, quick=True)] == ["job-1"]
