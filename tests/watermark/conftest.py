import numpy as np
import pytest
from skimage import data

import underprint as up


def frozen(array):
    array.flags.writeable = False
    return array


@pytest.fixture(scope="session")
def photo():
    return frozen(data.coffee())


@pytest.fixture(scope="session")
def marked(photo, key):
    return frozen(up.mark(photo, key, payload="order-42"))


@pytest.fixture(scope="session")
def stranger():
    return up.Key(b"s" * 32)


@pytest.fixture
def draw():
    return np.random.default_rng(0)
