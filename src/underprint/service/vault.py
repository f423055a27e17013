"""Owners' keys, encrypted under the host's key. docs/service.md specifies the format."""

from __future__ import annotations

import secrets
from dataclasses import dataclass, field

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from underprint.errors import KeyFileError, LedgerError, OptionError
from underprint.keys import Key
from underprint.ledger import Database
from underprint.service.accounts import checked_name, now
from underprint.service.receipts import NamedKey

MAX_KEYS = 16

_VERSION = b"\x01"
_NONCE_BYTES = 12


@dataclass(frozen=True)
class HostedKey:
    """An open key, with what its owner lets the public do."""

    key: Key = field(repr=False)
    owner_id: str
    owner_name: str
    fingerprint: str
    label: str
    registered_at: str
    public: bool
    public_manifests: bool

    @property
    def named(self) -> NamedKey:
        return NamedKey(self.fingerprint, self.owner_name, self.registered_at)


def host_keys_used(database: Database) -> set[str]:
    """The fingerprints of the host keys under which this ledger's keys are encrypted."""
    return {row.sealed_by for row in database.rows("SELECT DISTINCT sealed_by FROM hosted_keys")}


class Vault:
    def __init__(self, database: Database, host_key: Key) -> None:
        if others := host_keys_used(database) - {host_key.fingerprint}:
            raise KeyFileError(f"this ledger's keys need the host key {min(others)}; name its file with --host-key")
        self._database, self._host = database, host_key.fingerprint
        self._cipher = ChaCha20Poly1305(host_key.stream("service/vault", 32))

    def add(self, owner: str, key: Key, label: str) -> HostedKey:
        if len(self.keys_of(owner)) >= MAX_KEYS:
            raise OptionError(f"an owner has at most {MAX_KEYS} keys, since each one slows every check")
        nonce = secrets.token_bytes(_NONCE_BYTES)
        sealed = self._cipher.encrypt(nonce, key.to_text().encode(), _context(owner, key.fingerprint))
        added = self._database.run(
            "INSERT INTO hosted_keys VALUES (:owner, :fingerprint, :label, :sealed, :host, :now, FALSE, FALSE)"
            " ON CONFLICT DO NOTHING",
            owner=owner,
            fingerprint=key.fingerprint,
            label=checked_name(label),
            sealed=_VERSION + nonce + sealed,
            host=self._host,
            now=now(),
        )
        if not added:
            raise OptionError("you have that key already")
        return self.keys_of(owner, key.fingerprint)[0]

    def keys_of(self, owner: str, fingerprint: str | None = None) -> list[HostedKey]:
        """An owner's keys, or the one with that `fingerprint`; the newest first."""
        return self._select("owner = :owner", fingerprint, owner=owner)

    def public_keys(self, fingerprint: str | None = None) -> list[HostedKey]:
        return self._select("public", fingerprint)

    def keys_with_public_manifests(self) -> list[HostedKey]:
        return self._select("public_manifests", None)

    def allow(self, owner: str, fingerprint: str, *, public: bool | None, public_manifests: bool | None) -> None:
        """Set what the public may do with a key. None leaves a switch as it is."""
        self._database.run(
            "UPDATE hosted_keys SET public = coalesce(:public, public),"
            " public_manifests = coalesce(:manifests, public_manifests)"
            " WHERE owner = :owner AND fingerprint = :fingerprint",
            owner=owner,
            fingerprint=fingerprint,
            public=public,
            manifests=public_manifests,
        )

    def _select(self, condition: str, fingerprint: str | None, **values: str) -> list[HostedKey]:
        if fingerprint is not None:
            condition, values = f"{condition} AND fingerprint = :fingerprint", values | {"fingerprint": fingerprint}
        rows = self._database.rows(
            "SELECT sealed, owner, name, fingerprint, label, registered_at, public, public_manifests"
            f" FROM hosted_keys JOIN owners ON owners.id = owner WHERE {condition} ORDER BY registered_at DESC",
            **values,
        )
        return [
            HostedKey(
                self._opened(row.sealed, row.owner, row.fingerprint),
                row.owner,
                row.name,
                row.fingerprint,
                row.label,
                row.registered_at,
                bool(row.public),
                bool(row.public_manifests),
            )
            for row in rows
        ]

    def _opened(self, sealed: bytes, owner: str, fingerprint: str) -> Key:
        if sealed[:1] != _VERSION:
            raise LedgerError(f"the key {fingerprint} is stored in a format that needs a newer Underprint")
        nonce, secret = sealed[1 : 1 + _NONCE_BYTES], sealed[1 + _NONCE_BYTES :]
        try:
            return Key.from_text(self._cipher.decrypt(nonce, secret, _context(owner, fingerprint)).decode())
        except InvalidTag:
            raise LedgerError(f"the stored key {fingerprint} is damaged; restore the ledger from a backup") from None


def _context(owner: str, fingerprint: str) -> bytes:
    """Authenticated with the key, so that a row copied to another owner does not open."""
    return _VERSION + f"{owner}\0{fingerprint}".encode()
