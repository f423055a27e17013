"""The rows of the keys that a service keeps for its owners. They arrive here encrypted, and leave so."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from sqlalchemy import select

from underprint.errors import LedgerError
from underprint.ledger.database import Database
from underprint.ledger.records import now, storable
from underprint.ledger.rows import insert_new, matching
from underprint.ledger.schema import hosted_keys, owners

_KEYS = select(hosted_keys, owners.c.name.label("owner_name")).join(owners)


@dataclass(frozen=True)
class SealedKey:
    """An owner's key, encrypted under the host key whose fingerprint is `sealed_by`."""

    owner: str
    owner_name: str
    fingerprint: str
    label: str
    sealed: bytes = field(repr=False)
    sealed_by: str
    registered_at: str
    public: bool
    public_manifests: bool
    retired_at: str | None


def host_keys_used(database: Database) -> set[str]:
    """The fingerprints of the host keys under which this ledger's keys are encrypted."""
    return {row.sealed_by for row in database.rows(select(hosted_keys.c.sealed_by).distinct())}


class HostedKeyStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, owner: str, fingerprint: str, label: str, sealed: bytes, sealed_by: str) -> bool:
        """False if the owner has that key already."""
        row = {"owner": owner, "fingerprint": fingerprint, "label": label, "sealed": sealed, "sealed_by": sealed_by}
        with self._database.writing() as connection:
            # A server that was left running while the host key changed must not add a key that nobody can open.
            if connection.execute(_KEYS.where(hosted_keys.c.sealed_by != sealed_by).limit(1)).first():
                raise LedgerError("its keys now need another host key; start again with that")
            return insert_new(connection, hosted_keys, registered_at=now(), public=False, public_manifests=False, **row)

    def keys(self, fingerprint: str | None = None, **values: object) -> list[SealedKey]:
        """The keys whose columns have these values, or the ones of them with that `fingerprint`; the newest first."""
        if fingerprint is not None:
            values["fingerprint"] = storable(fingerprint)
        query = _KEYS.where(matching(hosted_keys, **values)).order_by(hosted_keys.c.registered_at.desc())
        return [SealedKey(**row._asdict()) for row in self._database.rows(query)]

    def update(self, owner: str, fingerprint: str, **values: object) -> bool:
        """Set these columns, and say whether the owner has such a key."""
        wanted = matching(hosted_keys, owner=owner, fingerprint=storable(fingerprint))
        return bool(self._database.run(hosted_keys.update().where(wanted).values(**values)))

    def reseal(self, seal: Callable[[SealedKey], bytes], sealed_by: str) -> int:
        """Replace every encrypted key by what `seal` makes of it, in one transaction, and count them."""
        with self._database.writing() as connection:
            keys = [SealedKey(**row._asdict()) for row in connection.execute(_KEYS.with_for_update())]
            for key in keys:
                wanted = matching(hosted_keys, owner=key.owner, fingerprint=key.fingerprint)
                connection.execute(hosted_keys.update().where(wanted).values(sealed=seal(key), sealed_by=sealed_by))
        return len(keys)
