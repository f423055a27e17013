"""Bytes in the parity of a thumbnail's block DCT. The thumbnail is the same at any size of the picture."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from underprint.hiding import parity
from underprint.hiding.coding import FrameCode, Interleaved
from underprint.hiding.contents import Floats
from underprint.hiding.parity import BLOCK
from underprint.hiding.spectrum import Channel, Spectrum, add_thumbnail
from underprint.keys import Key
from underprint.pictures import Pixels
from underprint.pictures.operations import Size

# The three lowest frequencies are left out: they are large, so a slight change of tone moves them by whole steps.
_PATTERNS = parity.block_patterns(
    [(down, across) for down, across in product(range(BLOCK), repeat=2) if down + across > 1]
)
CHIPS_PER_BLOCK = len(_PATTERNS)

# Going only this part of the way to a lattice point buys a wider step for the same change (distortion compensation).
_COMPENSATION = 0.85
_MOST_PASSES, _SETTLED = 4, 0.05  # the error left, in steps, that is small beside the compensation's own
_PRESENT = 6.5  # standard deviations: chance passes it less than once in a billion times
_QUIET = 4  # the mean square, in steps, up to which a block is hardly moved by blur or a shift
# A block's weight is its fit, which 61 coefficients give only roughly: so it is raised a little, and bounded.
_FIT_BONUS, _LEAST_WEIGHT, _MOST_WEIGHT = 0.25, 0.02, 0.6
_MOST_AGREEMENT = 0.75  # so that no block is trusted without bound

_FLAT = 1.5  # steps
_MOST_FITTED = 8000  # coefficients, which are plenty for four amounts
_REACHES = (0.24, 0.08, 0.02)  # the first covers the shift of a nearest-neighbour resize, in the thumbnail's pixels
_TRIALS = np.array(sorted(np.linspace(-1, 1, 25), key=abs), np.float32)  # with nothing to go by, the first one wins


@dataclass(frozen=True)
class ThumbnailLattice:
    """A keyed lattice on `grid` blocks. `strength` is the root mean square of the change, in grey levels."""

    key: Key
    purpose: str
    code: FrameCode
    grid: Size
    strength: float

    @property
    def size(self) -> Size:
        return self.grid[0] * BLOCK, self.grid[1] * BLOCK

    @cached_property
    def coded(self) -> Interleaved:
        chips = math.prod(self.grid) * CHIPS_PER_BLOCK
        return Interleaved(self.code, chips, self.key, f"{self.purpose}/places", self._context)

    def fits(self, size: Size) -> bool:
        """Whether a picture of `size` has every frequency of the thumbnail."""
        return self.size[0] <= size[0] and self.size[1] <= size[1]

    def write(self, pixels: Pixels, channel: Channel, data: bytes) -> Pixels:
        """`pixels` with `data` in them. Further passes make up for what is clipped at black and white."""
        steps = self._steps(Spectrum.of(pixels, channel, self.size))
        chips = self.coded.encode(data).reshape(steps.shape)
        wanted = steps + _COMPENSATION * (parity.nearest(steps, chips) - steps)
        for _ in range(_MOST_PASSES):
            change = np.empty(self.size, np.float32)
            parity.as_blocks(change)[:] = ((wanted - steps) * self._step @ _PATTERNS).reshape(*self.grid, BLOCK, BLOCK)
            pixels = add_thumbnail(pixels, change, channel)
            steps = self._steps(Spectrum.of(pixels, channel, self.size))
            if np.square(wanted - steps).mean() < _SETTLED**2:
                break
        return pixels

    def is_in(self, spectrum: Spectrum) -> bool:
        """Whether the coefficients lie nearer to this lattice than chance allows, whatever chips they hold."""
        coefficients = self._coefficients(spectrum.thumbnail(self.size))
        weights = 1 / (_QUIET + np.square(coefficients).mean(1))
        score = weights @ parity.soft_chips(2 * (coefficients - self._dither)).sum(1)
        return bool(score > _PRESENT * math.sqrt(weights @ weights * CHIPS_PER_BLOCK / 2))

    def readings(self, spectrum: Spectrum) -> Iterator[bytes]:
        """The likeliest bytes, and then a better guess if it is asked for. Nothing here checks them."""
        distortions = np.stack([self._coefficients(each) for each in spectrum.distortions(self.size)])
        steps = _equalised(self._steps(spectrum), distortions)
        soft_chips = parity.soft_chips(steps)
        yield (guess := self.coded.decode(soft_chips * _weights(steps)))
        # Even a wrong guess is mostly right, and so shows far better which blocks are to be trusted.
        agreement = (soft_chips * self.coded.encode(guess).reshape(steps.shape)).mean(1, keepdims=True)
        agreement = agreement.clip(0, _MOST_AGREEMENT)
        yield self.coded.decode(soft_chips * agreement / (1 - agreement**2))

    @property
    def _step(self) -> float:
        """A coefficient is up to a step from its target, which has a mean square of a third."""
        return self.strength * math.sqrt(3 * BLOCK**2 / CHIPS_PER_BLOCK) / _COMPENSATION

    @property
    def _context(self) -> bytes:
        return b"".join(length.to_bytes(2) for length in self.grid)

    @cached_property
    def _dither(self) -> Floats:
        """Keyed offsets of the lattice, without which flat areas would lie on it and anyone could find it."""
        draws = self.key.stream(f"{self.purpose}/dither", self.coded.chips, self._context)
        return (np.frombuffer(draws, np.uint8) / 256).astype(np.float32).reshape(-1, CHIPS_PER_BLOCK)

    def _coefficients(self, thumbnail: Floats) -> Floats:
        coefficients: Floats = parity.as_blocks(thumbnail).reshape(-1, BLOCK**2) @ _PATTERNS.T / self._step
        return coefficients

    def _steps(self, spectrum: Spectrum) -> Floats:
        steps: Floats = self._coefficients(spectrum.thumbnail(self.size)) - self._dither
        return steps


def _weights(steps: Floats) -> Floats:
    """For each block, how well it keeps to the lattice. Aliasing and overlays spoil some blocks more than others."""
    fit = parity.soft_chips(2 * steps).mean(1, keepdims=True)
    weights: Floats = np.clip(fit + _FIT_BONUS, _LEAST_WEIGHT, _MOST_WEIGHT)
    return weights


def _equalised(steps: Floats, distortions: Floats) -> Floats:
    """`steps` plus the amounts of `distortions` that bring them nearest to whole numbers, found one at a time."""
    # Where the cover is flat, a coefficient is mostly our own change, which stops short of the lattice like a blur.
    telling = np.flatnonzero(np.abs(distortions[-1]) > _FLAT)
    telling = telling[:: 1 + len(telling) // _MOST_FITTED]
    sample, terms = steps.ravel()[telling], distortions.reshape(len(distortions), -1)[:, telling]
    amounts = np.zeros(len(terms), np.float32)
    for reach in _REACHES:
        trials = reach * _TRIALS
        for index, term in enumerate(terms):
            fits = parity.soft_chips(2 * (sample + amounts @ terms + trials[:, None] * term)).sum(1)
            amounts[index] += trials[fits.argmax()]
    return steps + np.tensordot(amounts, distortions, 1)
