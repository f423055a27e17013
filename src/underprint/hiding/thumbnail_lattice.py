"""Chips in the parity of a thumbnail's block DCT. The thumbnail is the same at any size of the picture."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from underprint.hiding import parity
from underprint.hiding.coding import Interleaver
from underprint.hiding.contents import Floats
from underprint.hiding.ldpc import Likelihoods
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
# 61 coefficients measure a block only roughly, so none is written off at first, and none is trusted without bound.
_LEAST_FIT, _AGREEMENTS = 0.02, (0.05, 0.85)

_FLAT = 1.5  # steps
_DOUBT = 20  # standard deviations of fit that an amount of 1 must earn, lest chance pick it
_MOST_FITTED = 8000  # coefficients, which are plenty for four amounts
_REACHES = (0.24, 0.08, 0.02)  # the first covers the shift of a nearest-neighbour resize, in the thumbnail's pixels
_TRIALS = np.array(sorted(np.linspace(-1, 1, 25), key=abs), np.float32)  # with nothing to go by, the first one wins


@dataclass(frozen=True)
class ThumbnailLattice:
    """A keyed lattice on `grid` blocks. `strength` is the root mean square of the change, in grey levels."""

    key: Key
    purpose: str
    grid: Size
    strength: float

    @property
    def size(self) -> Size:
        return self.grid[0] * BLOCK, self.grid[1] * BLOCK

    @property
    def chips(self) -> int:
        return math.prod(self.grid) * CHIPS_PER_BLOCK

    def fits(self, size: Size) -> bool:
        """Whether a picture of `size` has every frequency of the thumbnail."""
        return self.size[0] <= size[0] and self.size[1] <= size[1]

    def write(self, pixels: Pixels, channel: Channel, chips: NDArray[np.int8]) -> Pixels:
        """`pixels` with `chips` in them. Further passes make up for what is clipped at black and white."""
        steps = self._steps(Spectrum.of(pixels, channel, self.size))
        chips = self._interleaver.spread(chips).reshape(steps.shape)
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
        weights = _quietness(coefficients)
        score = weights @ parity.soft_chips(2 * (coefficients - self._dither)).sum(1)
        return bool(score > _PRESENT * math.sqrt(weights @ weights * CHIPS_PER_BLOCK / 2))

    def read(self, spectrum: Spectrum) -> Likelihoods:
        """What `spectrum` says of each chip. Aliasing and overlays spoil some blocks, so each has its own weight."""
        distortions = np.stack([self._coefficients(each) for each in spectrum.distortions(self.size)])
        steps = _equalised(self._steps(spectrum), distortions)
        soft_chips = parity.soft_chips(steps)

        def likelihoods(estimates: Floats | None) -> Floats:
            if estimates is None:
                # Under Gaussian noise, the fit to whole numbers is the fourth power of the agreement with the chips.
                agreement = parity.soft_chips(2 * steps).mean(1, keepdims=True).clip(_LEAST_FIT) ** 0.25
            else:
                agreement = (soft_chips * self._interleaver.spread(estimates).reshape(steps.shape)).mean(
                    1, keepdims=True
                )
            agreement = agreement.clip(*_AGREEMENTS)
            concentration = agreement * (2 - agreement**2) / (1 - agreement**2)  # of a von Mises distribution
            return self._interleaver.gather(2 * concentration * soft_chips)

        return likelihoods

    @cached_property
    def _interleaver(self) -> Interleaver:
        return Interleaver(self.chips, self.key, f"{self.purpose}/places", self._context)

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
        draws = self.key.stream(f"{self.purpose}/dither", self.chips, self._context)
        return (np.frombuffer(draws, np.uint8) / 256).astype(np.float32).reshape(-1, CHIPS_PER_BLOCK)

    def _coefficients(self, thumbnail: Floats) -> Floats:
        coefficients: Floats = parity.as_blocks(thumbnail).reshape(-1, BLOCK**2) @ _PATTERNS.T / self._step
        return coefficients

    def _steps(self, spectrum: Spectrum) -> Floats:
        steps: Floats = self._coefficients(spectrum.thumbnail(self.size)) - self._dither
        return steps


def _quietness(coefficients: Floats) -> Floats:
    """For each block, a weight that is low where the cover is so busy that blur, a shift or aliasing may ruin it."""
    weights: Floats = 1 / (_QUIET + np.square(coefficients).mean(1))
    return weights


def _equalised(steps: Floats, distortions: Floats) -> Floats:
    """`steps` plus the amounts of `distortions` that bring them nearest to whole numbers, found one at a time."""
    # Where the cover is flat, a coefficient is mostly our own change, which stops short of the lattice like a blur.
    telling = np.flatnonzero(np.abs(distortions[-1]) > _FLAT)
    telling = telling[:: 1 + len(telling) // _MOST_FITTED]
    sample, terms = steps.ravel()[telling], distortions.reshape(len(distortions), -1)[:, telling]
    weights = _quietness(distortions[-1])[telling // CHIPS_PER_BLOCK]
    amounts, penalty = np.zeros(len(terms), np.float32), _DOUBT * math.sqrt(weights @ weights / 2)
    for reach in _REACHES:
        for index, term in enumerate(terms):
            trials = reach * _TRIALS
            fits = parity.soft_chips(2 * (sample + amounts @ terms + trials[:, None] * term)) @ weights
            amounts[index] += trials[np.argmax(fits - penalty * np.abs(amounts[index] + trials))]
    return steps + np.tensordot(amounts, distortions, 1)
