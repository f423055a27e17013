"""Signing receipts. Their format, and verifying them, are in `underprint.receipts`."""

from __future__ import annotations

import jwt
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from underprint.keys import Key
from underprint.receipts import ALGORITHM, NamedKey, Verdict

__all__ = ["NamedKey", "Signer"]

_TYPE = "underprint-receipt+jwt"


class Signer:
    """A host's signature, which is drawn from its key."""

    def __init__(self, host_key: Key) -> None:
        self._private = Ed25519PrivateKey.from_private_bytes(host_key.stream("service/receipts", 32))
        self.public = self._private.public_key().public_bytes_raw().hex()

    def sign(self, verdict: Verdict) -> str:
        return jwt.encode(verdict.claims(), self._private, ALGORITHM, headers={"typ": _TYPE})
