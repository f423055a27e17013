"""All that a host keeps: the ledger, its owners, their keys, and the host's own signature."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from underprint.errors import KeyFileError
from underprint.keys import Key
from underprint.ledger import DEFAULT_OWNER, Database, Ledger
from underprint.receipts import AttestedCopy, AttestingVerdict, Verdict
from underprint.service.accounts import Accounts, Owner, now
from underprint.service.receipts import Signer
from underprint.service.vault import HostedKey, Vault, host_keys_used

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


class Host:
    """Opens the ledger at `location`. On first use it makes that, the host's key file, and a first owner."""

    def __init__(self, location: str, key_file: Path, load_key: Callable[[Path], Key] = Key.load) -> None:
        self.database = Database(location)
        self._location = str(self.database.path or location)
        host_key = load_key(key_file) if key_file.exists() else self._new_key(key_file)
        self.accounts, self.vault = Accounts(self.database), Vault(self.database, host_key)
        self.signer = Signer(host_key)
        if not self.accounts.owners():
            self.add_owner(DEFAULT_OWNER, _FIRST_OWNER_NAME)

    def add_owner(self, id: str, name: str) -> Owner:
        owner = self.accounts.add_owner(id, name)
        self.vault.add(id, Key.generate(), "First key")
        return owner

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

    def _new_key(self, path: Path) -> Key:
        if host_keys_used(self.database):
            raise KeyFileError(f"this ledger's keys need their host key, and {path} is missing; restore it")
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise KeyFileError(f"cannot make the folder {path.parent}: {error.strerror}") from error
        key = Key.generate()
        key.save(path)
        return key
