"""Keys, and the independent random streams that each one yields."""

from __future__ import annotations

import hashlib
import secrets

from underprint.errors import KeyFileError

SECRET_BYTES = 32


class Key:
    """A secret from which everything keyed is drawn. Immutable, so threads may share it."""

    def __init__(self, secret: bytes) -> None:
        if len(secret) != SECRET_BYTES:
            raise KeyFileError(f"a key's secret is {SECRET_BYTES} bytes, not {len(secret)}")
        self._secret = bytes(secret)

    @classmethod
    def generate(cls) -> Key:
        """Draw a new key from the operating system's generator."""
        return cls(secrets.token_bytes(SECRET_BYTES))

    def stream(self, purpose: str, length: int, context: bytes = b"") -> bytes:
        """The first `length` bytes of this key's stream for `purpose` and `context`; streams are independent."""
        return hashlib.shake_256(b"underprint/1\0" + self._secret + purpose.encode() + b"\0" + context).digest(length)
