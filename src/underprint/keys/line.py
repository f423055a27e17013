"""A key as one line of text: `underprint1-KIND[-locked]-BODY-CHECKSUM`. docs/keys.md is the specification."""

from __future__ import annotations

import base64
import hashlib
import re
import secrets
import unicodedata

from underprint.errors import KeyFileError, OptionError

_VERSION = "1"
_CHECKSUM_BYTES = 5
_SALT_BYTES = 16
_SCRYPT_COST = {"n": 2**17, "r": 8, "p": 1, "maxmem": 2**28}
# Every lock has its own salt and so its own cipher key, which makes a fixed nonce safe.
_NONCE = bytes(12)

_LINE = re.compile(r"(?P<header>underprint(?P<version>\d+)-(?P<kind>[a-z]+)(?P<locked>-locked)?)-(?P<body>[a-z2-7]+)")
_PART_OF_A_LINE = re.compile(r"underprint\d+-[a-z-]+-[a-z2-7]{20}|\b[a-z2-7]{52}-[a-z2-7]{8}\b", re.IGNORECASE)
_PEM_PRIVATE_KEY = re.compile(r"PRIVATE\s*KEY-----")


class PassphraseNeededError(KeyFileError):
    """The key is locked, and no passphrase was given."""


def format_line(kind: str, secret: bytes, passphrase: str | None = None) -> str:
    """The line for `secret`, locked if there is a `passphrase`."""
    header, body = f"underprint{_VERSION}-{kind}", secret
    if passphrase is not None:
        header += "-locked"
        body = _lock(secret, passphrase, header)
    content = f"{header}-{_base32(body)}"
    return f"{content}-{_checksum(content)}"


def parse_line(text: str, passphrase: str | None = None) -> tuple[str, bytes]:
    """The kind and secret in a line. Case, spaces and line breaks do not count, since mail and editors change them."""
    line = re.sub(r"[\s\ufeff\u200b]", "", text).lower()
    content, _, checksum = line.rpartition("-")
    parts = _LINE.fullmatch(content)
    if not parts or not content.isascii() or checksum != _checksum(content):
        raise KeyFileError(_diagnosis(line))
    if parts["version"] != _VERSION:
        raise KeyFileError(f"the key is in format {parts['version']}, which needs a newer Underprint")
    try:
        body = base64.b32decode(parts["body"] + "=" * (-len(parts["body"]) % 8), casefold=True)
    except ValueError:
        raise KeyFileError(_diagnosis(line)) from None
    return parts["kind"], _unlock(body, passphrase, parts["header"]) if parts["locked"] else body


def looks_like_key(text: str) -> bool:
    """Whether `text` must not be shown, since it holds one of our keys or a certificate's private key."""
    return holds_line(text) or _PEM_PRIVATE_KEY.search(text) is not None


def holds_line(text: str) -> bool:
    """Whether `text` holds a key's line, or a good part of one."""
    return _PART_OF_A_LINE.search(text) is not None


def _diagnosis(line: str) -> str:
    if not line:
        return "the key is empty; restore it from a backup"
    if len(re.findall(r"underprint\d+-", line)) > 1:
        return "there are several keys here; keep each in a file of its own"
    if "underprint" in line or re.search(r"[a-z2-7]{40}", line):
        return "the key is damaged (its checksum does not match); restore it from a backup"
    return "this is not an Underprint key, or it is damaged beyond recognition"


def _base32(data: bytes) -> str:
    return base64.b32encode(data).decode().rstrip("=").lower()


def _checksum(content: str) -> str:
    return _base32(hashlib.sha256(content.encode()).digest()[:_CHECKSUM_BYTES])


def _cipher_key(passphrase: str, salt: bytes) -> bytes:
    if not isinstance(passphrase, str) or not passphrase:
        raise OptionError("a passphrase must be text, and not empty")
    # Keyboards differ in how they compose accented letters.
    typed = unicodedata.normalize("NFKC", passphrase).encode(errors="surrogateescape")
    return hashlib.scrypt(typed, salt=salt, dklen=32, **_SCRYPT_COST)


def _lock(secret: bytes, passphrase: str, header: str) -> bytes:
    from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

    salt = secrets.token_bytes(_SALT_BYTES)
    return salt + ChaCha20Poly1305(_cipher_key(passphrase, salt)).encrypt(_NONCE, secret, header.encode())


def _unlock(body: bytes, passphrase: str | None, header: str) -> bytes:
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

    if passphrase is None:
        raise PassphraseNeededError("the key is locked, and needs its passphrase")
    salt, sealed = body[:_SALT_BYTES], body[_SALT_BYTES:]
    try:
        return ChaCha20Poly1305(_cipher_key(passphrase, salt)).decrypt(_NONCE, sealed, header.encode())
    except InvalidTag:
        raise KeyFileError("the passphrase is wrong") from None
