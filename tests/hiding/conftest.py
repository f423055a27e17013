import numpy as np
import pytest
from PIL import Image
from skimage import data, metrics

from underprint.keys import Key


@pytest.fixture(scope="session")
def photo():
    """photo(n, height, width): one of four real photos, at that size."""
    originals = [Image.fromarray(load()) for load in (data.astronaut, data.coffee, data.chelsea, data.rocket)]

    def sized(index, height=128, width=None):
        return np.array(originals[index % 4].resize((width or height, height), Image.Resampling.BILINEAR))

    return sized


@pytest.fixture(scope="session")
def keys():
    return [Key(bytes([number]) * 32) for number in range(9)]


@pytest.fixture(scope="session")
def key(keys):
    return keys[0]


@pytest.fixture(scope="session")
def apd():
    """The mean absolute difference of two pictures, from 0 to 255."""
    return lambda first, second: np.abs(np.subtract(first, second, dtype=int)).mean()


@pytest.fixture(scope="session")
def psnr():
    return metrics.peak_signal_noise_ratio


@pytest.fixture(autouse=True)
def seeded_nonces(monkeypatch):
    monkeypatch.setattr("secrets.token_bytes", np.random.default_rng(0).bytes)
