"""Where a batch reads and writes: local paths, and fsspec URLs, which universal-pathlib gives the same interface."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from underprint.atomic import draft_name
from underprint.errors import PictureError
from underprint.extras import need_extra
from underprint.pictures import Source, check_destination, write_atomic
from underprint.pictures.storage import already_exists, is_the_original
from underprint.watermark.media.copies import Draft

_URL = re.compile(r"[a-z][a-z0-9+]+://")


def place(name: str | os.PathLike[str]) -> Path:
    """The file or folder that a path or a URL names."""
    if not isinstance(name, str) or not _URL.match(name):
        return Path(name)
    need_extra("ray", "a URL", "upath")
    from upath import UPath

    with _explained(f"cannot open {name.partition('://')[0]}:// URLs"):
        url = UPath(name)
        if url.protocol in ("file", "local"):
            return Path(url.path)
        url.exists()  # a missing driver or a refused login is reported now, and once
    return cast(Path, url)


def is_local(path: object) -> bool:
    return isinstance(path, Path)


def is_folder(path: Path) -> bool:
    return os.path.isdir(path) if is_local(path) else path.is_dir()  # noqa: PTH112 (is_dir raises where it may not look)


def is_taken(path: Path) -> bool:
    return os.path.lexists(path) if is_local(path) else path.exists()


def identity(path: Path) -> str:
    """The same text for every name of one file."""
    return os.path.realpath(path) if is_local(path) else str(path.resolve())


def as_source(path: Path) -> Source:
    """What `underprint.pictures` can read."""
    return path if is_local(path) else content_of(path)


def content_of(path: Path) -> bytes:
    with _explained(f"cannot read {path}"):
        return path.read_bytes()


def sha256_of(path: Path) -> str:
    with _explained(f"cannot read {path}"), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def start_of(path: Path, length: int) -> bytes | None:
    """A file's first bytes, which are none if it cannot be read; or None if it is a pipe, a device or the like."""
    with contextlib.suppress(PictureError), _explained(""):
        if not path.is_file():
            return None if path.exists() else b""
        if not is_local(path):
            remote: Any = path
            return bytes(remote.fs.cat_file(remote.path, 0, length))
        with path.open("rb", buffering=0) as file:
            return file.read(length)
    return b""


def check_place(path: Path, force: bool, source: Path) -> None:
    """As `check_destination`."""
    if is_local(path):
        check_destination(path, force, sources=[source] if is_local(source) else [])
    elif identity(path) == identity(source):
        raise is_the_original(path)
    elif path.exists() and not force:
        raise already_exists(path)


def store(path: Path, content: bytes | Draft, force: bool) -> None:
    """Write `content` whole or not at all."""
    if is_local(path):
        return write_atomic(path, content, force) if isinstance(content, bytes) else content.save(path, force)
    # Not every kind of store hides an upload until it is complete.
    draft: Any = path.with_name(draft_name())
    with _explained(f"cannot write {path}"):
        draft.fs.makedirs(draft.parent.path, exist_ok=True)
        if isinstance(content, bytes):
            draft.write_bytes(content)
        else:
            draft.fs.put_file(os.fspath(content.path), draft.path)
        draft.rename(path)
    return None


@contextlib.contextmanager
def _explained(trouble: str) -> Iterator[None]:
    """Each of fsspec's drivers has exceptions of its own."""
    try:
        yield
    except Exception as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split()) or type(error).__name__
        raise PictureError(f"{trouble}: {cause}") from None
