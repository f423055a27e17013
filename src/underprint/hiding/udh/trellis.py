"""Convolutional codes with soft-decision Viterbi decoding, over a batch of frames."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from underprint.hiding.contents import Floats

Bits = NDArray[np.uint8]


@dataclass(frozen=True)
class TrellisCode:
    """`generators` tap the register with its newest bit highest; `kept` punctures the output, over and over."""

    generators: tuple[int, ...]
    kept: tuple[int, ...] = (1,)

    @property
    def memory(self) -> int:
        """Also the count of zeros that end each frame."""
        return max(self.generators).bit_length() - 1

    def coded_length(self, bits: int) -> int:
        return int(self._sent(bits).sum())

    def encode(self, frames: Bits) -> NDArray[np.int8]:
        """Frames x bits to frames x chips, where a chip is 1 for a coded 0 and -1 for a coded 1."""
        padded = np.pad(frames, ((0, 0), (self.memory, self.memory))).astype(np.uint16)
        steps = frames.shape[1] + self.memory
        registers = sum(padded[:, age : age + steps] << age for age in range(self.memory + 1))
        chips: NDArray[np.int8] = self._chips[registers].reshape(len(frames), -1)[:, self._sent(frames.shape[1])]
        return chips

    def decode(self, evidence: Floats, bits: int) -> Bits:
        """The likeliest frames, given frames x chips of evidence that is positive for a chip of 1."""
        frames, states, sent = len(evidence), 2**self.memory, self._sent(bits)
        received = np.zeros((len(sent), frames), np.float32)
        received[sent] = evidence.T
        chips = self._chips.astype(np.float32)
        scores = np.full((states, frames), -np.inf, np.float32)
        scores[0] = 0
        came_from_odd = np.empty((bits + self.memory, states, frames), bool)
        for step, values in enumerate(received.reshape(-1, len(self.generators), frames)):
            paths = ((chips @ values).reshape(2, states, frames) + scores).reshape(states, 2, frames)
            np.greater(paths[:, 1], paths[:, 0], out=came_from_odd[step])
            scores = np.maximum(paths[:, 0], paths[:, 1])
        state, every = np.zeros(frames, np.intp), np.arange(frames)
        decoded = np.empty((len(came_from_odd), frames), np.uint8)
        for step in reversed(range(len(decoded))):
            decoded[step] = state >> (self.memory - 1)
            state = state * 2 % states + came_from_odd[step, state, every]
        return decoded[:bits].T

    def _sent(self, bits: int) -> NDArray[np.bool_]:
        return np.resize(np.array(self.kept, bool), (bits + self.memory) * len(self.generators))

    @cached_property
    def _chips(self) -> NDArray[np.int8]:
        """The chips that each value of the register puts out."""
        tapped = np.arange(2 ** (self.memory + 1))[:, None] & self.generators
        chips: NDArray[np.int8] = 1 - 2 * (np.bitwise_count(tapped) & 1).astype(np.int8)
        return chips
