"""A message's codeword, stretched to fill any number of slots."""

from __future__ import annotations

import functools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from underprint.trellis import Floats, TrellisCode

# The first three alone are a good code of rate 1/3, which is all that the longest payload has room for.
_CODE = TrellisCode((0o557, 0o663, 0o711, 0o765, 0o671, 0o513, 0o473, 0o561))
_OUTPUTS = len(_CODE.generators)


def encode(message: int, bits: int, slots: int) -> Floats:
    """The `slots` signs that carry a `message` of `bits` bits, highest bit first."""
    frame = np.unpackbits(np.frombuffer(message.to_bytes(-(-bits // 8)), np.uint8))[-bits:]
    return _CODE.encode(frame[None]).ravel()[_layout(bits, slots)]


def decode(soft: Floats, bits: int) -> Iterator[tuple[int, float]]:
    """Messages from the likeliest on, each with its codeword's product with `soft`."""
    sums = np.bincount(_layout(bits, len(soft)), soft, (bits + _CODE.memory) * _OUTPUTS)
    return _CODE.ranked(sums.reshape(-1, _OUTPUTS).astype(np.float32))


@functools.cache
def _layout(bits: int, slots: int) -> NDArray[np.int64]:
    """Which of the code's signs each slot holds. Steps share the slots evenly, and take the generators in turn."""
    step = np.arange(slots) * (bits + _CODE.memory) // slots
    return step * _OUTPUTS + (np.arange(slots) - np.searchsorted(step, step)) % _OUTPUTS
