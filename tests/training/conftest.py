import numpy as np
import pytest
from PIL import Image
from skimage import data


@pytest.fixture(scope="session")
def many_photos(tmp_path_factory):
    """A few more small crops than the least that a key can be trained on."""
    folder, draw = tmp_path_factory.mktemp("many-photos"), np.random.default_rng(0)
    sources = [data.astronaut(), data.coffee(), data.chelsea(), data.immunohistochemistry()]
    for number in range(202):
        source = sources[number % len(sources)]
        top, left = draw.integers(np.subtract(source.shape[:2], 128))
        Image.fromarray(source[top : top + 128, left : left + 128]).reduce(2).save(folder / f"{number}.bmp")
    return folder
