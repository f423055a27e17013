"""Getting a picture's bytes from and to the disk, with errors that name the cause."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from underprint.atomic import StrPath, drafting, write_whole
from underprint.errors import DiskFullError, PictureError
from underprint.keys.line import looks_like_key
from underprint.pictures.catalogue import is_picture

_DATABASE = b"SQLite format 3"
_SEARCHED_BYTES = 1 << 16
# What editors and mail put between a key's letters: byte-order marks, the zeros of UTF-16, line breaks, quoting.
_BETWEEN_LETTERS = bytes([*range(ord("!")), *range(127, 256)]) + b">"


def check_destination(path: StrPath, force: bool = False, *, sources: Iterable[StrPath] = ()) -> None:
    """Before any work is spent on it, refuse a `path` that `write_atomic` would, or that is one of its `sources`."""
    target = Path(path)
    try:
        if target.is_dir():
            raise PictureError(f"{target} is a folder; name a file")
        if target.exists() and any(Path(source).exists() and target.samefile(source) for source in sources):
            raise is_the_original(target)
        if os.path.lexists(target) and not force:
            raise already_exists(target)
        if target.exists() and not target.is_file():
            raise PictureError(f"{target} is not a regular file, so it will not be replaced")
        if target.is_file() and _is_irreplaceable(target):
            raise PictureError(f"{target} is a key or a database, which is never replaced; choose another name")
        # So that a ledger does not record a copy which never had a chance.
        if not os.access(next(folder for folder in target.absolute().parents if folder.exists()), os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    except OSError as error:
        raise cannot_write(target, error) from error


def write_atomic(path: StrPath, data: bytes, force: bool = False) -> None:
    """Write `data` to `path` whole or not at all, making its folder. Only `force` replaces an existing file."""
    with _writing(path, force) as target:
        write_whole(target, data, replace=force)


def move_atomic(source: Path, path: StrPath, force: bool = False, *, keep: bool = False) -> None:
    """As `write_atomic`, for what is in a file. Unless `keep` is given, that is gone afterwards."""
    with _writing(path, force) as target, drafting(target, replace=force) as draft:
        if keep:
            shutil.copyfile(source, draft)
        else:
            shutil.move(source, draft, shutil.copyfile)
        with draft.open("rb+") as file:
            os.fsync(file.fileno())


@contextlib.contextmanager
def _writing(path: StrPath, force: bool) -> Iterator[Path]:
    check_destination(path, force)
    target = Path(path)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise cannot_write(target.parent, error, "make the folder") from error
    try:
        yield target
    except FileExistsError as error:
        raise already_exists(target) from error
    except OSError as error:
        raise cannot_write(target, error) from error


def _is_irreplaceable(target: Path) -> bool:
    with target.open("rb") as file:
        start = file.read(_SEARCHED_BYTES)
    if start.startswith(_DATABASE):
        return True
    return not is_picture(start) and looks_like_key(start.translate(None, _BETWEEN_LETTERS).decode())


def already_exists(target: Path) -> PictureError:
    return PictureError(f"{target} already exists", hint="choose another name, or replace it with {force}")


def is_the_original(target: Path) -> PictureError:
    return PictureError(f"{target} is the original, which is never replaced; choose another name")


def cannot_write(target: Path, error: OSError, verb: str = "write") -> PictureError:
    kind = DiskFullError if error.errno in (errno.ENOSPC, errno.EDQUOT) else PictureError
    return kind(f"cannot {verb} {target}: {error.strerror}")
