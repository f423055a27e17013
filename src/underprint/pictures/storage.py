"""Getting a picture's bytes from and to the disk, with errors that name the cause."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from underprint.atomic import StrPath, write_whole
from underprint.errors import PictureError


def check_destination(path: StrPath, force: bool = False, *, sources: Iterable[StrPath] = ()) -> None:
    """Before any work is spent on it, refuse a `path` that `write_atomic` would, or that is one of its `sources`."""
    target = Path(path)
    try:
        if target.is_dir():
            raise PictureError(f"{target} is a folder; name a file")
        if target.exists() and any(Path(source).exists() and target.samefile(source) for source in sources):
            raise PictureError(f"{target} is the original, which is never replaced; choose another name")
        if os.path.lexists(target) and not force:
            raise _already_exists(target)
        if target.exists() and not target.is_file():
            raise PictureError(f"{target} is not a regular file, so it will not be replaced")
    except OSError as error:
        raise _cannot_write(target, error) from error


def write_atomic(path: StrPath, data: bytes, force: bool = False) -> None:
    """Write `data` to `path` whole or not at all, making its folder. Only `force` replaces an existing file."""
    check_destination(path, force)
    target = Path(path)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise PictureError(f"cannot make the folder {target.parent}: {error.strerror}") from error
    try:
        write_whole(target, data, replace=force)
    except FileExistsError as error:
        raise _already_exists(target) from error
    except OSError as error:
        raise _cannot_write(target, error) from error


def _already_exists(target: Path) -> PictureError:
    return PictureError(f"{target} already exists; choose another name, or replace it with --force")


def _cannot_write(target: Path, error: OSError) -> PictureError:
    return PictureError(f"cannot write {target}: {error.strerror}")
