"""Writing a file so that it appears whole or not at all."""

from __future__ import annotations

import errno
import os
import secrets
from pathlib import Path

from underprint.errors import PictureError

StrPath = str | os.PathLike[str]

_NO_HARD_LINKS = (errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS, errno.EINVAL)


def check_destination(path: StrPath, force: bool = False) -> None:
    """Raise now if `write_atomic` is sure to refuse `path`, before any work is spent on its content."""
    target = Path(path)
    try:
        if target.is_dir():
            raise PictureError(f"{target} is a folder; name a file")
        if not target.parent.is_dir():
            raise PictureError(f"cannot write {target}: the folder {target.parent} does not exist")
        if os.path.lexists(target) and not force:
            raise _already_exists(target)
        if target.exists() and not target.is_file():
            raise PictureError(f"{target} is not a regular file, so it will not be replaced")
    except OSError as error:
        raise _cannot_write(target, error) from error


def write_atomic(path: StrPath, data: bytes, force: bool = False, *, mode: int = 0o666) -> None:
    """Write `data` to `path`, with permissions `mode` less the umask. Only `force` replaces an existing file."""
    check_destination(path, force)
    target = Path(path)
    temporary = target.with_name(f".underprint-{secrets.token_hex(8)}.part")
    try:
        try:
            with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if force:
                temporary.replace(target)
            else:
                _publish_new(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)
    except FileExistsError as error:
        raise _already_exists(target) from error
    except OSError as error:
        raise _cannot_write(target, error) from error


def _publish_new(temporary: Path, target: Path) -> None:
    """Unlike a rename, a hard link fails if another writer took the name first."""
    try:
        os.link(temporary, target)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        # Memory cards (FAT, exFAT) have no links: claim the name, then move the content in.
        target.touch(exist_ok=False)
        temporary.replace(target)


def _already_exists(target: Path) -> PictureError:
    return PictureError(f"{target} already exists; choose another name, or replace it with --force (force=True)")


def _cannot_write(target: Path, error: OSError) -> PictureError:
    return PictureError(f"cannot write {target}: {error.strerror}")
