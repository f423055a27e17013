import numpy as np
import pytest
from skimage import data
from skimage.metrics import peak_signal_noise_ratio

import underprint as up
from underprint.backend import backend_for

torch = pytest.importorskip("torch")
from underprint.watermark.tensors import mark_each  # noqa: E402

PAYLOADS = ["one", 2, None]


def to_tensor(*pictures):
    return torch.tensor(np.stack(pictures)).permute(0, 3, 1, 2) / 255


def to_arrays(batch):
    return (batch.float() * 255).round().byte().permute(0, 2, 3, 1).cpu().numpy()


@pytest.fixture(scope="module")
def pictures(photo):
    return [photo[:384, :512], data.astronaut()[:384], data.rocket()[:384, :512]]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_batch_is_marked_and_read_by_either_back_end(pictures, key, dtype):
    batch = to_tensor(*pictures).to(dtype)
    marked = up.mark(batch, key, payload=PAYLOADS)
    assert (marked.dtype, marked.shape, marked.device) == (dtype, batch.shape, batch.device)
    assert [(result.found, result.payload) for result in up.detect(marked, key)] == [(True, p) for p in PAYLOADS]
    for original, array, payload in zip(pictures, to_arrays(marked), PAYLOADS, strict=True):
        result = up.detect(array, key)
        assert (result.found, result.payload) == (True, payload)
        assert peak_signal_noise_ratio(original, array) >= 40


def test_an_arrays_mark_is_searched_for_as_a_tensor(photo, marked, key):
    turned, unmarked = up.detect(to_tensor(np.rot90(marked[40:, 100:]), np.rot90(photo[40:, 100:])), key)
    assert (turned.payload, round(turned.geometry.rotation), unmarked.found) == ("order-42", 90, False)


def test_a_given_psnr_holds_for_a_batch(pictures, key):
    marked = to_arrays(up.mark(to_tensor(*pictures), key, payload="all", psnr=42, effort=2))
    assert all(42 <= peak_signal_noise_ratio(*pair) < 43 for pair in zip(pictures, marked, strict=True))


def test_pictures_that_cannot_be_marked_are_named_and_unchanged(photo, marked, key):
    batch = to_tensor(photo, np.full_like(photo, 90), marked)
    result, errors = mark_each(batch, key, payload=1)
    assert [type(error) for error in errors] == [type(None), up.CapacityError, up.AlreadyMarkedError]
    assert torch.equal(result[1:], batch[1:])
    with pytest.raises(up.CapacityError, match="picture 1 of the batch"):
        up.mark(batch, key)


@pytest.mark.parametrize("spoil", [lambda b: b * 2 - 1, lambda b: b * torch.nan, lambda b: b[0], lambda b: b.byte()])
def test_a_tensor_of_another_form_is_refused(photo, key, spoil):
    for call in (up.mark, up.detect):
        with pytest.raises(up.PictureError, match="tensor"):
            call(spoil(to_tensor(photo)), key)


def test_payloads_must_match_the_batch(photo, key):
    with pytest.raises(up.PayloadError, match="2 payloads for 1"):
        up.mark(to_tensor(photo), key, payload=[1, 2])


@pytest.mark.parametrize(
    "operation",
    [
        lambda ops, planes: ops.blur(planes, 2.0),
        lambda ops, planes: ops.dx(planes) + 2 * ops.dy(planes),
        lambda ops, planes: ops.box(planes, 5),
        lambda ops, planes: ops.erode(planes),
        lambda ops, planes: ops.halved(ops.pad(planes, (66, 90))),
        lambda ops, planes: ops.resize(planes, (90, 131)),
        lambda ops, planes: ops.resize(planes, (40, 56)),
        lambda ops, planes: ops.correlate(planes, ops.array(np.arange(9, dtype=np.float32).reshape(3, 3) / 36)),
        lambda ops, planes: ops.planes(ops.spectrum(planes, (72, 90)), (72, 90), slice(64)),
        lambda ops, planes: ops.response(planes[:, :9, :9], (72, 90)),
        lambda ops, planes: ops.unit(planes),
    ],
)
def test_the_back_ends_agree(draw, operation):
    planes = draw.standard_normal((2, 64, 88), np.float32)
    expected, actual = (
        ops.numpy(operation(ops, p)) for p in (planes, torch.tensor(planes)) for ops in [backend_for(p)]
    )
    assert np.abs(actual - expected).max() < 1e-4 * np.abs(expected).max()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_callers_autocast_changes_nothing(pictures, key, dtype):
    batch = to_tensor(pictures[0])
    with torch.autocast("cpu", dtype):
        marked = up.mark(batch, key, payload=7)
        assert up.detect(marked, key)[0].payload == 7
    assert torch.equal(marked, up.mark(batch, key, payload=7))


def test_no_kernel_is_used_that_a_gpu_lacks_or_limits(pictures, key):
    """CUDA's antialiased resize runs out of shared memory, and Apple's GPUs have no double precision."""
    from torch.utils._python_dispatch import TorchDispatchMode

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            result = operation(*arguments, **options or {})
            assert "_aa" not in str(operation)
            assert getattr(result, "dtype", None) not in (torch.float64, torch.complex128), operation
            return result

    batch = to_tensor(pictures[0])
    with Watch():
        assert up.detect(up.mark(batch, key, payload=7, effort=2, strong=True), key)[0].payload == 7


def test_a_marked_picture_in_a_batch_gets_the_new_payload_on_request(photo, marked, key):
    result = up.mark(to_tensor(photo[:, ::-1], marked[:, ::-1]), key, payload=["new", "newer"], replace=True)
    assert [[each.payload for each in up.detect_all(array, key)] for array in to_arrays(result)] == [["new"], ["newer"]]
