"""Bounds on the work that a file can ask for, beyond the limit on its pixels."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar

from underprint.errors import PictureError

Part = TypeVar("Part")

MAX_PARTS = 100_000
"""Of boxes, segments, chunks or tags. Each costs far more to keep than the few bytes that it takes in a file."""


def counted(parts: Iterable[Part], name: str, limit: int = MAX_PARTS) -> Iterator[Part]:
    """`parts`, refused as soon as there are more than `limit`."""
    for count, part in enumerate(parts):
        if count == limit:
            raise PictureError(f"the file has more than {limit:,} {name}, which is over the limit")
        yield part
