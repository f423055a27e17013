import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import underprint as up
from underprint.integrations import UnmarkedPictureWarning, Watermarker

torch = pytest.importorskip("torch")
diffusers = pytest.importorskip("diffusers")


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """On a busy machine, PyTorch's threads spend minutes waiting for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def pipe():
    """SDXL's own pipeline and classes, with tiny random weights."""
    torch.manual_seed(0)
    unet = diffusers.UNet2DConditionModel(
        block_out_channels=(8, 8),
        layers_per_block=1,
        norm_num_groups=4,
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
        attention_head_dim=2,
        cross_attention_dim=8,
        addition_embed_type="text_time",
        addition_time_embed_dim=2,
        projection_class_embeddings_input_dim=20,
        sample_size=32,
    )
    vae = diffusers.AutoencoderKL(
        block_out_channels=(8,) * 4,
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        norm_num_groups=4,
    )
    scheduler = diffusers.EulerDiscreteScheduler()
    return diffusers.StableDiffusionXLPipeline(vae, None, None, None, None, unet, scheduler, add_watermarker=False)


def generate(pipe):
    seeded = torch.Generator().manual_seed(1)
    prompt, pooled = torch.randn(2, 4, 8, generator=seeded), torch.randn(2, 8, generator=seeded)
    return pipe(
        prompt_embeds=prompt, pooled_prompt_embeds=pooled, num_inference_steps=2, guidance_scale=1, generator=seeded
    ).images


def test_a_pipeline_marks_each_picture(pipe, key):
    pipe.watermark = None
    plain = generate(pipe)
    pipe.watermark = Watermarker(key, payload=["job-1", "job-2"])
    marked = generate(pipe)
    assert [up.detect(picture, key).payload for picture in marked] == ["job-1", "job-2"]
    assert pipe.watermark.marked == [True, True]
    assert np.square(np.asarray(marked[0], float) - plain[0]).mean() < 255**2 / 10**3.99


def test_the_manuals_examples(run_examples, pipe, key):
    def prompted(_prompt):
        pipe.watermark = prompted.watermark
        return SimpleNamespace(images=generate(pipe))

    images = run_examples("docs/integrations.md", "Watermarker", pipe=prompted)["images"]
    assert [up.detect(image, key).payload for image in images] == ["job-17"] * 2
    with warnings.catch_warnings(), pytest.raises(UnmarkedPictureWarning):
        run_examples("docs/integrations.md", "simplefilter")
        prompted.watermark.apply_watermark(torch.zeros(1, 3, 256, 256))


def test_a_flat_picture_neither_crashes_a_pipeline_nor_passes_as_marked(pipe, key):
    pipe.watermark = Watermarker(key, payload="job-1")
    with pipe.vae.decoder.register_forward_hook(lambda _, __, output: output * 0), pytest.warns(UnmarkedPictureWarning):
        pictures = generate(pipe)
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
