"""The bits that a payload travels as: enciphered, so that alike payloads get unlike codewords, and checked."""

from __future__ import annotations

from underprint.keys import Key
from underprint.watermark.instant.format.tiers import WORKING_SIDES
from underprint.watermark.payload import Kind, Packed

CHECK_BITS = 40
_TIER_BITS = 3
_HEADER_BITS = 2 + _TIER_BITS  # the payload's kind and the picture's tier


def free_bits(length: int) -> int:
    """How many bits of a message with `length` payload bytes can be chosen."""
    return 8 * length + _HEADER_BITS


def message_bits(length: int) -> int:
    """How long the message for `length` payload bytes is."""
    return free_bits(length) + CHECK_BITS


def seal(key: Key, payload: Packed, tier: int) -> int:
    """Two Feistel rounds on the plain bits and a block of zeros, which becomes the check."""
    length = len(payload.data)
    plain = int.from_bytes(payload.data) << _HEADER_BITS | payload.kind << _TIER_BITS | tier
    check = _check(key, plain, length)
    return (plain ^ _pad(key, check, length)) << CHECK_BITS | check


def unseal(key: Key, message: int, length: int) -> tuple[Packed, int] | None:
    """The payload and tier in `message`, if its check holds."""
    body, check = divmod(message, 1 << CHECK_BITS)
    plain = body ^ _pad(key, check, length)
    kind, tier = divmod(plain % (1 << _HEADER_BITS), 1 << _TIER_BITS)
    if _check(key, plain, length) != check or tier >= len(WORKING_SIDES):
        return None
    return Packed(Kind(kind), (plain >> _HEADER_BITS).to_bytes(length)), tier


def _check(key: Key, plain: int, length: int) -> int:
    return int.from_bytes(key.stream("mark/check", CHECK_BITS // 8, plain.to_bytes(length + 1)))


def _pad(key: Key, check: int, length: int) -> int:
    stream = key.stream("mark/pad", length + 1, bytes([length]) + check.to_bytes(CHECK_BITS // 8))
    return int.from_bytes(stream) % (1 << free_bits(length))
