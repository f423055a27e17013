"""Containers made by version 1 of each format, which every later release must read. See vectors/README.md."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from underprint.errors import NothingHiddenError
from underprint.hiding import reveal, reveal_many
from underprint.keys import Key

VECTORS = Path(__file__).parent / "vectors" / "v1"
KEY, SECOND_KEY = Key(bytes(range(32))), Key(bytes(range(1, 33)))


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
