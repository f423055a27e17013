import errno
import os
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from underprint.errors import PictureError
from underprint.keys.line import format_line
from underprint.pictures import is_picture, name_for_copy, write_atomic


def failing(code):
    def fail(*_, **__):
        raise OSError(code, os.strerror(code))

    return fail


@pytest.fixture(params=["with hard links", "without"])
def folder(request, tmp_path, monkeypatch):
    if request.param == "without":
        monkeypatch.setattr(os, "link", failing(errno.EPERM))
    return tmp_path


def test_only_force_replaces(folder):
    path = folder / "new" / "a.png"
    write_atomic(path, b"first")
    with pytest.raises(PictureError, match=r"already exists.*'force'"):
        write_atomic(path, b"second")
    assert path.read_bytes() == b"first"
    write_atomic(path, b"third", force=True)
    assert {entry.name: entry.read_bytes() for entry in path.parent.iterdir()} == {"a.png": b"third"}


def test_of_racing_writers_exactly_one_wins(folder):
    def attempt(number):
        try:
            write_atomic(folder / "a.png", bytes([number]) * 50000)
        except PictureError:
            return None
        return number

    with ThreadPoolExecutor(8) as pool:
        (winner,) = [number for number in pool.map(attempt, range(8)) if number is not None]
    assert [entry.read_bytes() for entry in folder.iterdir()] == [bytes([winner]) * 50000]


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    (tmp_path / "a.png").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    with pytest.raises(PictureError, match="No space left"):
        write_atomic(tmp_path / "a.png", b"new", force=True)
    assert [entry.read_bytes() for entry in tmp_path.iterdir()] == [b"old"]


def test_force_does_not_replace_a_folder_or_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    for path in (tmp_path, tmp_path / "pipe.png"):
        with pytest.raises(PictureError, match=r"folder|regular"):
            write_atomic(path, b"new", force=True)


@pytest.mark.parametrize("code", [errno.ENOTSUP, errno.EACCES, errno.EINVAL, errno.EMLINK, 45])  # 45: macOS's ENOTSUP
def test_any_refusal_to_link_is_got_round(tmp_path, monkeypatch, code):
    monkeypatch.setattr(os, "link", failing(code))
    write_atomic(tmp_path / "a.png", b"first")
    assert [entry.read_bytes() for entry in tmp_path.iterdir()] == [b"first"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize(
    "saved",
    [str, str.upper, "\r\n  # my key\r\n{}".format, lambda line: "\n> ".join(textwrap.wrap(line, 7))],
    ids=["plain", "upper case", "after a note", "wrapped"],
)
@pytest.mark.parametrize("kind", ["instant", "instant-locked", "trained"])
def test_force_never_replaces_a_key(tmp_path, encoding, saved, kind):
    (tmp_path / "a.png").write_bytes(saved(format_line(kind, bytes(32))).encode(encoding))
    with pytest.raises(PictureError, match="is a key"):
        write_atomic(tmp_path / "a.png", b"new", force=True)


@pytest.mark.parametrize(
    ("name", "format", "expected"),
    [("a.jpg?w=800", "WEBP", "a.jpg?w=800.webp"), ("a.png", "JPEG", "a.jpg"), ("a.HEIC", None, "a.jpg")],
)
def test_a_copys_extension_matches_its_bytes(name, format, expected):
    assert name_for_copy(Path(name), format) == Path(expected)


def test_pictures_are_known_by_their_first_bytes():
    assert all(map(is_picture, [b"\xff\xd8\xff\xe0", b"\xff\x0a", b"FUJIFILMCCD-RAW", b"8BPS\0\1"]))
    assert not any(map(is_picture, [b"", b"<html>", b"BMW is a make of car", b"\0\0\0\x18ftypmp42"]))
