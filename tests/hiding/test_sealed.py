import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from underprint.errors import CapacityError, NothingHiddenError, OptionError, PictureError
from underprint.hiding import hide, hide_for, hide_many, packing, reveal, reveal_many, sealed
from underprint.hiding.contents import SecretFile
from underprint.hiding.digits import DigitLayout, capacity
from underprint.keys import Key

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)


def test_a_photo_comes_back_closely(photo, key, apd):
    container = hide(photo(1), photo(2), key)
    assert apd(container, photo(1)) < 1.15
    assert apd(reveal(container, key), photo(2)) < 1.75


def test_every_container_differs(photo, key):
    first, second = (hide(photo(0), b"the same", key) for _ in range(2))
    assert (first != second).any()
    assert reveal(first, key) == reveal(second, key) == b"the same"


@quick
@given(st.binary(max_size=300), st.integers(32, 50), st.integers(32, 50), st.sampled_from([1, 3]), st.integers(0, 2))
def test_any_bytes_come_back_exactly(content, height, width, channels, kind):
    noise = np.random.default_rng(height).integers(0, 256, (height, width, channels), np.uint8)
    cover, key = [noise, noise * 0, noise | 255][kind], Key(bytes(32))
    assert reveal(hide(cover, content, key), key) == content


@quick
@given(st.binary(min_size=1, max_size=200), st.integers(3, 16), st.integers(0, 3000))
def test_digits_move_a_sample_by_less_than_the_base(content, base, spare):
    before = np.random.default_rng(spare).integers(0, 256, 1100 + spare, np.uint8)
    assert capacity(len(before), base) >= len(content)
    after, layout = before.copy(), DigitLayout(Key(bytes(32)), "test", b"", len(before), len(content), base)
    layout.write(after, content)
    assert layout.read(after) == content
    moves = np.abs(after.astype(int) - before)
    assert moves.max() < base
    assert moves[(before >= base) & (before < 255 - base)].max() <= base // 2


def test_a_file_too_large_is_refused_and_a_compressible_one_is_not(photo, key):
    with pytest.raises(CapacityError, match="larger cover"):
        hide(photo(0, 64), np.random.default_rng(0).bytes(7000), key)
    assert reveal(hide(photo(0, 64), bytes(10**6), key), key) == bytes(10**6)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_picture_that_fits_is_exact(photo, key, channels):
    secret = np.dstack([photo(1, 31, 47), photo(2, 31, 47)])[..., :channels].squeeze()
    assert np.array_equal(reveal(hide(photo(0), secret, key), key), secret)


@pytest.mark.parametrize("cover_side", [40, 512])
def test_a_large_secret_keeps_its_size(photo, key, cover_side, apd):
    secret = photo(1, 600, 800)
    revealed = reveal(hide(photo(0, cover_side), secret, key), key)
    assert revealed.shape == secret.shape
    assert apd(revealed, secret) < (12 if cover_side == 40 else 2)


def test_a_wrong_key_or_one_changed_pixel_gives_nothing(photo, keys):
    container = hide(photo(0, 64), photo(1, 64), keys[0])
    with pytest.raises(NothingHiddenError, match="nothing here for this key"):
        reveal(container, keys[1])
    container[40, 40] ^= 1
    with pytest.raises(NothingHiddenError, match="nothing here"):
        reveal(container, keys[0])


def test_many_in_many_in_any_order(photo, key, apd):
    secrets = [photo(3, 64), b"a note", photo(2, 40, 50)]
    containers = hide_many([photo(0, 64), photo(1, 50, 70)[..., 0]], secrets, key)
    first, note, last = reveal_many(containers[::-1], key)
    assert note == b"a note"
    assert apd(first, secrets[0]) < 3 and apd(last, secrets[2]) < 3
    with pytest.raises(OptionError, match="give them all"):
        reveal(containers[0], key)
    with pytest.raises(OptionError, match="reveal_many"):
        reveal(hide_many([photo(0, 32)], [b"a", b"b"], key)[0], key)
    with pytest.raises(OptionError, match="not made together"):
        reveal_many([containers[0], hide(photo(0, 32), b"other", key)], key)


@pytest.mark.parametrize("count", [2, 3, 8])
def test_each_recipient_gets_only_their_own(photo, keys, count):
    container = hide_for(photo(0, 64), {key: bytes([n]) * 9 for n, key in enumerate(keys[:count])})
    assert [reveal(container, key) for key in keys[:count]] == [bytes([n]) * 9 for n in range(count)]
    with pytest.raises(NothingHiddenError):
        reveal(container, keys[8])


def test_an_older_secret_never_shadows_a_new_one(photo, keys):
    used = hide(photo(0, 1500), b"old", keys[0])
    assert reveal(hide(used, b"new", keys[0]), keys[0]) == b"new"
    assert reveal(hide_for(used, dict.fromkeys(keys[7::-1], b"new")), keys[0]) == b"new"


def test_a_later_format_asks_for_an_upgrade(photo, key, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(sealed, "VERSION", 3)
        container = hide(photo(0, 32), b"x", key)
    with pytest.raises(PictureError, match="upgrade"):
        reveal(container, key)


def test_malformed_contents_are_an_error():
    with pytest.raises(PictureError, match="malformed"):
        packing.unpack(packing.pack_file(SecretFile(b"cut short" * 9), 100)[:-3])


@pytest.mark.parametrize("dtype", [np.uint16, np.float32, np.float64])
def test_an_array_keeps_its_type_and_alpha(photo, key, dtype):
    cover = (np.dstack([photo(0, 32), photo(1, 32)[..., 0]]) / 255 * (65535 if dtype == np.uint16 else 1)).astype(dtype)
    container = hide(cover, b"x", key)
    assert container.dtype == dtype and np.array_equal(container[..., 3], cover[..., 3])
    assert reveal(container, key) == b"x"


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P", "CMYK", "1"])
def test_an_image_of_any_mode_survives_being_saved(photo, key, mode, tmp_path):
    cover = Image.fromarray(photo(0, 48, 64)).convert(mode)
    cover.getexif()[0x0112] = 6
    container = hide(cover, Image.fromarray(photo(1, 8)), key)
    assert isinstance(reveal(container, key), Image.Image)
    container.save(tmp_path / "container.png")
    assert np.array_equal(reveal(tmp_path / "container.png", key), photo(1, 8))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda picture, key: hide(picture, picture, None), OptionError),
        (lambda picture, key: hide(picture, picture, key, "lsb"), OptionError),
        (lambda picture, key: hide(picture, "text", key), PictureError),
        (lambda picture, key: hide(picture[:4, :4], b"", key), CapacityError),
        (lambda picture, key: hide(picture[:11, :10], picture, key), CapacityError),
        (lambda picture, key: hide_for(picture, [(key, b"a"), (key, b"b")]), OptionError),
        (lambda picture, key: hide_for(picture, {}), OptionError),
        (lambda picture, key: hide_many(picture, [b"a"], key), OptionError),
        (lambda picture, key: reveal(picture[:1, :1], key), NothingHiddenError),
        (lambda picture, key: reveal(picture, "key"), OptionError),
    ],
)
def test_bad_input(photo, key, call, error):
    with pytest.raises(error):
        call(photo(0, 64), key)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "bfloat16"])
def test_a_batch_comes_back_as_a_batch(photo, key, dtype):
    torch = pytest.importorskip("torch")

    def batch(side):
        pixels = torch.from_numpy(np.stack([photo(0, side), photo(1, side)])).permute(0, 3, 1, 2)
        return pixels if dtype == "uint8" else (pixels / 255).to(getattr(torch, dtype))

    containers = hide(batch(48), batch(8), key)
    assert containers.dtype == batch(8).dtype and containers.shape == (2, 3, 48, 48)
    assert torch.allclose(reveal(containers, key).float(), batch(8).float(), atol=1e-6)
    with pytest.raises(PictureError, match="not pictures"):
        reveal(hide(batch(48), b"bytes", key), key)
