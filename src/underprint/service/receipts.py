"""Signed verdicts. A receipt is a JSON Web Token, signed with Ed25519; docs/service.md specifies its claims."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

import jwt
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from underprint.errors import OptionError, UnderprintError
from underprint.keys import Key

VERSION = 1

_ALGORITHM = "EdDSA"
_TYPE = "underprint-receipt+jwt"


class ReceiptError(UnderprintError):
    """A receipt is damaged, forged, or about another picture."""


@dataclass(frozen=True)
class NamedKey:
    """A key as the public may know it. A mark is evidence only if its key was registered before the dispute."""

    fingerprint: str
    owner: str
    registered_at: str


@dataclass(frozen=True)
class Verdict:
    """What a receipt says. It holds no score, payload or recipient, so it can be passed on.

    Attributes:
        keys: those whose marks were found; if none was, all that were tried.
        alpha: a bound on the chance of `found` for a picture that none of the keys tried has marked.
    """

    picture_sha256: str
    found: bool
    keys: list[NamedKey]
    alpha: float
    checked_at: str


class Signer:
    """A host's signature, which is drawn from its key."""

    def __init__(self, host_key: Key) -> None:
        self._private = Ed25519PrivateKey.from_private_bytes(host_key.stream("service/receipts", 32))
        self.public = self._private.public_key().public_bytes_raw().hex()

    def sign(self, verdict: Verdict) -> str:
        claims = {"version": VERSION, **dataclasses.asdict(verdict)}
        return jwt.encode(claims, self._private, _ALGORITHM, headers={"typ": _TYPE})


def verify(receipt: str, signer: str, picture_sha256: str | None = None) -> Verdict:
    """What `receipt` says, if the host with the public key `signer` signed it, and about that picture if given."""
    try:
        public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(signer))
    except ValueError:
        raise OptionError("a signer is 64 hexadecimal digits, as the host gives them at /v1/host") from None
    try:
        claims = jwt.decode(receipt.strip(), public, [_ALGORITHM])
    except jwt.InvalidSignatureError:
        raise ReceiptError("the receipt was changed, or another host signed it") from None
    except (jwt.InvalidTokenError, UnicodeError):
        raise ReceiptError("this is not a receipt, or it is damaged") from None
    if claims.pop("version", None) != VERSION:
        raise ReceiptError("the receipt is in a format that needs a newer Underprint")
    verdict = Verdict(**{**claims, "keys": [NamedKey(**key) for key in claims["keys"]]})
    if picture_sha256 not in (None, verdict.picture_sha256):
        raise ReceiptError("the receipt is genuine, but about another file")
    return verdict
