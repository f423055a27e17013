from pathlib import Path

import pytest
from PIL import Image


@pytest.fixture
def shoot(workspace):
    """Eight different small photos, in a tree under `in`."""
    names = [f"{'deep/' * (number % 2)}{number}.jpg" for number in range(8)]
    Path("in/deep").mkdir(parents=True)
    for number, name in enumerate(names):
        Image.open("photo.jpg").crop((25 * number, 60, 25 * number + 360, 340)).save(f"in/{name}", quality=92)
    return sorted(names)
