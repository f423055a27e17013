"""Underprint and any other watermark, behind one interface."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from underprint.bench.watermark import raw_bits
from underprint.bench.watermark.common import bench_key, checked_rgb
from underprint.errors import OptionError
from underprint.keys import Key
from underprint.pictures import Pixels, quantised
from underprint.watermark.api import detect, mark
from underprint.watermark.luma import psnr_between
from underprint.watermark.options import MarkOptions, SearchOptions

Bits = NDArray[np.uint8]

_TRIALS_PER_KEY = 5
_GAIN_OCTAVES, _GAIN_HALVINGS = 8.0, 12


class Watermark(Protocol):
    """What the benchmark needs of another watermark. A module with these three names will do."""

    @property
    def bits(self) -> int: ...

    def embed(self, picture: Pixels, bits: Bits, /) -> Pixels:
        """A copy of `picture`, H x W x 3 in 8-bit RGB, that carries `bits`, which are each 0 or 1."""

    def extract(self, picture: Pixels, /) -> ArrayLike | None:
        """The bits in `picture`, or None for "no mark"."""


@dataclass(frozen=True)
class Tool:
    """A watermark under test. Each function's last argument is the trial's number.

    Attributes:
        read: gives None for "no mark", and no bits for a mark whose payload is bare or lost.
        raw_bits: how many bits are embedded, counting those of any error correction.
        raw_accuracy: the share of those that a picture gives rightly, if `read` does not tell.
    """

    bits: int
    mark: Callable[[Pixels, Bits, int], Pixels]
    read: Callable[[Pixels, int], Bits | None]
    raw_bits: int
    raw_accuracy: Callable[[Pixels, Bits, int], float] | None = None

    def payload(self, trial: int) -> Bits:
        return np.random.default_rng(trial).integers(2, size=self.bits, dtype=np.uint8)


def underprint_tool(payload_bytes: int, marking: MarkOptions, searching: SearchOptions) -> Tool:
    """With a new key for every five trials, and these options for `mark` and for `detect`."""

    def marked(picture: Pixels, bits: Bits, trial: int) -> Pixels:
        return mark(picture, _key(trial), payload=np.packbits(bits).tobytes() or None, **marking)

    def read(picture: Pixels, trial: int) -> Bits | None:
        result = detect(picture, _key(trial), **searching)
        payload = result.payload if isinstance(result.payload, bytes) else b""
        return np.unpackbits(np.frombuffer(payload, np.uint8)) if result.found else None

    def raw_accuracy(picture: Pixels, bits: Bits, trial: int) -> float:
        return raw_bits.accuracy(picture, _key(trial), np.packbits(bits).tobytes() or None)

    return Tool(8 * payload_bytes, marked, read, raw_bits.COUNT, raw_accuracy)


def _key(trial: int) -> Key:
    return bench_key(trial // _TRIALS_PER_KEY)


def other_tool(watermark: Watermark, psnr: float | None) -> Tool:
    """`watermark`, with its change scaled to `psnr` if that is given."""
    if missing := [name for name in ("bits", "embed", "extract") if not hasattr(watermark, name)]:
        raise OptionError(f"a watermark has bits, embed and extract, and this one has no {missing[0]}")
    if not isinstance(watermark.bits, int) or watermark.bits < 1:
        raise OptionError(f"a watermark's bits is how many it carries, not {watermark.bits!r}")

    def marked(picture: Pixels, bits: Bits, _: int) -> Pixels:
        copy = checked_rgb(watermark.embed(picture.copy(), bits.copy()), "embed")
        if copy.shape != picture.shape:
            raise OptionError(f"embed must keep the picture's shape, {picture.shape}, and gave {copy.shape}")
        return copy if psnr is None else _at_psnr(picture, copy, psnr)

    def read(picture: Pixels, _: int) -> Bits | None:
        if (answer := watermark.extract(picture.copy())) is None:
            return None
        bits = np.ravel(answer)
        if len(bits) != watermark.bits or not np.isin(bits, (0, 1)).all():
            raise OptionError(f"extract must give {watermark.bits} bits that are each 0 or 1, or None")
        return bits.astype(np.uint8)

    return Tool(watermark.bits, marked, read, watermark.bits)


def _at_psnr(picture: Pixels, marked: Pixels, psnr: float) -> Pixels:
    """The strongest multiple of the change that keeps `psnr` once it is rounded and clipped."""
    change, best = np.subtract(marked, picture, dtype=np.float32), picture
    # Without the dither, a change of one level everywhere could only be kept whole or lost.
    ground = picture + np.random.default_rng(0).uniform(-0.499, 0.499, picture.shape).astype(np.float32)
    low, high = -_GAIN_OCTAVES, _GAIN_OCTAVES
    for _ in range(_GAIN_HALVINGS):
        octaves = (low + high) / 2
        scaled = quantised(ground + change * 2**octaves, np.uint8)
        if psnr_between(picture, scaled) >= psnr:
            low, best = octaves, scaled
        else:
            high = octaves
    return best
