"""Payloads as users give them, and as the bytes and kind that a mark carries."""

from __future__ import annotations

import numbers
import re
from dataclasses import dataclass
from enum import IntEnum
from typing import Any
from uuid import UUID

from underprint.errors import PayloadError

Payload = str | int | UUID | bytes
Payloads = Payload | list[Any] | tuple[Payload | None, ...] | None

MAX_PAYLOAD_BYTES = 64

_INTEGER = re.compile(r"0|[1-9][0-9]{0,154}")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Kind(IntEnum):
    BYTES = 0
    TEXT = 1
    INTEGER = 2
    UUID = 3


@dataclass(frozen=True)
class Packed:
    """A payload's bytes, and how to give them back."""

    kind: Kind
    data: bytes

    @property
    def value(self) -> Payload:
        """The payload, as the type it went in as."""
        match self.kind:
            case Kind.TEXT:
                return self.data.decode(errors="replace")
            case Kind.INTEGER:
                return int.from_bytes(self.data)
            case Kind.UUID:
                return UUID(int=int.from_bytes(self.data[:16]))
        return self.data


def pack(payload: Payload) -> Packed:
    """Check a payload and turn it into 1 to 64 bytes.

    >>> pack(258).data
    b'\\x01\\x02'
    """
    packed = _packed(payload)
    if not packed.data:
        raise PayloadError("the payload is empty; leave it out to make a bare mark")
    if len(packed.data) > MAX_PAYLOAD_BYTES:
        raise PayloadError(
            f"the payload takes {len(packed.data)} bytes, and a mark holds at most {MAX_PAYLOAD_BYTES}",
            hint="to say more, name a recipient instead: a ledger keeps the words, and the mark carries their id",
        )
    return packed


def _packed(payload: object) -> Packed:
    if isinstance(payload, bytes | bytearray | memoryview):
        return Packed(Kind.BYTES, bytes(payload))
    if isinstance(payload, str):
        try:
            return Packed(Kind.TEXT, payload.encode())
        except UnicodeEncodeError:
            raise PayloadError("the payload is not valid Unicode text") from None
    if isinstance(payload, UUID):
        return Packed(Kind.UUID, payload.bytes)
    if isinstance(payload, numbers.Integral) and not isinstance(payload, bool):
        number = int(payload)
        if number < 0:
            raise PayloadError("an integer payload cannot be negative; give it as text")
        return Packed(Kind.INTEGER, number.to_bytes(max(1, (number.bit_length() + 7) // 8)))
    raise PayloadError(f"a payload is text, an integer, a UUID or bytes, not {type(payload).__name__}")


def parse_payload(text: str) -> Payload:
    """The most compact payload that prints exactly as `text`.

    >>> parse_payload("42"), parse_payload("007")
    (42, '007')
    """
    if _INTEGER.fullmatch(text):
        return int(text)
    return UUID(text) if _UUID.fullmatch(text) else text


def as_text(payload: Payload) -> str:
    """A payload for printing; bytes are in hexadecimal."""
    return payload.hex() if isinstance(payload, bytes) else str(payload)


def packed(payload: Payload | None) -> Packed | None:
    """`pack`, or None for a bare mark."""
    return None if payload is None else pack(payload)


def one_for_each(payload: Payloads, count: int) -> list[Packed | None]:
    """A payload for each of `count` pictures, from one for them all or from a list."""
    payloads = list(payload) if isinstance(payload, list | tuple) else [payload] * count
    if len(payloads) != count:
        raise PayloadError(f"there are {len(payloads)} payloads for {count} pictures")
    return [packed(each) for each in payloads]
