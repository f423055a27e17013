"""The header of a keyed UDH container: all that the reader needs besides the key, and a tag that proves the key."""

from __future__ import annotations

import hmac
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from underprint.hiding.contents import Floats
from underprint.hiding.crypto import shuffle
from underprint.keys import Key
from underprint.pictures.operations import Size
from underprint.trellis import TrellisCode

NONCE_BYTES = 4
MAX_SIDE = 2**14
GAIN_LEVELS = 2**7
MIN_CHIPS = 220

_FIELD_BITS = (14, 14, 1, 7, 2)
_FIELD_BYTES, _TAG_BYTES = 5, 4
_BYTES = NONCE_BYTES + _FIELD_BYTES + _TAG_BYTES
CODE = TrellisCode((0o765, 0o671, 0o513, 0o473))
_STEPS = 8 * _BYTES + CODE.memory
_CODED = _STEPS * len(CODE.generators)
_LIST_SIZE = 64  # each one tried lets a wrong key through once in 2 ** 32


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
    sent: NDArray[np.int8] = CODE.encode(message[None]).ravel()[coded_bits].astype(np.int8) * signs
    return sent


def read(reading: Floats, key: Key, model: str) -> Header | None:
    """The likeliest header whose tag holds, given the evidence on a run of chips."""
    for message, _ in islice(CODE.ranked(_gathered(reading, key)), _LIST_SIZE):
        if header := _opened(message.to_bytes(_BYTES), key, model):
            return header
    return None


def first_valid(readings: list[Floats], key: Key, model: str) -> tuple[int, Header] | None:
    """The index and header of the first of `readings` whose likeliest header holds; quicker than to `read` each."""
    messages = CODE.likeliest(np.stack([_gathered(reading, key) for reading in readings]))
    for index, message in enumerate(np.packbits(messages, axis=1)):
        if header := _opened(message.tobytes(), key, model):
            return index, header
    return None


def _gathered(reading: Floats, key: Key) -> Floats:
    coded_bits, signs = _layout(key, len(reading))
    return np.bincount(coded_bits, reading * signs, _CODED).astype(np.float32).reshape(_STEPS, -1)


def _opened(message: bytes, key: Key, model: str) -> Header | None:
    body, tag = message[:-_TAG_BYTES], message[-_TAG_BYTES:]
    return _parsed(body, key) if hmac.compare_digest(tag, _tag(body, key, model)) else None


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
    generator, step = np.divmod(order % _CODED, _STEPS)
    return step * len(CODE.generators) + generator, signs
