"""Bytes to error-corrected, shuffled chips and back. A chip is one coded bit, as 1 or -1."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from underprint.hiding.contents import Floats
from underprint.hiding.crypto import shuffle
from underprint.keys import Key
from underprint.trellis import TrellisCode

_FRAME_BITS, _FRAMES_AT_ONCE = 512, 64
_Chip = TypeVar("_Chip", np.int8, np.float32)


@dataclass(frozen=True)
class FrameCode:
    """A convolutional code in equal frames. `puncturing` repeats over its output, and says which of it is sent."""

    trellis: TrellisCode
    puncturing: tuple[bool, ...] = (True,)

    def capacity(self, chips: int) -> int:
        """The bytes that `chips` chips hold."""
        count, bits = self._frames(chips)
        return count * bits // 8

    def encode(self, data: bytes, chips: int) -> NDArray[np.int8]:
        """`chips` chips. `data` is padded with zeros to the capacity, and chips that are left over are 1."""
        count, bits = self._frames(chips)
        frames = np.unpackbits(np.frombuffer(data, np.uint8), count=count * bits).reshape(count, bits)
        coded = self.trellis.encode(frames)[:, self._sent(bits)].astype(np.int8).ravel()
        return np.pad(coded, (0, chips - len(coded)), constant_values=1)

    def decode(self, soft_chips: Floats) -> bytes:
        """The likeliest bytes, up to the capacity. Each soft chip is the further from 0 the surer it is."""
        count, bits = self._frames(len(soft_chips))
        sent = self._sent(bits)
        frames = np.zeros((count, *sent.shape), np.float32)
        frames[:, sent] = soft_chips[: count * sent.sum()].reshape(count, -1)
        decoded = [self.trellis.likeliest(frames[n : n + _FRAMES_AT_ONCE]) for n in range(0, count, _FRAMES_AT_ONCE)]
        return np.packbits(np.concatenate(decoded))[: count * bits // 8].tobytes()

    def _frames(self, chips: int) -> tuple[int, int]:
        """How many frames there are, and the bits in each."""
        bits = chips * len(self.puncturing) // (len(self.trellis.generators) * sum(self.puncturing))
        count = max(1, -(-bits // _FRAME_BITS))
        return count, max(0, bits // count // 2 * 2 - self.trellis.memory)

    def _sent(self, bits: int) -> NDArray[np.bool_]:
        return np.resize(self.puncturing, (bits + self.trellis.memory, len(self.trellis.generators)))


@dataclass(frozen=True)
class Interleaver:
    """Shuffles and flips `chips` chips under a key, which spreads local damage over the whole code."""

    chips: int
    key: Key
    purpose: str
    context: bytes = b""

    def spread(self, chips: NDArray[_Chip]) -> NDArray[_Chip]:
        places, signs = self._shuffle
        spread = np.empty_like(chips)
        spread[places] = chips
        spread *= signs
        return spread

    def gather(self, soft_chips: Floats) -> Floats:
        """Undoes `spread`."""
        places, signs = self._shuffle
        gathered: Floats = (soft_chips.ravel() * signs)[places]
        return gathered

    @cached_property
    def _shuffle(self) -> tuple[NDArray[np.intp], NDArray[np.int8]]:
        return shuffle(self.key, self.purpose, self.chips, self.context)
