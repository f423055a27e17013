"""A keyed model's H and R: its four graphs, with the key's mix between each pair and a header alongside."""

from __future__ import annotations

import math
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from underprint.errors import CapacityError
from underprint.hiding.contents import Floats, Share
from underprint.hiding.crypto import shuffle, signs
from underprint.hiding.udh import header as headers
from underprint.hiding.udh.header import Header
from underprint.hiding.udh.model_file import KeyedSpec, Model, pilot_carriers
from underprint.hiding.udh.tiles import tiled
from underprint.keys import Key
from underprint.pictures import MAX_PIXELS, Pixels, quantised
from underprint.pictures.operations import Size, opaque_rgb, resized, size_of
from underprint.pictures.raster import check_size

SECRET_BLOCK = 4
MAX_RECIPIENTS = 4

_HEADER_WINDOW = 96  # blocks; reading no more than these keeps a wrong key quick on a large picture
_TILE = 192
# Blocks that a graph looks across besides its 3x3 layers. The secret's emphasis has no hard end, but is spent by then.
_REACH = {"encode": 20, "write": 1, "read": 3, "decode": 20}


@dataclass(frozen=True)
class EncodedSecret:
    """One recipient's encoded secret: `symbols` is carriers x blocks of the secret, as sent at `size`."""

    key: Key
    share: Share
    header: Header
    symbols: Floats
    size: Size


@dataclass(frozen=True)
class FoundHeader:
    """A header that was found. `readings` are those of the whole container, if it was small enough to be read whole."""

    key: Key
    share: Share
    header: Header
    readings: list[Floats] | None = None


@dataclass(frozen=True)
class BlockCodec:
    """A keyed model, laid over covers of one `size`. Pixels past the last whole block are left alone."""

    model: Model[KeyedSpec]
    size: Size

    @property
    def grid(self) -> Size:
        return self.size[0] // self.model.spec.block, self.size[1] // self.model.spec.block

    @property
    def pilot_carriers(self) -> int:
        return pilot_carriers(self.model.spec.medium, self.model.spec.header_carriers)

    def blocks(self, share: Share) -> NDArray[np.intp]:
        return np.arange(math.prod(self.grid))[share.places]

    def holds(self, share: Share) -> bool:
        """Whether `share` has room for a header."""
        carriers = self.model.spec.header_carriers - self.pilot_carriers
        return int(self._in_window(share).sum()) * carriers >= headers.MIN_CHIPS

    def encode(self, secret: Pixels, key: Key, share: Share) -> EncodedSecret:
        size = size_of(secret)
        if max(size) > headers.MAX_SIDE:
            raise CapacityError(f"the UDH methods take secrets of up to {headers.MAX_SIDE} pixels a side; use sealed")
        if not self.holds(share):
            raise CapacityError(f"a {self.size[1]}x{self.size[0]} cover is too small for this; use sealed")
        grid, sent_size = self._secret_grid(size, share)
        pixels = resized(opaque_rgb(secret), sent_size)
        margins = [(0, cells * SECRET_BLOCK - length) for cells, length in zip(grid, sent_size, strict=True)]
        (symbols,) = self._run("encode", grid, np.pad(pixels, [*margins, (0, 0)], "edge").transpose(2, 0, 1))
        header = Header(secrets.token_bytes(headers.NONCE_BYTES), size, grey=secret.shape[2] < 3)
        return EncodedSecret(key, share, header, symbols.reshape(len(symbols), -1), sent_size)

    def residual(self, messages: list[EncodedSecret], strength: float) -> tuple[Floats, list[Header]]:
        """H x W x 3, with a root mean square of just under `strength`; and the headers in it."""
        spec, sent_headers = self.model.spec, []
        planes = np.zeros((spec.carriers + spec.header_carriers, math.prod(self.grid)), np.float32)
        energy = 3 * spec.block**2 * strength**2
        for message in messages:
            key, share = message.key, message.share
            payload, marks = np.split(planes[:, share.places], [spec.carriers])
            mix = self._mix(key, share, message.header.nonce, message.symbols.shape[1])
            for plane, symbols, (sent, flips) in zip(payload, message.symbols, mix, strict=True):
                plane[:] = symbols[sent] * flips
            power = float(sum(np.square(plane).mean() for plane in payload))
            gain = math.sqrt(energy * (1 - spec.header_share) / max(power, 1e-9))
            level = max((n for n in range(headers.GAIN_LEVELS) if headers.gain_at(n) <= gain), default=0)
            payload *= min(gain, headers.gain_at(level))
            sent_headers.append(replace(message.header, gain_level=level))
            marks[: self.pilot_carriers] = self._pilot_chips(key)[:, share.places]
            marks[self.pilot_carriers :] = self.header_chips(
                sent_headers[-1], key, share, len(marks) - self.pilot_carriers
            )
            marks *= math.sqrt(energy * spec.header_share / spec.header_carriers)
        return self._written(planes), sent_headers

    def header_chips(self, header: Header, key: Key, share: Share, planes: int) -> NDArray[np.int8]:
        """`planes` x the share's blocks. Outside the window the chips are filler, so that it has no visible edge."""
        inside = self._in_window(share)
        chips = signs(key, "udh/1/filler", planes * len(inside), header.nonce).reshape(planes, -1)
        chips[:, inside] = headers.chips(header, key, self.model.spec.name, chips[:, inside].size).reshape(planes, -1)
        return chips

    def pilot(self, key: Key) -> Floats:
        """The part of a screen's residual that the key alone decides, at unit amplitude."""
        spec = self.model.spec
        planes = np.zeros((spec.carriers + spec.header_carriers, math.prod(self.grid)), np.float32)
        planes[spec.carriers :][: self.pilot_carriers] = self._pilot_chips(key)
        return self._written(planes)

    def window_blocks(self) -> NDArray[np.intp]:
        return np.flatnonzero(self._in_window(Share()))

    def find(self, container: Pixels, key: Key) -> FoundHeader | None:
        if not self.holds(Share()):
            return None
        rows, columns = self._window()
        symbols, precision = self._read(container, rows, columns)
        found = self.header_in((symbols * precision)[self.model.spec.carriers + self.pilot_carriers :], key)
        whole = (len(rows), len(columns)) == self.grid
        return replace(found, readings=[symbols, precision]) if found and whole else found

    def header_in(self, evidence: Floats, key: Key) -> FoundHeader | None:
        """The header for `key`, in whichever share it is. `evidence` is planes x the window's blocks."""
        if header := headers.read(evidence.ravel(), key, self.model.spec.name):
            return FoundHeader(key, Share(), header)
        blocks, shared = self.window_blocks(), Share.up_to(MAX_RECIPIENTS)[1:]
        readings = [evidence[:, blocks % share.count == share.index].ravel() for share in shared]
        found = headers.first_valid(readings, key, self.model.spec.name)
        return found and FoundHeader(key, shared[found[0]], found[1])

    def decode(self, container: Pixels, found: FoundHeader, max_pixels: int = MAX_PIXELS) -> Pixels:
        check_size(*found.header.size, max_pixels)
        share, header = found.share, found.header
        grid, sent_size = self._secret_grid(header.size, share)
        carriers, gain = self.model.spec.carriers, headers.gain_at(header.gain_level)
        symbols, precision = found.readings or self._read(container, *map(range, self.grid))
        evidence, weight = np.empty((2, carriers, math.prod(grid)), np.float32)
        for carrier, (sent, flips) in enumerate(self._mix(found.key, share, header.nonce, math.prod(grid))):
            trust = precision[carrier, share.places]
            evidence[carrier] = gain * np.bincount(sent, symbols[carrier, share.places] * trust * flips)
            weight[carrier] = gain**2 * np.bincount(sent, trust)
        (secret,) = self._run("decode", grid, evidence.reshape(-1, *grid), weight.reshape(-1, *grid))
        secret = secret[:, : sent_size[0], : sent_size[1]].transpose(1, 2, 0)
        return resized(quantised(secret.mean(2, keepdims=True) if header.grey else secret, np.uint8), header.size)

    def _secret_grid(self, size: Size, share: Share) -> tuple[Size, Size]:
        """The secret's blocks and its size as sent: its own if there is a cover block for each, or else less."""
        room = len(self.blocks(share))
        rows, columns = (-(-length // SECRET_BLOCK) for length in size)
        if rows * columns <= room:
            return (rows, columns), size
        rows = min(room, max(1, math.isqrt(room * size[0] // size[1])))
        columns = min(columns, room // rows)
        return (rows, columns), (rows * SECRET_BLOCK, columns * SECRET_BLOCK)

    def _mix(
        self, key: Key, share: Share, nonce: bytes, blocks: int
    ) -> Iterator[tuple[NDArray[np.intp], NDArray[np.int8]]]:
        """For each carrier, which of the secret's `blocks` each cover block sends, and a sign. Spares send copies."""
        room = len(self.blocks(share))
        for carrier in range(self.model.spec.carriers):
            order, flips = shuffle(key, "udh/1/mix", room, nonce + carrier.to_bytes(2))
            yield order % blocks, flips

    def _pilot_chips(self, key: Key) -> NDArray[np.int8]:
        blocks = math.prod(self.grid)
        return signs(key, "udh/1/pilot", self.pilot_carriers * blocks).reshape(self.pilot_carriers, blocks)

    def _window(self) -> tuple[range, range]:
        """The central rows and columns of blocks that hold the header; a narrow cover gives more of its length."""
        longest = _HEADER_WINDOW**2 // max(1, min(*self.grid, _HEADER_WINDOW))
        sides = [min(length, longest) for length in self.grid]
        rows, columns = (range((n - side) // 2, (n + side) // 2) for n, side in zip(self.grid, sides, strict=True))
        return rows, columns

    def _in_window(self, share: Share) -> NDArray[np.bool_]:
        inside = np.zeros(self.grid, bool)
        inside[np.ix_(*self._window())] = True
        return inside.ravel()[share.places]

    def _written(self, planes: Floats) -> Floats:
        (written,) = self._run("write", self.grid, planes.reshape(-1, *self.grid))
        residual = np.zeros((*self.size, 3), np.float32)
        residual[: written.shape[1], : written.shape[2]] = written.transpose(1, 2, 0)
        return residual

    def _read(self, container: Pixels, rows: range, columns: range) -> list[Floats]:
        """Symbols and their precisions, each carriers x blocks."""
        block = self.model.spec.block
        part = container[rows.start * block : rows.stop * block, columns.start * block : columns.stop * block]
        outputs = self._run("read", (len(rows), len(columns)), part.transpose(2, 0, 1))
        return [output.reshape(len(output), -1) for output in outputs]

    def _run(self, graph: str, grid: Size, *inputs: Pixels) -> list[Floats]:
        halo = _REACH[graph] + 2 * self.model.spec.depth
        tile = _TILE * SECRET_BLOCK // self.model.spec.block if graph in ("read", "write") else _TILE
        return tiled(partial(self.model.run, graph), inputs, grid, halo, tile)
