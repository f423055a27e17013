"""Bounds on the work that a file can ask for, beyond the limit on its pixels."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar

from underprint.errors import PictureError

Part = TypeVar("Part")

MAX_PARTS = 100_000
"""Of boxes, segments, chunks or tags. Each costs far more to keep than the few bytes that it takes in a file."""
MAX_METADATA_BYTES = 2**25

_SPARE_PIXELS = 2048**2  # a small picture may lie in one tile of a usual size


def counted(parts: Iterable[Part], name: str, limit: int = MAX_PARTS) -> Iterator[Part]:
    """`parts`, refused as soon as there are more than `limit`."""
    for count, part in enumerate(parts):
        if count == limit:
            raise too_many(name, limit)
        yield part


def too_many(name: str, limit: int = MAX_PARTS) -> PictureError:
    return PictureError(f"the file has more than {limit:,} {name}, which is over the limit")


def check_work(decoded_pixels: int, shown_pixels: int, max_pixels: int) -> None:
    """Refuse a file whose tiles or layers hold far more than its picture, or than the limit allows."""
    if decoded_pixels > min(4 * shown_pixels, 2 * max_pixels) + _SPARE_PIXELS:
        raise PictureError(
            f"its tiles or layers have {decoded_pixels / 10**6:,.0f} megapixels, which is over the limit for its size"
        )
