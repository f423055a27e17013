"""Convolutional codes with soft-decision Viterbi decoding. A sign is 1 for a coded 0, and -1 for a coded 1."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint8]
Floats = NDArray[np.float32]


@dataclass(frozen=True)
class TrellisCode:
    """`generators` tap the register with its newest bit lowest. Each step puts out one sign for each of them."""

    generators: tuple[int, ...]

    @cached_property
    def memory(self) -> int:
        """Also the count of zeros that end each frame."""
        return max(self.generators).bit_length() - 1

    def encode(self, frames: Bits) -> Floats:
        """Frames x bits to frames x steps x generators."""
        padded = np.pad(frames, ((0, 0), (self.memory, self.memory))).astype(np.uint16)
        steps = frames.shape[1] + self.memory
        registers = sum(padded[:, start : start + steps] << (self.memory - start) for start in range(self.memory + 1))
        signs: Floats = self._signs[registers]
        return signs

    def likeliest(self, evidence: Floats) -> Bits:
        """Frames x bits, given frames x steps x generators of evidence for a sign of 1."""
        margins, _ = self._forward(evidence)
        state, every = np.zeros(len(evidence), np.intp), np.arange(len(evidence))
        decoded = np.empty((len(margins), len(evidence)), np.uint8)
        for step in reversed(range(len(margins))):
            decoded[step] = state & 1
            state = (state | (margins[step, state, every] > 0) << self.memory) >> 1
        return decoded[: -self.memory].T

    def ranked(self, evidence: Floats) -> Iterator[tuple[int, float]]:
        """One frame's messages, first bit highest, from the likeliest on; each with its product with `evidence`."""
        margins, scores = self._forward(evidence[None])
        steps, memory = len(margins), self.memory
        # Every other path follows a better one back from the end, and then takes the losing branch once.
        queue = [(-float(scores[0]), steps, 0, 0)]
        while queue:
            cost, start, state, message = heapq.heappop(queue)
            detours = []
            for step in reversed(range(start)):
                message |= (state & 1) << (steps - 1 - step)
                margin = margins.item(step, state, 0)
                state = (state | (margin > 0) << memory) >> 1
                if step >= memory:
                    detours.append((cost + abs(margin), step, state ^ 1 << (memory - 1), message))
            yield message >> memory, -cost
            for detour in detours:
                heapq.heappush(queue, detour)

    def _forward(self, evidence: Floats) -> tuple[Floats, Floats]:
        """Steps x states x frames of how much better it is that a 1 left the register, and each frame's best score."""
        (frames, steps, _), states = evidence.shape, 1 << self.memory
        paths = self._signs @ np.ascontiguousarray(evidence.transpose(1, 2, 0), np.float32)
        best = np.full((states, 1, frames), -1e30, np.float32)
        best[0] = 0
        by_origin, by_end = paths.reshape(steps, states, 2, frames), paths.reshape(steps, 2, states, 1, frames)
        for extended, rivals in zip(by_origin, by_end, strict=True):
            extended += best
            np.maximum(rivals[0], rivals[1], out=best)
        return paths[:, states:] - paths[:, :states], best[0, 0]

    @cached_property
    def _signs(self) -> Floats:
        """What each value of the register puts out."""
        tapped = np.arange(2 << self.memory)[:, None] & self.generators
        signs: Floats = 1 - 2 * (np.bitwise_count(tapped) & 1).astype(np.float32)
        return signs
