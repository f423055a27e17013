"""The secret filters and signs that a key's streams yield."""

from __future__ import annotations

import numpy as np

from underprint.keys import Key
from underprint.watermark.instant.format.bands import ANCHOR, HIDDEN, PILOT, Band, Floats

HIDDEN_FILTERS = 2
ANCHOR_FILTERS = 4
PILOT_HOLE = 5  # at shorter lags a picture's own correlations drown the pilot


def signs(key: Key, purpose: str, count: int, index: int = 0) -> Floats:
    """Fair independent signs: +1 for a clear bit of the stream, -1 for a set one, highest bit first."""
    stream = key.stream(f"mark/{purpose}", (count + 7) // 8, bytes([index]))
    return 1 - 2 * np.unpackbits(np.frombuffer(stream, np.uint8), count=count).astype(np.float32)


class Filters:
    """The secret network's weights and the pilot. None of them depends on the signature."""

    def __init__(self, key: Key) -> None:
        def field(purpose: str, band: Band, index: int = 0) -> Floats:
            return band.field(signs(key, purpose, band.count, index))

        self.hidden = [field("hidden", HIDDEN, index) for index in range(HIDDEN_FILTERS)]
        self.anchors = [field("anchor", ANCHOR, index) for index in range(ANCHOR_FILTERS)]
        self.pilot: Floats = field("pilot", PILOT) * pilot_window()


def pilot_window() -> Floats:
    """The soft-edged ring of lags that the pilot fills."""
    radius = np.hypot(*np.ogrid[-PILOT.reach : PILOT.reach + 1, -PILOT.reach : PILOT.reach + 1])
    return np.asarray(np.clip((radius - PILOT_HOLE) / 4, 0, 1) * np.clip((PILOT.reach - radius) / 4, 0, 1), np.float32)
