"""Stopping a long run at a set time, so that it can go on later."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass

from underprint.errors import UnderprintError


class OutOfTimeError(UnderprintError):
    """The deadline has passed. All that was done is saved, and the same call goes on from there."""


@dataclass(frozen=True)
class Deadline:
    at: float = math.inf  # on the monotonic clock

    @classmethod
    def in_minutes(cls, minutes: float) -> Deadline:
        return cls(time.monotonic() + 60 * minutes)

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self.at


NEVER = Deadline()
