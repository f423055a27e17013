import errno
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from underprint.errors import PictureError
from underprint.pictures import write_atomic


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
