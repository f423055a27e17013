"""A C2PA signer's certificates and private key, as files hold them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes

from underprint import text
from underprint.atomic import StrPath
from underprint.errors import KeyFileError, OptionError

_MAX_FILE_BYTES = 1 << 20
_CURVES = {"secp256r1": "es256", "secp384r1": "es384", "secp521r1": "es512"}
_PEM = serialization.Encoding.PEM


@dataclass(frozen=True)
class Certificate:
    """What a `c2pa.Signer` is made from. Unlike one, it can be sent to a worker.

    Attributes:
        name: whom the certificate was issued to.
        time_stamp_url: the time-stamp authority to ask at each signature, if any.
    """

    name: str
    algorithm: str
    chain: bytes = field(repr=False)
    private_key: bytes = field(repr=False)
    time_stamp_url: str | None = field(default=None, repr=False)

    def signer(self) -> Any:
        import c2pa

        info = c2pa.C2paSignerInfo(self.algorithm, self.chain, self.private_key, self.time_stamp_url)
        return c2pa.Signer.from_info(info)


def read_certificate(
    chain_file: StrPath, key_file: StrPath, ask_passphrase: Callable[[], str], time_stamp_url: str | None = None
) -> Certificate:
    """Read two PEM files, which may be the same one. `ask_passphrase` is called only if the key is locked."""
    if time_stamp_url is not None and urlsplit(time_stamp_url).scheme not in ("http", "https"):
        raise OptionError("a time-stamp authority's address starts with http:// or https://")
    chain, key = _chain(_content(chain_file, "certificate")), _key(_content(key_file, "signing key"), ask_passphrase)
    algorithm = _algorithm(key)
    own = next((each for each in chain if each.public_key() == key.public_key()), None)
    if own is None:
        raise KeyFileError("the signing key does not belong to the certificate")
    if not own.not_valid_before_utc <= datetime.now(UTC) <= own.not_valid_after_utc:
        span = f"{own.not_valid_before_utc:%Y-%m-%d %H:%M} to {own.not_valid_after_utc:%Y-%m-%d %H:%M} UTC"
        raise KeyFileError(f"the certificate is valid only from {span}")
    if own.issuer == own.subject:
        raise KeyFileError("the certificate is self-signed, which C2PA does not allow; have an authority issue one")
    # Written afresh, so that nothing else in the chain's file, such as the key, can reach a manifest.
    pem = b"".join(each.public_bytes(_PEM) for each in dict.fromkeys([own, *chain]))
    secret = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return Certificate(own.subject.rfc4514_string(), algorithm, pem, secret, time_stamp_url)


def _content(path: StrPath, what: str) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return text.decode(file.read(_MAX_FILE_BYTES), errors="replace").encode()
    except OSError as error:  # the path is not shown, since the key itself may have been given in its place
        raise KeyFileError(f"cannot read the file of the {what}: {error.strerror}") from None


def _chain(data: bytes) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(data)
    except ValueError:
        raise KeyFileError("the file of the certificate holds no certificate in PEM form") from None


def _key(data: bytes, ask_passphrase: Callable[[], str]) -> PrivateKeyTypes:
    try:
        with contextlib.suppress(TypeError):  # which says that it is locked
            return serialization.load_pem_private_key(data, None)
    except (ValueError, UnsupportedAlgorithm):
        raise KeyFileError("the file of the signing key holds no private key in PEM form") from None
    try:
        return serialization.load_pem_private_key(data, ask_passphrase().encode())
    except (TypeError, ValueError):
        raise KeyFileError("the passphrase does not unlock the signing key") from None


def _algorithm(key: PrivateKeyTypes) -> str:
    if isinstance(key, ec.EllipticCurvePrivateKey) and key.curve.name in _CURVES:
        return _CURVES[key.curve.name]
    if isinstance(key, rsa.RSAPrivateKey):
        return "ps256"
    if isinstance(key, ed25519.Ed25519PrivateKey):
        return "ed25519"
    raise KeyFileError("C2PA signs only with a P-256, P-384, P-521, RSA or Ed25519 key")
