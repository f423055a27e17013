"""Signed verdicts. A receipt is a JSON Web Token, signed with Ed25519; docs/service.md specifies its claims."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import ClassVar

import jwt
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from underprint.errors import OptionError, UnderprintError

ALGORITHM = "EdDSA"


class ReceiptError(UnderprintError):
    """A receipt is damaged, forged, or about another picture."""


@dataclass(frozen=True)
class NamedKey:
    """A key as the public may know it. A mark is evidence only if its key was registered before the dispute."""

    fingerprint: str
    owner: str
    registered_at: str


@dataclass(frozen=True)
class AttestedCopy:
    """A recorded copy that the picture was traced to. `recipient` is None if nobody was named, or they were erased."""

    id: str
    recipient: str | None
    marked_at: str
    key_fingerprint: str
    original_sha256: str


@dataclass(frozen=True)
class Verdict:
    """What a receipt of version 1 says. It holds no score, payload or recipient, so it can be passed on.

    Attributes:
        keys: those whose marks were found; if none was, all that were tried.
        alpha: a bound on the chance of `found` for a picture that none of the keys tried has marked.
    """

    picture_sha256: str
    found: bool
    keys: list[NamedKey]
    alpha: float
    checked_at: str

    version: ClassVar[int] = 1

    def claims(self) -> dict[str, object]:
        return {"version": self.version, **dataclasses.asdict(self)}


@dataclass(frozen=True)
class AttestingVerdict(Verdict):
    """What a receipt of version 2 says. Only an owner gets one, and only by asking."""

    copies: list[AttestedCopy]

    version: ClassVar[int] = 2


def verify(receipt: str, signer: str, picture_sha256: str | None = None) -> Verdict:
    """What `receipt` says, if the host with the public key `signer` signed it, and about that picture if given."""
    try:
        public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(signer))
    except ValueError:
        raise OptionError("a signer is 64 hexadecimal digits, as the host gives them at /v1/host") from None
    try:
        claims = jwt.decode(receipt.strip(), public, [ALGORITHM])
    except jwt.InvalidSignatureError:
        raise ReceiptError("the receipt was changed, or another host signed it") from None
    except (jwt.InvalidTokenError, UnicodeError):
        raise ReceiptError("this is not a receipt, or it is damaged") from None
    version = claims.pop("version", None)
    if version not in (Verdict.version, AttestingVerdict.version):
        raise ReceiptError("the receipt is in a format that needs a newer Underprint")
    claims["keys"] = [NamedKey(**key) for key in claims["keys"]]
    if version == Verdict.version:
        verdict = Verdict(**claims)
    else:
        claims["copies"] = [AttestedCopy(**copy) for copy in claims["copies"]]
        verdict = AttestingVerdict(**claims)
    if picture_sha256 not in (None, verdict.picture_sha256):
        raise ReceiptError("the receipt is genuine, but about another file")
    return verdict
