"""The benchmark of the shipped methods."""

import numpy as np
import pytest
from PIL import Image
from skimage import data

from underprint.bench.udh.camera import photograph
from underprint.bench.udh.large import _FILTERS
from underprint.hiding import barcode, hide, reveal


@pytest.fixture
def photo():
    def sized(index, height=128, width=None):
        original = Image.fromarray((data.astronaut, data.coffee, data.chelsea, data.rocket)[index % 4]())
        return np.array(original.resize((width or height, height), Image.Resampling.BILINEAR))

    return sized


def test_it_prints_and_writes_its_tables(underprint, photo, tmp_path):
    for number in (2, 3):
        Image.fromarray(photo(number)).save(tmp_path / f"{number}.png")
    run = underprint(f"bench udh {tmp_path} --only noise robust -o {tmp_path / 'results'}")
    assert "| JPEG 75 | 100.00 |" in run.out
    assert "uniform noise" in (tmp_path / "results/noise.md").read_text()
    assert "quality" in underprint(f"bench udh {tmp_path} --only tableX").err


def test_it_counts_what_a_messenger_leaves_of_large_photos(underprint, photo, tmp_path, monkeypatch):
    monkeypatch.setattr("underprint.bench.udh.large._TRIALS", {200: [(800, 50), (100, 10)]})
    monkeypatch.setattr("underprint.bench.udh.large._FILTERS", {"Lanczos": _FILTERS["Lanczos"]})
    Image.fromarray(photo(0)).save(tmp_path / "small.png")
    assert "No picture here" in underprint(f"bench udh {tmp_path} --only messenger").out
    Image.fromarray(photo(1, 1024, 2048)).save(tmp_path / "large.jpg")
    table = underprint(f"bench udh {tmp_path} --only messenger").out
    assert "| 800 | 50 | 1 |" in table and "| 100 | 10 | 0 |" in table and "of 1. Wrong secrets: 0." in table


def test_screen_is_found_by_the_simulated_camera(photo, key):
    code = bytes(range(7, 231, 7))
    view = photograph(hide(photo(2), barcode.draw(code), key, "udh-screen"), photo(0), np.random.default_rng(1), 45)
    assert (int.from_bytes(barcode.read(reveal(view, key), len(code))) ^ int.from_bytes(code)).bit_count() <= 5
