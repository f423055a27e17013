import copy
import inspect
import json
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import underprint as up
from underprint.integrations import mark_outputs

torch = pytest.importorskip("torch")
diffusers = pytest.importorskip("diffusers")


class Returning:
    """Stands for a pipeline, to give outputs of every shape without a model for each."""

    def __call__(self, output, output_type="pil"):
        return output


@pytest.fixture(scope="module")
def picture():
    from skimage import data

    return Image.fromarray(data.coffee()).resize((288, 192))


@pytest.fixture
def flux(pipe):
    transformer = diffusers.FluxTransformer2DModel(
        in_channels=16,
        num_layers=1,
        num_single_layers=1,
        attention_head_dim=8,
        num_attention_heads=1,
        joint_attention_dim=8,
        pooled_projection_dim=8,
        axes_dims_rope=[2, 2, 4],
    )
    pipe.vae.register_to_config(shift_factor=0.0)
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler()
    return diffusers.FluxPipeline(scheduler, pipe.vae, None, None, None, None, transformer)


def as_saved(picture):
    """Rounded down, as diffusers' export_to_video and ComfyUI do."""
    if isinstance(picture, torch.Tensor):
        picture = picture.float().permute(1, 2, 0).numpy()
    return np.asarray(picture) if isinstance(picture, Image.Image) else (picture * 255).astype(np.uint8)


def payloads(pictures, key):
    return [up.detect(as_saved(each), key, quick=True).payload for each in pictures]


@pytest.mark.parametrize(("output_type", "kind"), [("pil", list), ("np", np.ndarray), ("pt", torch.Tensor)])
def test_flux_is_marked_in_every_output_type(flux, generate, key, output_type, kind):
    assert mark_outputs(flux, key, payload="unused") is flux
    output = generate(flux, height=192, width=192, output_type=output_type, payload=["job-1", 2])
    assert isinstance(output.images, kind) and output.images is output["images"] is output[0]
    assert payloads(output.images, key) == ["job-1", 2]


def test_a_marked_pipeline_is_still_itself(pipe, generate, key, tmp_path):
    mark_outputs(mark_outputs(pipe, up.Key(bytes(32))), key, payload="job-1")
    assert isinstance(pipe, diffusers.StableDiffusionXLPipeline)
    assert "prompt" in inspect.signature(pipe.__call__).parameters
    (images,) = generate(copy.copy(pipe).to("cpu"), height=192, width=192, return_dict=False)
    assert payloads(images, key) == ["job-1"] * 2 and not up.detect(images[0], up.Key(bytes(32)), quick=True).found
    pipe.save_pretrained(tmp_path)
    index = (tmp_path / "model_index.json").read_text()
    assert json.loads(index)["_class_name"] == "StableDiffusionXLPipeline" and "underprint" not in index.lower()


def test_what_is_wrong_is_refused_before_generating(pipe, generate, key):
    mark_outputs(pipe, key)
    with pipe.unet.register_forward_pre_hook(lambda *_: pytest.fail("it generated")):
        with pytest.raises(up.OptionError, match="latents"):
            generate(pipe, output_type="latent")
        with pytest.raises(up.PayloadError):
            generate(pipe, payload="x" * 65)
    for wrong in (
        lambda: mark_outputs(pipe, "me.key"),
        lambda: mark_outputs(len, key),
        lambda: mark_outputs(pipe, key, psnr=5),
    ):
        with pytest.raises(up.OptionError):
            wrong()


@pytest.mark.parametrize(
    "output",
    [
        SimpleNamespace(audios=np.zeros((1, 2, 800))),
        SimpleNamespace(images=[]),
        SimpleNamespace(images=torch.linspace(-1, 1, 3 * 64 * 64).reshape(1, 3, 64, 64)),
        {"image_embeds": torch.zeros(1, 8)},
        (np.zeros((1, 2, 800)),),
        (torch.zeros(1, 16, 64, 64),),
        None,
        "words",
    ],
)
def test_an_output_that_is_not_pictures_raises(key, output):
    with pytest.raises(up.PictureError):
        mark_outputs(Returning(), key)(output)


def test_a_flat_picture_raises_unless_a_safety_checker_blanked_it(key, picture):
    pipe, black = mark_outputs(Returning(), key, payload=7), Image.new("RGB", picture.size)
    with pytest.raises(up.CapacityError, match="picture 1 of the batch"):
        pipe(SimpleNamespace(images=[picture, black], nsfw_content_detected=[False, False]))
    images, flags = pipe(([picture, black], [True, True]))
    assert payloads(images[:1], key) == [7] and images[1] is black and flags == [True, True]


def test_an_output_made_from_a_marked_input_gets_the_new_payload(key, picture):
    earlier = mark_outputs(Returning(), key, payload="ann")([picture])
    (later,) = mark_outputs(Returning(), key, payload="bo")(earlier)
    assert [each.payload for each in up.detect_all(later, key)] == ["bo"]


@settings(max_examples=6, derandomize=True, deadline=None)
@given(st.sampled_from([np.float16, np.float32, torch.float32, torch.bfloat16]), st.booleans(), st.booleans())
def test_an_output_keeps_its_shape_and_type(key, picture, dtype, listed, layered):
    batch = np.asarray(picture)[None] / 255
    batch = torch.tensor(batch).permute(0, 3, 1, 2).to(dtype) if isinstance(dtype, torch.dtype) else batch.astype(dtype)
    batch = batch[None] if layered else batch
    marked = mark_outputs(Returning(), key, payload=7)({"images": list(batch) if listed else batch})["images"]
    assert isinstance(marked, list) == listed and (marked[0].shape, marked[0].dtype) == (batch[0].shape, dtype)
    assert payloads(marked[0] if layered else marked, key) == [7]


def test_a_modular_pipeline_is_marked_whatever_is_asked_of_it(key, picture):
    from diffusers.modular_pipelines import InputParam, ModularPipelineBlocks, OutputParam

    class Decode(ModularPipelineBlocks):
        inputs = property(lambda _: [InputParam("image")])
        intermediate_outputs = property(lambda _: [OutputParam("images")])

        def __call__(self, components, state):
            state.set("images", [state.get("image")])
            return components, state

    pipe = mark_outputs(Decode().init_pipeline(), key, payload=7)
    assert payloads(pipe(image=picture, output="images"), key) == [7]
    assert payloads(pipe(image=picture, output=["images"], payload=8)["images"], key) == [8]
    assert payloads(pipe(image=picture).images, key) == [7]


@pytest.fixture
def clip(picture):
    return [picture.rotate(0, translate=(step, 0)) for step in range(4)]


def video_payloads(frames, key):
    return [each.payload for each in up.detect_frames(map(as_saved, frames), key, fps=16, quick=True)]


def test_wan_is_marked(key, clip, torch):
    vae = diffusers.AutoencoderKLWan(base_dim=3, z_dim=16, dim_mult=[1, 1, 1, 1], num_res_blocks=1)
    decoded = torch.tensor(np.stack(clip)).permute(3, 0, 1, 2)[None] / 127.5 - 1
    vae.decode = lambda *_, **__: (decoded,)  # random weights are slow, and give a flat video
    sizes = {"attention_head_dim": 12, "text_dim": 8, "freq_dim": 8, "ffn_dim": 8, "rope_max_seq_len": 32}
    transformer = diffusers.WanTransformer3DModel(num_attention_heads=1, num_layers=1, **sizes)
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler()
    pipe = diffusers.WanPipeline(None, None, vae, scheduler, transformer)
    how = {"height": 16, "width": 16, "num_frames": 5, "num_inference_steps": 1, "guidance_scale": 1}
    frames = mark_outputs(pipe, key, payload=7)(prompt_embeds=torch.randn(1, 4, 8), **how).frames
    assert frames.shape == (1, 4, 192, 288, 3) and video_payloads(frames[0], key) == [7]


def test_videos_of_every_shape_get_a_payload_each(key, clip):
    pipe, tensor = mark_outputs(Returning(), key, payload=7), torch.tensor(np.stack(clip)).permute(0, 3, 1, 2) / 255
    videos = pipe(SimpleNamespace(frames=[clip, clip]), payload=[1, 2]).frames
    assert [video_payloads(frames, key) for frames in videos] == [[1], [2]]
    batch, sound = pipe((tensor[None], "sound"))
    assert (batch.shape, sound, video_payloads(batch[0], key)) == (tensor[None].shape, "sound", [7])
    assert video_payloads(pipe({"video": tensor})["video"], key) == [7]


def test_a_video_made_from_a_marked_input_gets_the_new_payload(key, clip):
    pipe = mark_outputs(Returning(), key)
    for earlier in (pipe({"frames": clip}, payload="ann")["frames"], [up.mark(clip[0], key, payload="ann"), *clip[1:]]):
        later = pipe({"frames": earlier}, payload="bo")["frames"]
        assert video_payloads(later, key) == ["bo"] and "ann" not in payloads(later, key)


def test_a_faint_video_is_marked_frame_by_frame_and_a_flat_one_raises(key):
    pipe = mark_outputs(Returning(), key, payload=7)
    faint = np.random.default_rng(0).normal(128, 3, (3, 192, 192, 3)).astype(np.uint8)
    with pytest.raises(up.CapacityError):
        up.mark_frames(faint, key, payload=7)
    assert video_payloads(pipe({"frames": faint})["frames"] / 255, key) == [7]
    with pytest.raises(up.CapacityError, match="video 0 of the batch"):
        pipe({"frames": faint * 0})


def test_the_manuals_example(run_examples, key, picture):
    class Prompted:
        def __call__(self, prompt):
            return SimpleNamespace(images=[picture])

    assert payloads(run_examples("docs/integrations.md", "mark_outputs", pipe=Prompted())["images"], key) == ["job-17"]
