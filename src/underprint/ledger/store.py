"""One owner's rows. Every statement about marks, pictures and manifests is here, and each names the owner."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import text as sql

from underprint.errors import OptionError
from underprint.ledger.database import Database
from underprint.ledger.records import FIELDS, Page, Record, checked_recipient, folded, storable, timestamp

MAX_PAGE = 1000


class RecordStore:
    """The records of `owner` in `database`."""

    def __init__(self, database: Database, owner: str) -> None:
        if not isinstance(owner, str) or not owner or owner != storable(owner):
            raise OptionError(f"an owner's id is text, not {owner!r}")
        self.database, self.owner = database, owner

    def add(self, record: Record, thumbnail: bytes) -> None:
        """Commit `record`, with its original's thumbnail."""
        row = dataclasses.asdict(record) | {
            "owner": self.owner,
            "marked_at": timestamp(record.marked_at),
            "picture_folded": folded(record.picture_name),
            "recipient_folded": record.recipient and folded(record.recipient),
        }
        with self.database.writing() as connection:
            connection.execute(
                sql("INSERT INTO pictures VALUES (:owner, :picture_sha256, :thumbnail) ON CONFLICT DO NOTHING"),
                row | {"thumbnail": thumbnail},
            )
            connection.execute(sql(f"INSERT INTO marks ({', '.join(row)}) VALUES (:{', :'.join(row)})"), row)

    def record(self, id: str) -> Record | None:
        """The record with this id, if there is one."""
        return next(iter(self._select("id = :id", id=storable(id))), None)

    def records_of(self, picture_sha256: str, recipient: str | None) -> list[Record]:
        """The copies of one original that were made for `recipient`, oldest first."""
        whose = "recipient IS NULL AND NOT erased" if recipient is None else "recipient = :recipient"
        records = self._select(f"picture_sha256 = :sha256 AND {whose}", sha256=picture_sha256, recipient=recipient)
        return sorted(records, key=lambda record: record.marked_at)

    def key_fingerprints(self) -> list[str]:
        """The keys that there are records under."""
        query = "SELECT DISTINCT key_fingerprint FROM marks WHERE owner = :owner ORDER BY key_fingerprint"
        return [row[0] for row in self.database.rows(query, owner=self.owner)]

    def later_originals(self, record: Record, key_fingerprint: str, limit: int) -> list[Record]:
        """One record for each other original that was marked under this key after `record` was, up to `limit`."""
        later = self._select(
            "key_fingerprint = :key AND marked_at > :moment AND picture_sha256 <> :sha256",
            key=key_fingerprint,
            moment=timestamp(record.marked_at),
            sha256=record.picture_sha256,
        )
        return list({each.picture_sha256: each for each in later}.values())[:limit]

    def thumbnail(self, record: Record) -> bytes | None:
        """A small JPEG of the original."""
        return self._blob("thumbnail FROM pictures WHERE sha256 = :wanted", record.picture_sha256)

    def search(
        self, text: str = "", *, recipient: str | None = None, after: str | None = None, limit: int = 50
    ) -> Page:
        """Records whose recipient or picture name contains `text` in any case, and that are `recipient`'s if given."""
        if not 1 <= limit <= MAX_PAGE:
            raise OptionError(f"a page holds 1 to {MAX_PAGE} records, not {limit}")
        conditions, values = ["1 = 1"], {}
        if text:
            conditions.append("(recipient_folded LIKE :pattern ESCAPE '!' OR picture_folded LIKE :pattern ESCAPE '!')")
            values["pattern"] = f"%{re.sub('[%_!]', lambda special: '!' + special[0], folded(text))}%"
        if recipient is not None:
            conditions.append("recipient = :recipient")
            values["recipient"] = checked_recipient(recipient)
        if after is not None:
            if (last := self.record(after)) is None:
                raise OptionError("`after` is not the `next` of an earlier page")
            conditions.append("(marked_at, id) < (:moment, :id)")
            values |= {"moment": timestamp(last.marked_at), "id": last.id}
        records = self._select(
            f"{' AND '.join(conditions)} ORDER BY marked_at DESC, id DESC LIMIT {limit + 1:d}", **values
        )
        return Page(records[:limit], records[limit - 1].id if len(records) > limit else None)

    def records(self, text: str = "", *, recipient: str | None = None) -> Iterator[Record]:
        """Every page of `search`, without holding them all."""
        after = None
        while True:
            page = self.search(text, recipient=recipient, after=after, limit=MAX_PAGE)
            yield from page.records
            if (after := page.next) is None:
                return

    def erase(self, recipient: str) -> int:
        """Remove a name for good, and count its records. They remain, so that those copies are traced to nobody."""
        return self.database.run(
            "UPDATE marks SET recipient = NULL, recipient_folded = NULL, erased = TRUE"
            " WHERE owner = :owner AND recipient = :recipient",
            owner=self.owner,
            recipient=checked_recipient(recipient),
        )

    def store_manifest(self, binding: bytes, manifest_id: str, manifest: bytes) -> None:
        """Keep a C2PA manifest store under its active manifest's label and its soft binding, which is a payload."""
        self.database.run(
            "INSERT INTO manifests VALUES (:owner, :id, :binding, :manifest, :now) ON CONFLICT DO NOTHING",
            owner=self.owner,
            id=storable(manifest_id),
            binding=binding.hex(),
            manifest=manifest,
            now=timestamp(datetime.now(UTC)),
        )

    def manifest_ids(self, binding: bytes) -> list[str]:
        """The manifests with this soft binding, newest first."""
        query = "SELECT id FROM manifests WHERE owner = :owner AND binding = :binding ORDER BY stored_at DESC"
        return [row.id for row in self.database.rows(query, owner=self.owner, binding=binding.hex())]

    def manifest(self, manifest_id: str) -> bytes | None:
        """The manifest store with this id, if there is one."""
        return self._blob("manifest FROM manifests WHERE id = :wanted", manifest_id)

    def _blob(self, selection: str, wanted: str) -> bytes | None:
        rows = self.database.rows(f"SELECT {selection} AND owner = :owner", owner=self.owner, wanted=storable(wanted))
        return bytes(rows[0][0]) if rows else None

    def _select(self, condition: str, **values: object) -> list[Record]:
        query = f"SELECT {', '.join(FIELDS)} FROM marks WHERE owner = :owner AND {condition}"
        rows = self.database.rows(query, owner=self.owner, **values)
        return [_record(row._asdict()) for row in rows]


def _record(row: dict[str, Any]) -> Record:
    row.update(erased=bool(row["erased"]), marked_at=datetime.fromisoformat(row["marked_at"]))
    return Record(**row)
