"""Shuffles, signs and a cipher, all drawn from a key's streams."""

from __future__ import annotations

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from numpy.typing import NDArray

from underprint.keys import Key

TAG_BYTES = 16
_INDEX_BITS = 26


def shuffle(key: Key, purpose: str, length: int, context: bytes = b"") -> tuple[NDArray[np.intp], NDArray[np.int8]]:
    """A permutation of up to 2 ** 26 places, and a sign for each."""
    words = np.frombuffer(key.stream(purpose, 8 * length, context), "<u8")
    # With the index in the low bits, a plain sort does the work of a far slower stable argsort.
    ranked = np.sort(words >> _INDEX_BITS << _INDEX_BITS | np.arange(length, dtype=np.uint64))
    return (ranked & (2**_INDEX_BITS - 1)).astype(np.intp), 1 - 2 * (words & 1).astype(np.int8)


def signs(key: Key, purpose: str, length: int, context: bytes = b"") -> NDArray[np.int8]:
    bits = np.unpackbits(np.frombuffer(key.stream(purpose, -(-length // 8), context), np.uint8), count=length)
    return 1 - 2 * bits.astype(np.int8)


class Cipher:
    """AES-256-SIV (RFC 5297), which stays safe even if a nonce comes up twice."""

    def __init__(self, key: Key, purpose: str, nonce: bytes = b"") -> None:
        self._siv = AESSIV(key.stream(purpose, 64, nonce))

    def encrypt(self, plain: bytes) -> bytes:
        return self._siv.encrypt(plain, None)

    def decrypt(self, sealed: bytes) -> bytes | None:
        """The plain text, or None if this key did not make `sealed`, bit for bit."""
        try:
            return self._siv.decrypt(sealed, None)
        except InvalidTag:
            return None
