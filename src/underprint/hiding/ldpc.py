"""A low-density parity-check code of rate 1/2: irregular repeat-accumulate (Jin, Khandekar and McEliece, 2000).

On thousands of bits it mends about twice the errors that a convolutional code does, and is no slower on clean input.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from underprint.hiding.contents import Floats
from underprint.hiding.crypto import shuffle
from underprint.keys import Key

Likelihoods = Callable[[Floats | None], Floats]
"""Gives each chip's log-likelihood ratio for 1. It may refine them from the decoder's estimates of the chips."""

_REPEATS = (3, 3, 9, 9, 9)  # each check takes a bit from each of five groups, whose bits are in this many checks
_MOST_ROUNDS, _PATIENCE, _WARM_UP = 80, 10, 2
_SURE, _TINY = 0.99999, 1e-6


@dataclass(frozen=True)
class LdpcCode:
    """The first half of the `chips` are the data's bits. Each further bit is the one before it plus five of those."""

    chips: int
    key: Key
    purpose: str

    @property
    def capacity(self) -> int:
        """In bytes."""
        return self._bits // 8

    def encode(self, data: bytes) -> NDArray[np.int8]:
        bits = np.unpackbits(np.frombuffer(data, np.uint8), count=self._bits)
        parities = np.bitwise_xor.accumulate(np.bitwise_xor.reduce(bits[self._checks[: len(_REPEATS)]]))
        return 1 - 2 * np.concatenate([bits, parities, np.zeros(self.chips % 2, np.uint8)]).astype(np.int8)

    def decode(self, likelihoods: Likelihoods) -> bytes:
        """The likeliest bytes, by belief propagation. It stops when every check holds, or when it gets no further."""
        given, checks = likelihoods(None), self._checks
        messages, learnt = np.zeros(checks.shape, np.float32), np.zeros(self.chips + 1, np.float32)
        learnt[-1], failures = np.inf, []
        for round in range(_MOST_ROUNDS):
            beliefs = np.append(given, np.float32(0)) + learnt
            linked = beliefs[checks]
            failures.append(np.count_nonzero(np.logical_xor.reduce(linked < 0)))
            if not failures[-1] or round - np.argmin(failures) > _PATIENCE:
                break
            if round >= _WARM_UP:
                given = likelihoods(np.tanh(beliefs[:-1] / 2))
            estimates = np.tanh((linked - messages) / 2)
            estimates[estimates == 0] = _TINY
            messages = 2 * np.arctanh((estimates.prod(0) / estimates).clip(-_SURE, _SURE))
            learnt[:-1] = np.bincount(checks.ravel(), messages.ravel(), len(learnt))[:-1]
        return np.packbits(beliefs[: 8 * self.capacity] < 0).tobytes()

    @property
    def _bits(self) -> int:
        return self.chips // 2

    @cached_property
    def _checks(self) -> NDArray[np.intp]:
        """Seven places for each check. The first check has no parity before it, and takes a 0 from past the end."""
        bits, start, rows = self._bits, 0, []
        for group, repeats in enumerate(_REPEATS):
            size = bits // repeats if group < len(_REPEATS) - 1 else bits - start
            rows.append(start + shuffle(self.key, self.purpose, bits, bytes([group]))[0] % size)
            start += size
        parities = np.arange(bits, 2 * bits)
        return np.stack([*rows, parities, np.append(self.chips, parities[:-1])])
