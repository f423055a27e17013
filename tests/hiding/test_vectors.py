"""Containers made by each version of each format, which every later release must read. See vectors/README.md."""

import hashlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from underprint.errors import NothingHiddenError
from underprint.hiding import reveal, reveal_many
from underprint.keys import Key
from underprint.workflows.reveal import reveal_bytes

VECTORS = Path(__file__).parent / "vectors" / "v1"
V2 = VECTORS.with_name("v2")
KEY, SECOND_KEY = Key(bytes(range(32))), Key(bytes(range(1, 33)))


@pytest.fixture(autouse=True)
def runtime(request):
    """Some Pythons have no onnxruntime, without which UDH is neither read nor ruled out."""
    given = getattr(request.node, "callspec", None) and request.node.callspec.params
    if given and (given["name"].startswith("udh") or given.get("key") == SECOND_KEY):
        pytest.importorskip("onnxruntime")


@pytest.mark.parametrize(
    ("name", "most_apd"),
    [
        ("sealed-lossless.png", 0),
        ("sealed-avif.png", 4),
        ("udh.png", 4),
        ("udh-robust.jpg", 9),
        ("udh-robust-blurred.png", 15),
        ("udh-screen.jpg", 20),
    ],
)
@pytest.mark.filterwarnings("ignore:Only a coarse")
def test_pictures(name, most_apd, apd):
    assert apd(reveal(VECTORS / name, KEY), np.asarray(Image.open(VECTORS / "secret.png"))) <= most_apd


def test_files_for_two_recipients_in_two_containers():
    containers = [VECTORS / "sealed-part-2.png", VECTORS / "sealed-part-1.png"]
    assert reveal_many(containers, KEY) == [b"first", bytes(range(256))]
    assert reveal_many(containers, SECOND_KEY) == [b"", b"second"]


@pytest.mark.parametrize(("name", "key"), [("sealed-damaged.png", KEY), ("udh.png", SECOND_KEY)])
def test_failures(name, key):
    with pytest.raises(NothingHiddenError):
        reveal(VECTORS / name, key)


@pytest.mark.parametrize(
    ("name", "length"),
    [("sealed-named.png", 200), ("robust-faint.jpg", 10), ("robust-full.jpg", 400), ("robust-upright-resized.jpg", 60)],
)
def test_named_files_of_version_2(name, length):
    file = reveal_bytes((V2 / name).read_bytes(), keys=[KEY])
    assert (file.name, file.data) == ("für Jo.bin", hashlib.shake_128(b"vector").digest(length))


@pytest.mark.filterwarnings("ignore:Only a coarse")
@pytest.mark.parametrize("name", ["robust-picture.jpg", "udh-robust-resized.png"])
def test_pictures_of_version_2(name, apd):
    assert apd(reveal(V2 / name, KEY), np.asarray(Image.open(VECTORS / "secret.png"))) <= 16


@pytest.mark.parametrize(
    ("name", "key", "cause"),
    [("robust-damaged.jpg", KEY, "too much"), ("robust-full.jpg", SECOND_KEY, "for this key$")],
)
def test_failures_of_version_2(name, key, cause):
    with pytest.raises(NothingHiddenError, match=cause):
        reveal(V2 / name, key)
