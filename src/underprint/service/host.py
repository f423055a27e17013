"""All that a host keeps: the ledger, its owners, their keys, and the host's own signature."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from underprint.keys import Key
from underprint.ledger import DEFAULT_OWNER, Database, Ledger
from underprint.ledger.hosted_keys import host_keys_used
from underprint.ledger.records import now
from underprint.receipts import AttestedCopy, AttestingVerdict, Verdict
from underprint.service.accounts import Accounts, Owner
from underprint.service.host_key import former_signers, new_host_key
from underprint.service.receipts import Signer
from underprint.service.vault import HostedKey, Vault

_FIRST_OWNER_NAME = "Host owner"


@dataclass(frozen=True)
class LedgerAddress:
    """Names an owner's ledger to a worker, which opens each database only once."""

    location: str
    owner: str

    def open(self) -> Ledger:
        return Ledger(_database(self.location), owner=self.owner)


@functools.cache
def _database(location: str) -> Database:
    return Database(location, create=False)


def open_accounts(database: Database) -> Accounts:
    """They always have an owner."""
    accounts = Accounts(database)
    if not accounts.owners():
        accounts.add_owner(DEFAULT_OWNER, _FIRST_OWNER_NAME)
    return accounts


class Host:
    """Opens the ledger at `location`. On first use it makes that, the host's key file, and a first owner."""

    def __init__(self, location: str, key_file: Path, load_key: Callable[[Path], Key] = Key.load) -> None:
        self.database = Database(location)
        self._location = str(self.database.path or location)
        host_key = load_key(key_file) if key_file.exists() else new_host_key(self.database, key_file)
        self.vault, self.accounts = Vault(self.database, host_key), open_accounts(self.database)
        self.signer, self.former_signers = Signer(host_key), former_signers(key_file)
        self._adding_key = threading.Lock()
        if not host_keys_used(self.database):
            self.keys_of(self.accounts.owners()[0].id)

    def add_owner(self, id: str, name: str) -> Owner:
        owner = self.accounts.add_owner(id, name)
        self.keys_of(id)
        return owner

    def keys_of(self, owner: str, fingerprint: str | None = None) -> list[HostedKey]:
        """As the vault's. An owner who was added without the host key gets a first key here."""
        if (keys := self.vault.keys_of(owner, fingerprint)) or fingerprint:
            return keys
        with self._adding_key:
            return self.vault.keys_of(owner) or [self.vault.add(owner, Key.generate(), "First key")]

    def ledger(self, owner: str) -> Ledger:
        return Ledger(self.database, owner=owner)

    def ledger_address(self, owner: str) -> LedgerAddress:
        return LedgerAddress(self._location, owner)

    def receipt(
        self,
        picture_sha256: str,
        tried: list[HostedKey],
        found: list[HostedKey],
        alpha: float,
        *,
        is_complete: bool,
        copies: list[AttestedCopy] | None = None,
    ) -> str | None:
        """None if nothing was found by a search that was not complete, since a signed "no" is about the whole file."""
        if not (found or is_complete):
            return None
        facts = picture_sha256, bool(found), [key.named for key in found or tried], alpha, now()
        return self.signer.sign(AttestingVerdict(*facts, copies) if copies else Verdict(*facts))
