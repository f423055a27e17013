"""Hiding and revealing files: their names, the calls from bytes to bytes, and the limit on pixels."""

import io
from pathlib import Path, PurePosixPath, PureWindowsPath

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image

import underprint as up
from underprint.hiding import hide_for, hide_many, packing
from underprint.hiding.names import safe_name
from underprint.workflows.hide import hide_bytes
from underprint.workflows.reveal import reveal_bytes


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, photo, key):
    monkeypatch.chdir(tmp_path)
    Path("cover.png").write_bytes(png(photo(0, 64)))
    key.save("me.key")


def test_the_file_calls_are_offered_in_the_hiding_package():
    from underprint.hiding import hide_file, reveal_file

    assert (hide_file, reveal_file) == (up.hide_file, up.reveal_file)


@pytest.mark.parametrize(
    ("given", "safe"),
    [
        ("Brief für Jo 写真.pdf", "Brief für Jo 写真.pdf"),
        ("../../etc/passwd", "passwd"),
        (r"C:\Users\me\a.txt", "a.txt"),
        ("a.txt:stream", "a.txt_stream"),
        ("..", ""),
        (".profile", "_profile"),
        ("-rf", "_rf"),
        ("COM1.tar.gz", "_COM1.tar.gz"),
        ("nul .", "_nul"),
        ("photo\u202egpj.exe", "photo_gpj.exe"),
        ("a\r\nb\0", "a__b_"),
        ("é" * 300 + ".pdf", "é" * 98 + ".pdf"),
    ],
)
def test_a_name_is_made_safe(given, safe):
    assert safe_name(given) == safe


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(st.text(st.characters() | st.sampled_from("./\\: \udc80"), max_size=300))
@example("con" + " " * 250 + "x")
@example("a" * 190 + "." + "写" * 15)
def test_a_safe_name_is_one_plain_file(name):
    safe = safe_name(name)
    assert safe == PurePosixPath(safe).name == PureWindowsPath(safe).name == safe_name(safe)
    assert len(safe.encode()) <= 200 and not safe.startswith(".") and not safe.endswith((".", " "))
    assert safe.lower() != "con"


def test_a_file_comes_back_under_its_own_name_and_replaces_nothing(underprint):
    Path("plan für Jo.pdf").write_bytes(b"%PDF-1.7")
    assert underprint("hide cover.png", "plan für Jo.pdf", "-k", "me.key", "-o", "c.png").code == 0
    assert underprint("reveal c.png -k me.key -o inbox/ --json").records[0]["names"] == ["plan für Jo.pdf"]
    assert Path("inbox/plan für Jo.pdf").read_bytes() == b"%PDF-1.7"
    Path("plan für Jo.pdf").write_bytes(b"mine")
    assert "already exists" in underprint("reveal c.png -k me.key --force").err
    assert Path("plan für Jo.pdf").read_bytes() == b"mine"


def test_a_senders_hostile_name_stays_in_the_folder(photo, key, monkeypatch):
    with monkeypatch.context() as sender:
        sender.setattr(packing, "safe_name", str)
        Path("c.png").write_bytes(hide_bytes(png(photo(0, 64)), b"x", key=key, secret_name="../.evil").data)
    assert up.reveal_file("c.png", "inbox/", key).paths == [Path("inbox/_evil")]


def test_names_that_clash_never_share_a_file(key):
    names = ["a/note.txt", "b/NOTE.txt", "b/note-1.txt"]
    for name in names:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(name)
    up.hide_file("cover.png", names, "c.png", key)
    assert [path.read_text() for path in up.reveal_file("c.png", "inbox/", key).paths] == names


def test_bytes_reach_every_secret_of_every_key_and_container(photo, keys):
    shared = png(hide_for(photo(0, 64), {keys[0]: b"first", keys[2]: b"second"}))
    for number, key, content in (1, keys[0], b"first"), (2, keys[2], b"second"):
        file = reveal_bytes(shared, keys=keys[:3], number=number)
        assert (file.data, file.name, file.fingerprint, file.count) == (content, "secret.bin", key.fingerprint, 2)
    parts = [png(part) for part in hide_many([photo(0, 64), photo(1, 64)], [b"a", photo(2, 8)], keys[0])]
    file = reveal_bytes(*parts, keys=keys[:2], number=2)
    assert file.name == "secret.png" and np.array_equal(Image.open(io.BytesIO(file.data)), photo(2, 8))
    with pytest.raises(up.OptionError, match="no secret 3"):
        reveal_bytes(*parts, keys=keys[:1], number=3)


def test_bytes_tell_why_a_damaged_container_gives_nothing(photo, keys):
    container = up.hide(photo(0, 64), photo(1, 64), keys[1])
    container[40, 40] ^= 1
    with pytest.raises(up.NothingHiddenError, match="pixels have changed"):
        reveal_bytes(png(container), keys=keys[:3])


@pytest.mark.parametrize("method", ["sealed", "udh", "udh-robust"])
def test_every_decode_keeps_to_the_limit_on_pixels(photo, key, method):
    small, large = png(photo(0, 128)), png(np.full((200, 200, 3), 90, np.uint8))
    for cover, secret in (small, large), (large, small):
        container = hide_bytes(cover, secret, key=key, method=method).data
        with pytest.raises(up.PictureError, match="over the limit"):
            hide_bytes(cover, secret, key=key, method=method, max_pixels=20_000)
        with pytest.raises(up.PictureError, match="over the limit"):
            reveal_bytes(container, keys=[key], max_pixels=20_000)
