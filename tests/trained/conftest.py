from pathlib import Path

import cv2
import numpy as np
import pytest

import underprint as up

VECTORS = Path(__file__).parent / "vectors"


def dead_leaves(seed, height=128, width=128):
    """Overlapping discs of every size, which have much the same statistics as a photo."""
    draw = np.random.default_rng(seed)
    canvas = np.full((height, width, 3), 128, np.uint8)
    for radius in np.sort(draw.pareto(1.2, 300) + 1)[::-1] * min(height, width) / 50:
        centre = int(draw.integers(width)), int(draw.integers(height))
        colour = (draw.uniform(50, 200) + draw.uniform(-25, 25, 3)).tolist()
        cv2.circle(canvas, centre, int(min(radius, width / 3)), colour, -1, cv2.LINE_AA)
    return canvas


@pytest.fixture(scope="session")
def scene():
    return dead_leaves


@pytest.fixture(scope="session")
def vectors():
    return VECTORS


@pytest.fixture(scope="session")
def stored_key():
    """The public toy key, which loads without PyTorch."""
    return up.Key.load(VECTORS / "toy-v1.trained")


@pytest.fixture(scope="session")
def key(stored_key):
    pytest.importorskip("torch")
    return stored_key
