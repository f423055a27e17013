"""Bytes written into 8-bit samples as digits: a sample's value, modulo the base, is its digit."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from underprint.keys import Key

Samples = NDArray[np.uint8]

WORD_BYTES = 8
_CHUNK_WORDS = 2**14


def digits_per_word(base: int) -> int:
    return next(digits for digits in count(1) if base**digits >= 256**WORD_BYTES)


def capacity(samples: int, base: int) -> int:
    """The bytes that `samples` samples hold."""
    return samples // digits_per_word(base) * WORD_BYTES


@dataclass(frozen=True)
class DigitLayout:
    """Where `length` bytes lie among `samples` samples: one digit at a keyed place in each of as many equal runs."""

    key: Key
    purpose: str
    nonce: bytes
    samples: int
    length: int
    base: int

    def write(self, samples: Samples, data: bytes) -> None:
        """Move each chosen sample to the nearest value that has its digit."""
        words = np.frombuffer(data + bytes(-len(data) % WORD_BYTES), ">u8")
        nearest = _nearest_values(self.base)
        for chunk, places in self._chunks():
            digits, remaining = np.empty(places.shape, np.uint8), words[chunk].astype(np.uint64)
            for column in digits.T:
                quotient = remaining // self.base
                column[:], remaining = remaining - quotient * self.base, quotient
            samples[places] = nearest[samples[places].astype(np.uint16) * self.base + digits]

    def read(self, samples: Samples) -> bytes:
        powers = np.uint64(self.base) ** np.arange(digits_per_word(self.base), dtype=np.uint64)
        words = [((samples[places] % self.base) @ powers).astype(">u8").tobytes() for _, places in self._chunks()]
        return b"".join(words)[: self.length]

    def places(self) -> NDArray[np.int64]:
        return np.concatenate([places.ravel() for _, places in self._chunks()])

    def _chunks(self) -> Iterator[tuple[slice, NDArray[np.int64]]]:
        """Runs of words, and the places of their digits, lowest first; a little at a time, to spare memory."""
        words, per_word = -(-self.length // WORD_BYTES), digits_per_word(self.base)
        for first in range(0, words, _CHUNK_WORDS):
            last = min(first + _CHUNK_WORDS, words)
            edges = (
                np.arange(first * per_word, last * per_word + 1, dtype=np.int64) * self.samples // (words * per_word)
            )
            draws = self.key.stream(self.purpose, 4 * (len(edges) - 1), self.nonce + first.to_bytes(4))
            places = edges[:-1] + (np.frombuffer(draws, "<u4") * np.diff(edges) >> 32)
            yield slice(first, last), places.reshape(-1, per_word)


def _nearest_values(base: int) -> Samples:
    """At `value * base + digit`, the value from 0 to 255 that is nearest to `value` and has that digit."""
    values, digits = np.divmod(np.arange(256 * base), base)
    nearest = values + (digits - values + base // 2) % base - base // 2
    return np.asarray(nearest + base * (nearest < 0) - base * (nearest > 255), np.uint8)
