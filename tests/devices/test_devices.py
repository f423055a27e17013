"""What must work on a GPU as it does on the CPU. `underprint bench gpu` runs these first."""

from pathlib import Path

import numpy as np
import pytest
from skimage import data

import underprint as up

torch = pytest.importorskip("torch")

NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
pytestmark = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NO_GPU)])

TRAINED_KEY = Path(__file__).parents[1] / "trained" / "vectors" / "toy-v1.trained"
PHOTOS = np.stack([data.astronaut()[:256, 128:384], data.coffee()[100:356, 150:406]])


def batch_on(device, dtype=torch.float32):
    return (torch.from_numpy(PHOTOS).permute(0, 3, 1, 2) / 255).to(device, dtype)


def as_arrays(batch):
    return list((batch.float() * 255).round().byte().permute(0, 2, 3, 1).cpu().numpy())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
def test_a_batch_marked_on_the_device_reads_as_arrays(device, dtype, key):
    marked = up.mark(batch_on(device, dtype), key, payload=["a", "b"], psnr=42)
    assert (marked.device.type, marked.dtype) == (device, dtype)
    assert [up.detect(array, key).payload for array in as_arrays(marked)] == ["a", "b"]
    assert 41.9 < 10 * np.log10(255**2 / np.square(as_arrays(marked) - PHOTOS.astype(float)).mean()) < 42.5


def test_the_device_gives_the_verdicts_of_arrays(device, key):
    marked = up.mark(PHOTOS[0], key, payload="a")
    arrays = np.stack([marked, marked[:, ::-1], PHOTOS[1]])
    results = up.detect(torch.from_numpy(arrays).permute(0, 3, 1, 2).to(device) / 255, key)
    assert [(result.found, result.payload) for result in results] == [(True, "a"), (True, "a"), (False, None)]
    assert results[0].log10_p == pytest.approx(up.detect(marked, key).log10_p, rel=0.02)


@pytest.mark.parametrize("optimiser", ["default", "paper"])
def test_a_trained_key_marks_on_the_device_and_reads_anywhere(device, optimiser):
    key = up.Key.load(TRAINED_KEY)
    there = key.using(device=device, optimiser=optimiser)
    marked = up.mark(PHOTOS[0], there, psnr=30, alpha=1e-2)
    assert up.detect(marked, key, alpha=2e-2).found
    assert up.detect(marked, there).log10_p == pytest.approx(up.detect(marked, key).log10_p, rel=0.02)
