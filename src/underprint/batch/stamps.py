"""A note on a finished copy of how it was made, so that a rerun need not make it again to be sure.

It is an extended attribute, and only saves time: where a file system has none, the copy is made again and compared.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
from pathlib import Path

from underprint.batch.places import is_local
from underprint.keys import Key

_ATTRIBUTE = "user.underprint"


def stamp_of(key: Key, recipe: object, original: bytes, copy: bytes) -> bytes:
    """Keyed, so that it tells whoever gets the file nothing."""
    parts = (repr(recipe).encode(), original, copy)
    return key.stream("batch stamp", 16, b"".join(hashlib.sha256(part).digest() for part in parts))


def put_stamp(path: Path, stamp: bytes) -> None:
    if is_local(path) and hasattr(os, "setxattr"):
        with contextlib.suppress(OSError):
            os.setxattr(path, _ATTRIBUTE, stamp)


def has_stamp(path: Path, stamp: bytes) -> bool:
    if is_local(path) and hasattr(os, "getxattr"):
        with contextlib.suppress(OSError):
            return os.getxattr(path, _ATTRIBUTE) == stamp
    return False
