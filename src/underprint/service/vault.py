"""Owners' keys, encrypted under the host's key. docs/service.md specifies the format."""

from __future__ import annotations

import secrets
from dataclasses import dataclass, field

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from underprint.errors import KeyFileError, LedgerError, OptionError
from underprint.keys import Key
from underprint.ledger import Database
from underprint.ledger.hosted_keys import HostedKeyStore, SealedKey, host_keys_used
from underprint.ledger.records import now
from underprint.service.accounts import checked_name
from underprint.service.receipts import NamedKey

__all__ = ["MAX_KEYS", "HostedKey", "Vault", "host_keys_used"]

MAX_KEYS = 16

_VERSION = b"\x01"
_NONCE_BYTES = 12


@dataclass(frozen=True)
class HostedKey:
    """An open key, with what its owner lets the public do. A retired key still finds marks, but must make none."""

    key: Key = field(repr=False)
    owner_id: str
    owner_name: str
    fingerprint: str
    label: str
    registered_at: str
    public: bool
    public_manifests: bool
    retired_at: str | None = None

    @property
    def named(self) -> NamedKey:
        return NamedKey(self.fingerprint, self.owner_name, self.registered_at)


class Vault:
    def __init__(self, database: Database, host_key: Key) -> None:
        if others := host_keys_used(database) - {host_key.fingerprint}:
            raise KeyFileError(
                f"this ledger's keys need the host key {min(others)}", hint="name its file with {host_key}"
            )
        self._store, self._host_key = HostedKeyStore(database), host_key

    def add(self, owner: str, key: Key, label: str) -> HostedKey:
        if len(self._store.keys(owner=owner)) >= MAX_KEYS:
            raise OptionError(f"an owner has at most {MAX_KEYS} keys, since each one slows every check")
        sealed = _sealed(key, owner, self._host_key)
        if not self._store.add(owner, key.fingerprint, checked_name(label), sealed, self._host_key.fingerprint):
            raise OptionError("you have that key already")
        return self.keys_of(owner, key.fingerprint)[0]

    def keys_of(self, owner: str, fingerprint: str | None = None) -> list[HostedKey]:
        """An owner's keys, or the one with that `fingerprint`; the newest first."""
        return self._open_all(self._store.keys(fingerprint, owner=owner))

    def public_keys(self, fingerprint: str | None = None) -> list[HostedKey]:
        return self._open_all(self._store.keys(fingerprint, public=True))

    def keys_with_public_manifests(self) -> list[HostedKey]:
        return self._open_all(self._store.keys(public_manifests=True))

    def allow(self, owner: str, fingerprint: str, *, public: bool | None, public_manifests: bool | None) -> None:
        """Set what the public may do with a key. None leaves a switch as it is."""
        for switch, value in (("public", public), ("public_manifests", public_manifests)):
            if value is not None:
                self._store.update(owner, fingerprint, **{switch: value})

    def rename(self, owner: str, fingerprint: str, label: str) -> bool:
        """Give a key another label, and say whether the owner has such a key."""
        return self._store.update(owner, fingerprint, label=checked_name(label))

    def retire(self, owner: str, fingerprint: str, retired: bool = True) -> bool:
        """Take a key out of use for new marks, or put it back, and say whether the owner has such a key."""
        return self._store.update(owner, fingerprint, retired_at=now() if retired else None)

    def reseal(self, host_key: Key) -> int:
        """Encrypt every key under a new host key, all or none, and count them."""
        count = self._store.reseal(lambda row: _sealed(self._opened(row), row.owner, host_key), host_key.fingerprint)
        self._host_key = host_key
        return count

    def _open_all(self, rows: list[SealedKey]) -> list[HostedKey]:
        return [
            HostedKey(
                self._opened(row),
                row.owner,
                row.owner_name,
                row.fingerprint,
                row.label,
                row.registered_at,
                row.public,
                row.public_manifests,
                row.retired_at,
            )
            for row in rows
        ]

    def _opened(self, row: SealedKey) -> Key:
        if row.sealed[:1] != _VERSION:
            raise LedgerError(f"the key {row.fingerprint} is stored in a format that needs a newer Underprint")
        if row.sealed_by != self._host_key.fingerprint:
            raise LedgerError(f"the keys now need the host key {row.sealed_by}; start again with that")
        nonce, secret = row.sealed[1 : 1 + _NONCE_BYTES], row.sealed[1 + _NONCE_BYTES :]
        try:
            line = _cipher(self._host_key).decrypt(nonce, secret, _context(row.owner, row.fingerprint))
        except InvalidTag:
            raise LedgerError(
                f"the stored key {row.fingerprint} is damaged; restore the ledger from a backup"
            ) from None
        return Key.from_text(line.decode())


def _sealed(key: Key, owner: str, host_key: Key) -> bytes:
    nonce = secrets.token_bytes(_NONCE_BYTES)
    return _VERSION + nonce + _cipher(host_key).encrypt(nonce, key.to_text().encode(), _context(owner, key.fingerprint))


def _cipher(host_key: Key) -> ChaCha20Poly1305:
    return ChaCha20Poly1305(host_key.stream("service/vault", 32))


def _context(owner: str, fingerprint: str) -> bytes:
    """Authenticated with the key, so that a row copied to another owner does not open."""
    return _VERSION + f"{owner}\0{fingerprint}".encode()
