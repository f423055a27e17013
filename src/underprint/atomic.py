"""Writing a file so that it appears whole or not at all."""

from __future__ import annotations

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

StrPath = str | os.PathLike[str]

_NO_HARD_LINKS = (errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS, errno.EINVAL)


def write_whole(target: Path, data: bytes, *, replace: bool = False, mode: int = 0o666) -> None:
    """Write `data` with permissions `mode`, less the umask. Raises FileExistsError rather than replace unasked."""
    with (
        drafting(target, replace=replace) as draft,
        open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file,
    ):
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def drafting(target: Path, *, replace: bool = False) -> Iterator[Path]:
    """A hidden name to write to, which becomes `target` if the block succeeds and is removed if it does not."""
    temporary = target.with_name(f".underprint-{secrets.token_hex(8)}.part")
    try:
        yield temporary
        if replace:
            temporary.replace(target)
        else:
            _publish_new(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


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
