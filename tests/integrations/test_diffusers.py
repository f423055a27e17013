import warnings

import numpy as np
import pytest
from PIL import Image

import underprint as up
from underprint.integrations import UnmarkedPictureWarning, Watermarker

torch = pytest.importorskip("torch")


def test_a_pipeline_marks_each_picture(pipe, generate, key):
    pipe.watermark = None
    plain = generate(pipe).images
    pipe.watermark = Watermarker(key, payload=["job-1", "job-2"])
    marked = generate(pipe).images
    assert [up.detect(picture, key).payload for picture in marked] == ["job-1", "job-2"]
    assert pipe.watermark.marked == [True, True]
    assert np.square(np.asarray(marked[0], float) - plain[0]).mean() < 255**2 / 10**3.99


def test_the_manuals_examples(run_examples, pipe, generate, key):
    def prompted(_prompt):
        pipe.watermark = prompted.watermark
        return generate(pipe)

    images = run_examples("docs/integrations.md", "Watermarker", pipe=prompted)["images"]
    assert [up.detect(image, key).payload for image in images] == ["job-17"] * 2
    with warnings.catch_warnings(), pytest.raises(UnmarkedPictureWarning):
        run_examples("docs/integrations.md", "simplefilter")
        prompted.watermark.apply_watermark(torch.zeros(1, 3, 256, 256))


def test_a_flat_picture_neither_crashes_a_pipeline_nor_passes_as_marked(pipe, generate, key):
    pipe.watermark = Watermarker(key, payload="job-1")
    with pipe.vae.decoder.register_forward_hook(lambda _, __, output: output * 0), pytest.warns(UnmarkedPictureWarning):
        pictures = generate(pipe).images
    assert pipe.watermark.marked == [False, False]
    assert np.ptp(pictures[0]) == 0


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_each_picture_of_a_batch_has_its_own_fate(workspace, key, dtype):
    photo = torch.tensor(np.array(Image.open("photo.jpg").resize((384, 256)))).permute(2, 0, 1) / 120 - 1
    batch = torch.stack([photo, torch.zeros_like(photo), photo * torch.nan]).to(dtype)
    watermarker = Watermarker(key, payload=7)
    with pytest.warns(UnmarkedPictureWarning) as warned:
        result = watermarker.apply_watermark(batch)
    assert (result.dtype, watermarker.marked, len(warned)) == (dtype, [True, False, False], 2)
    assert "flat" in str(watermarker.errors[1]) and "NaN" in str(watermarker.errors[2])
    assert up.detect(result[:1] / 2 + 0.5, key)[0].payload == 7
    torch.testing.assert_close(result[1:], batch[1:], rtol=0, atol=0, equal_nan=True)


def test_nothing_passes_as_marked_until_a_picture_is(pipe, generate, key):
    pipe.watermark = watermarker = Watermarker(key, payload="job-1")
    generate(pipe, output_type="latent")
    assert not all(watermarker.marked) and not watermarker.marked and watermarker.marked == []
    generate(pipe)
    assert all(watermarker.marked)
    watermarker.payload = "job-2"
    assert not all(watermarker.marked)
    watermarker.apply_watermark(torch.zeros(0, 3, 256, 256))
    assert not all(watermarker.marked)


def test_an_output_made_from_a_marked_input_gets_the_new_payload(workspace, key):
    earlier = up.mark(np.array(Image.open("photo.jpg").resize((384, 256))), key, payload="ann")
    watermarker = Watermarker(key, payload="bo")
    result = watermarker.apply_watermark(torch.tensor(earlier).permute(2, 0, 1)[None] / 127.5 - 1)
    found = up.detect_all((result[0] / 2 + 0.5).permute(1, 2, 0).numpy(), key)
    assert watermarker.marked == [True] and [each.payload for each in found] == ["bo"]
