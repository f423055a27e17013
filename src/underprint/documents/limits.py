"""Bounds on the work that one document can ask for, with all that is nested in it."""

from __future__ import annotations

from collections import Counter

from underprint.errors import PictureError

MAX_NESTING = 3
MAX_MEMBER_BYTES = 2**29
LIMITS = {"pages": 2_000, "members": 10_000, "pictures": 5_000, "pixels": 10**10, "bytes when unpacked": 2**32}


class LimitError(PictureError):
    """The whole file is refused, unlike with a part of it that cannot be read."""


class Budget:
    """What one file has used of `LIMITS`."""

    def __init__(self) -> None:
        self._spent: Counter[str] = Counter()

    def spend(self, amount: int, what: str) -> None:
        self._spent[what] += amount
        if self._spent[what] > LIMITS[what]:
            raise LimitError(f"the file has more than {LIMITS[what]:,} {what}, which is over the limit; split it up")


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise LimitError(f"the file nests documents more than {MAX_NESTING} deep, which is over the limit; unpack it")
