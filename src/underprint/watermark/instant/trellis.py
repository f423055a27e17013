"""A convolutional code of memory 8 that fills any number of slots, with a list decoder."""

from __future__ import annotations

import functools
import heapq
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

MEMORY = 8
STATES = 1 << MEMORY
# The first three alone are a good code of rate 1/3, which is all that the longest payload has room for.
GENERATORS = (0o557, 0o663, 0o711, 0o765, 0o671, 0o513, 0o473, 0o561)

_OUTPUTS = 1 - 2 * (np.bitwise_count(np.arange(2 * STATES)[:, None] & np.array(GENERATORS)) & 1).astype(np.float32)


@functools.cache
def _layout(bits: int, slots: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each slot's step and generator. Steps share the slots evenly, and take the generators in turn."""
    step = np.arange(slots) * (bits + MEMORY) // slots
    return step, (np.arange(slots) - np.searchsorted(step, step)) % len(GENERATORS)


def encode(message: int, bits: int, slots: int) -> NDArray[np.float32]:
    """The `slots` signs that carry a `message` of `bits` bits, highest bit first."""
    registers = np.array([(message << MEMORY >> shift) % (2 * STATES) for shift in reversed(range(bits + MEMORY))])
    step, generator = _layout(bits, slots)
    return np.asarray(_OUTPUTS[registers[step], generator])


def decode(soft: NDArray[np.float32], bits: int) -> Iterator[tuple[int, float]]:
    """Messages from the likeliest on, each with its codeword's product with `soft`."""
    step, generator = _layout(bits, len(soft))
    steps = bits + MEMORY
    sums = np.bincount(step * len(GENERATORS) + generator, soft, steps * len(GENERATORS))
    paths = sums.reshape(steps, -1).astype(np.float32) @ _OUTPUTS.T
    best = np.full((STATES, 1), -1e9, np.float32)
    best[0] = 0
    for extended, rivals in zip(paths.reshape(steps, STATES, 2), paths.reshape(steps, 2, STATES, 1), strict=True):
        extended += best
        np.maximum(rivals[0], rivals[1], out=best)
    margins = paths[:, STATES:] - paths[:, :STATES]

    # Every other path follows a better one back from the end, and then takes the losing branch once.
    queue = [(-float(best[0, 0]), steps, 0, 0)]
    while queue:
        cost, start, state, message = heapq.heappop(queue)
        detours = []
        for time in reversed(range(start)):
            message |= (state & 1) << (steps - 1 - time)
            margin = margins.item(time, state)
            state = (state | (margin > 0) << MEMORY) >> 1
            if time >= MEMORY:
                detours.append((cost + abs(margin), time, state ^ STATES >> 1, message))
        yield message >> MEMORY, -cost
        for detour in detours:
            heapq.heappush(queue, detour)
