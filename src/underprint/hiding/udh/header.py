"""The header of a keyed UDH container: all that the reader needs besides the key, and a tag that proves the key."""

from __future__ import annotations

import hmac
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from underprint.hiding.contents import Floats, Size
from underprint.hiding.keyed_draws import shuffle
from underprint.hiding.udh.trellis import TrellisCode
from underprint.keys import Key

NONCE_BYTES = 4
MAX_SIDE = 2**14
GAIN_LEVELS = 2**7
MIN_CHIPS = 220

_FIELD_BITS = (14, 14, 1, 7, 2)
_FIELD_BYTES, _TAG_BYTES = 5, 4
_BITS = 8 * (NONCE_BYTES + _FIELD_BYTES + _TAG_BYTES)
_CODE = TrellisCode((0o765, 0o671, 0o513, 0o473))
_CODED = _CODE.coded_length(_BITS)


@dataclass(frozen=True)
class Header:
    """`gain_level` gives the symbols' scale, and `tier` the form of the lattice layer, where there is one."""

    nonce: bytes
    size: Size
    grey: bool
    gain_level: int = 0
    tier: int = 0


def gain_at(level: int) -> float:
    return float(2 ** (level / 16 - 4))


def chips(header: Header, key: Key, model: str, count: int) -> NDArray[np.int8]:
    """The header as `count` chips of 1 or -1."""
    fields = 0
    values = (header.size[0] - 1, header.size[1] - 1, header.grey, header.gain_level, header.tier)
    for value, bits in zip(values, _FIELD_BITS, strict=True):
        fields = fields << bits | value
    body = header.nonce + _masked(fields.to_bytes(_FIELD_BYTES), header.nonce, key)
    message = np.unpackbits(np.frombuffer(body + _tag(body, key, model), np.uint8))
    coded_bits, signs = _layout(key, count)
    sent: NDArray[np.int8] = _CODE.encode(message[None])[0, coded_bits] * signs
    return sent


def first_valid(readings: list[Floats], key: Key, model: str) -> tuple[int, Header] | None:
    """The index and header of the first of `readings`, each the evidence on a run of chips, whose tag holds."""
    evidence = np.empty((len(readings), _CODED), np.float32)
    for row, reading in zip(evidence, readings, strict=True):
        coded_bits, signs = _layout(key, len(reading))
        row[:] = np.bincount(coded_bits, reading * signs, _CODED)
    for index, message in enumerate(np.packbits(_CODE.decode(evidence, _BITS), axis=1)):
        body, tag = message[:-_TAG_BYTES].tobytes(), message[-_TAG_BYTES:].tobytes()
        if hmac.compare_digest(tag, _tag(body, key, model)):
            return index, _parsed(body, key)
    return None


def _parsed(body: bytes, key: Key) -> Header:
    nonce, values = body[:NONCE_BYTES], []
    fields = int.from_bytes(_masked(body[NONCE_BYTES:], nonce, key))
    for bits in reversed(_FIELD_BITS):
        fields, value = divmod(fields, 2**bits)
        values.append(value)
    tier, gain_level, grey, width, height = values
    return Header(nonce, (height + 1, width + 1), bool(grey), gain_level, tier)


def _masked(fields: bytes, nonce: bytes, key: Key) -> bytes:
    return bytes(a ^ b for a, b in zip(fields, key.stream("udh/1/mask", len(fields), nonce), strict=True))


def _tag(body: bytes, key: Key, model: str) -> bytes:
    return key.stream("udh/1/tag", _TAG_BYTES, body + model.encode())


def _layout(key: Key, count: int) -> tuple[NDArray[np.intp], NDArray[np.int8]]:
    """Each chip's coded bit and sign. Bits are dealt one generator at a time, so a short run covers every step."""
    order, signs = shuffle(key, "udh/1/header", count)
    generator, step = np.divmod(order % _CODED, _CODED // len(_CODE.generators))
    return step * len(_CODE.generators) + generator, signs
