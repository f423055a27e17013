"""Writing a file so that it appears whole or not at all."""

from __future__ import annotations

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]

_CANNOT_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS)


def write_whole(target: Path, data: bytes, *, replace: bool = False, mode: int = 0o666) -> None:
    """Write `data` with permissions `mode`, less the umask. Raises FileExistsError rather than replace unasked."""
    if not replace and _write_unseen(target, data, mode):
        return
    with drafting(target, replace=replace) as draft:
        if not (replace and _write_unseen(draft, data, mode)):
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                _fill(file, data)


def draft_name() -> str:
    return f".underprint-{secrets.token_hex(8)}.part"


@contextmanager
def drafting(target: Path, *, replace: bool = False) -> Iterator[Path]:
    """A hidden name to write to, which becomes `target` if the block succeeds and is removed if it does not."""
    temporary = target.with_name(draft_name())
    try:
        yield temporary
        if replace:
            temporary.replace(target)
        else:
            _publish_new(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def _write_unseen(target: Path, data: bytes, mode: int) -> bool:
    """On Linux a file need have no name until it is whole, so even `kill -9` leaves nothing. False where it must."""
    if not hasattr(os, "O_TMPFILE"):
        return False
    with ExitStack() as stack:
        try:
            descriptors = os.open("/proc/self/fd", os.O_RDONLY)
            stack.callback(os.close, descriptors)
            file = stack.enter_context(os.fdopen(os.open(target.parent, os.O_TMPFILE | os.O_WRONLY, mode), "wb"))
        except OSError:
            return False
        _fill(file, data)
        try:
            os.link(str(file.fileno()), target, src_dir_fd=descriptors)
        except FileExistsError:
            raise
        except OSError:
            return False
    return True


def _fill(file: BinaryIO, data: bytes) -> None:
    file.write(data)
    file.flush()
    try:
        os.fsync(file.fileno())
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:  # as on some network shares
            raise


def _publish_new(temporary: Path, target: Path) -> None:
    """Unlike a rename, a hard link fails if another writer took the name first."""
    try:
        os.link(temporary, target)
    except FileExistsError:
        raise
    except OSError:
        # Memory cards and shares have no links, and each system has its own error for that. A real fault will recur.
        target.touch(exist_ok=False)
        try:
            temporary.replace(target)
        except OSError:
            target.unlink()
            raise
