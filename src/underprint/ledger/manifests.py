"""The C2PA manifests that anybody may see: those of copies whose hosted key has `public_manifests` set."""

from __future__ import annotations

from typing import Any, cast

from sqlalchemy import Select, select

from underprint.ledger.database import Database
from underprint.ledger.records import storable
from underprint.ledger.schema import hosted_keys, manifests, marks


def public_manifest_ids(database: Database, binding: bytes) -> list[str]:
    """The public manifests with this soft binding, newest first."""
    query = _public("id").where(manifests.c.binding == binding.hex()).order_by(manifests.c.stored_at.desc())
    return [row.id for row in database.rows(query)]


def public_manifest(database: Database, manifest_id: str) -> bytes | None:
    """The public manifest store with this id. If several owners have one, the first to store it keeps the id."""
    query = _public("manifest").where(manifests.c.id == storable(manifest_id)).order_by(manifests.c.stored_at)
    return cast(bytes | None, database.value(query.limit(1)))


def _public(column: str) -> Select[Any]:
    its_mark = (marks.c.owner == manifests.c.owner) & (marks.c.id == manifests.c.binding)
    its_key = (hosted_keys.c.owner == marks.c.owner) & (hosted_keys.c.fingerprint == marks.c.key_fingerprint)
    joined = manifests.join(marks, its_mark).join(hosted_keys, its_key)
    return select(manifests.c[column]).select_from(joined).where(hosted_keys.c.public_manifests)
