"""The second layer of `udh-robust`: the header and an encrypted, compressed secret, in the parity of luma frequencies.

Each chosen coefficient of JPEG's block DCT is moved to a multiple of its step at some quality. That quality leaves it
where it is, and a finer one moves it by less than half a step.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from underprint.errors import CapacityError
from underprint.hiding import packing, parity
from underprint.hiding.coding import FrameCode, Interleaver
from underprint.hiding.contents import Floats, FoundSecret
from underprint.hiding.crypto import TAG_BYTES, Cipher
from underprint.hiding.parity import BLOCK as BLOCK
from underprint.hiding.parity import as_blocks
from underprint.keys import Key
from underprint.pictures import LUMA, Pixels
from underprint.trellis import TrellisCode

# Vertical frequency, horizontal frequency and step, finest first, from Table K.1 of ITU-T T.81, which is quality 50.
_COEFFICIENTS = np.array([
    (0, 2, 10), (0, 1, 11), (1, 0, 12), (1, 1, 12), (2, 1, 13), (2, 0, 14), (1, 2, 14), (3, 0, 14), (0, 0, 16),
    (0, 3, 16), (2, 2, 16), (3, 1, 17), (4, 0, 18), (1, 3, 19), (3, 2, 22), (4, 1, 22), (2, 3, 24), (0, 4, 24),
])  # fmt: skip
_AT_50, _AT_75 = _COEFFICIENTS[:, 2].astype(np.float32), np.ceil(_COEFFICIENTS[:, 2] / 2, dtype=np.float32)
HEADER_COEFFICIENTS = 2
STEPS = (_AT_50[:2], _AT_50[:10], _AT_50[:13], np.concatenate([_AT_50[:2], _AT_75[2:]]))
"""The steps of the coefficients in use, by the tier that the header names. The first two carry the header."""

PATTERNS = parity.block_patterns([(down, across) for down, across, _ in _COEFFICIENTS])
_MID_GREY = 128
_CODE = FrameCode(TrellisCode((0o171, 0o133)), puncturing=(True, True, False, True))  # a rate of 2/3
HEADROOM = 4  # levels kept clear of black and white, where a change would be clipped
_PASSES = 4
_BLOCKS_AT_ONCE = 2**13


def mean_square(tier: int) -> float:
    """What a tier adds to the mean squared error: each coefficient moves by up to one step."""
    return float((STEPS[tier] ** 2).sum() / 3 / BLOCK**2)


def packed(secret: Pixels, blocks: int) -> tuple[int, bytes]:
    """The hardiest tier that holds the best of `secret` that any can, and those bytes; tier 0 if none can."""
    try:
        content, _ = packing.pack_picture(secret, _room(blocks, len(STEPS) - 1))
    except CapacityError:
        return 0, b""
    return next(tier for tier in range(1, len(STEPS)) if _room(blocks, tier) >= len(content)), content


def _chip_count(blocks: int, tier: int) -> int:
    return blocks * (len(STEPS[tier]) - HEADER_COEFFICIENTS)


def _room(blocks: int, tier: int) -> int:
    return _CODE.capacity(_chip_count(blocks, tier)) - TAG_BYTES


@dataclass(frozen=True)
class Lattice:
    """One recipient's layer. `blocks` numbers its 8x8 blocks, row by row."""

    key: Key
    nonce: bytes
    blocks: NDArray[np.intp]
    tier: int

    def write(self, container: Pixels, header_chips: NDArray[np.int8], content: bytes) -> None:
        """Move `container`, in place, onto the lattice. `header_chips` is 2 x blocks."""
        wanted = np.hstack([header_chips.T, self._chips(content).reshape(len(self.blocks), -1)])
        for run, where in _runs(container, self.blocks):
            pixels = as_blocks(container)[where].reshape(-1, BLOCK**2, 3).clip(HEADROOM, 255 - HEADROOM)
            moved = _moved(pixels.astype(np.float32), wanted[run], STEPS[self.tier])
            as_blocks(container)[where] = moved.reshape(-1, BLOCK, BLOCK, 3)

    def read(self, container: Pixels) -> FoundSecret | None:
        """The secret, or None if there is none or it did not survive whole."""
        if not self.tier:
            return None
        readings = soft_chips(container, self.blocks, self.tier)[:, HEADER_COEFFICIENTS:]
        content = self._cipher.decrypt(_CODE.decode(self._interleaver.gather(readings)))
        return packing.unpack(content, count=1)[0] if content else None

    def _chips(self, content: bytes) -> NDArray[np.int8]:
        if not self.tier:
            return np.empty(0, np.int8)
        sealed = self._cipher.encrypt(content.ljust(_room(len(self.blocks), self.tier), b"\0"))
        return self._interleaver.spread(_CODE.encode(sealed, self._interleaver.chips))

    @property
    def _cipher(self) -> Cipher:
        return Cipher(self.key, "udh/1/lattice", self.nonce)

    @cached_property
    def _interleaver(self) -> Interleaver:
        chips = _chip_count(len(self.blocks), self.tier)
        return Interleaver(chips, self.key, "udh/1/lattice-places", self.nonce)


def soft_chips(container: Pixels, blocks: NDArray[np.intp], tier: int = 0) -> Floats:
    """Blocks x coefficients: positive for an even step, negative for an odd one, and weaker where pixels clip."""
    readings = np.empty((len(blocks), len(STEPS[tier])), np.float32)
    for run, where in _runs(container, blocks):
        pixels = as_blocks(container)[where].reshape(-1, BLOCK**2, 3)
        clipped = ((pixels == 0) | (pixels == 255)).sum((1, 2))
        readings[run] = parity.soft_chips(_in_steps(pixels, STEPS[tier])) / (1 + clipped[:, None] / 16)
    return readings


def _runs(container: Pixels, blocks: NDArray[np.intp]) -> list[tuple[slice, tuple[Pixels, Pixels]]]:
    """Runs of `blocks` that are small enough to work on at once, and their rows and columns."""
    runs = [slice(first, first + _BLOCKS_AT_ONCE) for first in range(0, len(blocks), _BLOCKS_AT_ONCE)]
    return [(run, np.divmod(blocks[run], container.shape[1] // BLOCK)) for run in runs]


def _in_steps(pixels: Pixels, steps: Floats) -> Floats:
    coefficients: Floats = (pixels @ LUMA - _MID_GREY) @ PATTERNS[: len(steps)].T / steps
    return coefficients


def _moved(pixels: Floats, chips: NDArray[np.int8], steps: Floats) -> Floats:
    """Blocks with each coefficient at its nearest odd or even step. Further passes make up for clipping."""
    targets = parity.nearest(_in_steps(pixels, steps), chips)
    unsettled = np.arange(len(pixels))
    for _ in range(_PASSES):
        change = (targets[unsettled] - _in_steps(pixels[unsettled], steps)) * steps @ PATTERNS[: len(steps)]
        moved = pixels[unsettled] + change[..., None]
        pixels[unsettled] = moved.clip(0, 255)
        unsettled = unsettled[(moved.min((1, 2)) < 0) | (moved.max((1, 2)) > 255)]
    return np.rint(pixels)
