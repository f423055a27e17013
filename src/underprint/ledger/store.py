"""One owner's records. Every statement here names the owner."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any, cast

from sqlalchemy import Select, func, select, tuple_

from underprint.errors import OptionError
from underprint.ledger import rows
from underprint.ledger.database import Database
from underprint.ledger.records import Page, Record, checked_recipient, folded, now, storable, timestamp
from underprint.ledger.rows import matching
from underprint.ledger.schema import copies, latest_marks, manifests, marks, pictures, stills

MAX_PAGE = 1000


class RecordStore:
    """The records of `owner` in `database`."""

    def __init__(self, database: Database, owner: str) -> None:
        if not isinstance(owner, str) or not owner or owner != storable(owner):
            raise OptionError(f"an owner's id is text, not {owner!r}")
        self.database, self.owner = database, owner

    def add(self, record: Record, thumbnail: bytes) -> None:
        """Commit `record`, with its original's thumbnail."""
        with self.database.writing() as connection:
            rows.insert_new(connection, pictures, owner=self.owner, sha256=record.picture_sha256, thumbnail=thumbnail)
            rows.insert_records(connection, self.owner, [record])

    def add_copy(self, record: Record, thumbnail: bytes, copy_sha256: str, further: Sequence[bytes] = ()) -> Record:
        """Commit the hash of a file that carries `record`'s id, and the record if it is new. Gives `record` back.

        `further` are the thumbnails of the original's other pages, photos or scenes.

        If another id was recorded first for this original, key and recipient, that record is given instead, and
        nothing is written.
        """
        with self.database.writing() as connection:
            rows.insert_new(connection, pictures, owner=self.owner, sha256=record.picture_sha256, thumbnail=thumbnail)
            rows.lock_picture(connection, self.owner, record.picture_sha256)
            query = self._copies_of(record.picture_sha256, record.key_fingerprint, record.recipient)
            earlier = [rows.as_record(row) for row in connection.execute(query).mappings()]
            if not earlier:
                rows.insert_records(connection, self.owner, [record])
            elif record not in earlier:
                return earlier[0]
            rows.insert_stills(connection, self.owner, record.picture_sha256, further)
            rows.insert_new(connection, copies, owner=self.owner, sha256=copy_sha256, id=record.id)
        return record

    def record(self, id: str) -> Record | None:
        """The record with this id, if there is one."""
        return next(iter(self._records(rows.select_records(self.owner, id=storable(id)))), None)

    def record_of_file(self, sha256: str) -> Record | None:
        """The record of the copy with this hash, if it was given out and has not been changed since."""
        id = self.database.value(select(copies.c.id).where(matching(copies, owner=self.owner, sha256=sha256)))
        return None if id is None else self.record(id)

    def records_of(self, picture_sha256: str, key_fingerprint: str, recipient: str | None) -> list[Record]:
        """The records of one original under one key for `recipient`, oldest first."""
        return self._records(self._copies_of(picture_sha256, key_fingerprint, recipient))

    def key_fingerprints(self) -> list[str]:
        """The keys that there are records under."""
        # One step along the index for each key; DISTINCT would read all of it.
        key, found = latest_marks.c.key_fingerprint, [""]
        with self.database.reading() as connection:
            first = select(func.min(key)).where(latest_marks.c.owner == self.owner)
            while following := connection.scalar(first.where(key > found[-1])):
                found.append(following)
        return found[1:]

    def later_originals(self, record: Record, key_fingerprint: str, limit: int) -> list[Record]:
        """One record for each other original that was marked under this key after `record` was, up to `limit`."""
        ids = select(latest_marks.c.id).where(
            matching(latest_marks, owner=self.owner, key_fingerprint=key_fingerprint),
            latest_marks.c.marked_at > timestamp(record.marked_at),
            latest_marks.c.picture_sha256 != record.picture_sha256,
        )
        first = ids.order_by(latest_marks.c.marked_at).limit(limit)
        later = self._records(rows.select_records(self.owner).where(marks.c.id.in_(first)))
        return sorted(later, key=lambda each: each.marked_at)

    def thumbnail(self, record: Record) -> bytes | None:
        """A small JPEG of the original."""
        wanted = matching(pictures, owner=self.owner, sha256=record.picture_sha256)
        return cast(bytes | None, self.database.value(select(pictures.c.thumbnail).where(wanted)))

    def thumbnails(self, record: Record) -> list[bytes]:
        """`thumbnail`, and then those of the original's other pages, photos or scenes."""
        further = select(stills.c.thumbnail).where(matching(stills, owner=self.owner, sha256=record.picture_sha256))
        first = self.thumbnail(record)
        return (
            [first, *(row.thumbnail for row in self.database.rows(further.order_by(stills.c.number)))] if first else []
        )

    def search(
        self, text: str = "", *, recipient: str | None = None, after: str | None = None, limit: int = 50
    ) -> Page:
        """Records whose recipient or picture name contains `text`, and that are `recipient`'s if one is given.

        `text` is compared without regard to case, accents, kinds of apostrophe or doubled spaces.
        """
        if not 1 <= limit <= MAX_PAGE:
            raise OptionError(f"a page holds 1 to {MAX_PAGE} records, not {limit}")
        query = rows.select_records(self.owner)
        if text := folded(text):
            query = query.where(
                marks.c.recipient_folded.contains(text, autoescape=True)
                | marks.c.picture_folded.contains(text, autoescape=True)
            )
        if recipient is not None:
            query = query.where(marks.c.recipient == checked_recipient(recipient))
        if after is not None:
            query = query.where(tuple_(marks.c.marked_at, marks.c.id) < _position(after))
        records = self._records(query.order_by(marks.c.marked_at.desc(), marks.c.id.desc()).limit(limit + 1))
        if len(records) <= limit:
            return Page(records, None)
        last = records[limit - 1]
        return Page(records[:limit], f"{last.id}-{timestamp(last.marked_at).encode().hex()}")

    def records(self, text: str = "", *, recipient: str | None = None) -> Iterator[Record]:
        """Every page of `search`, without holding them all."""
        after = None
        while True:
            page = self.search(text, recipient=recipient, after=after, limit=MAX_PAGE)
            yield from page.records
            if (after := page.next) is None:
                return

    def recipients(self) -> list[str]:
        """Everybody who is named, in order."""
        query = select(marks.c.recipient).distinct().where(marks.c.owner == self.owner, marks.c.recipient.is_not(None))
        return sorted(name for (name,) in self.database.rows(query))

    def other_spellings(self, recipient: str) -> list[str]:
        """The other recorded names that have all the words of this one, and so may be the same person's."""
        recipient = checked_recipient(recipient)
        return [name for name in self.recipients() if name != recipient and _words(recipient) <= _words(name)]

    def erase(self, recipient: str) -> int:
        """Remove a name for good, and count its records. They remain, so that those copies are traced to nobody."""
        recipient = checked_recipient(recipient)
        with self.database.writing() as connection:
            return rows.erase_records(connection, self.owner, recipient=recipient)

    def delete(self, id: str) -> bool:
        """Remove a record that was made by mistake, and say whether there was one. Its copy can no longer be traced."""
        with self.database.writing() as connection:
            return rows.delete_record(connection, self.owner, storable(id))

    def store_manifest(self, binding: bytes, manifest_id: str, manifest: bytes) -> None:
        """Keep a C2PA manifest store under its active manifest's label and its soft binding, which is a payload."""
        row = {"id": storable(manifest_id), "binding": binding.hex(), "manifest": manifest, "stored_at": now()}
        with self.database.writing() as connection:
            rows.insert_new(connection, manifests, owner=self.owner, **row)

    def manifest_ids(self, binding: bytes) -> list[str]:
        """The manifests with this soft binding, newest first."""
        query = select(manifests.c.id).where(matching(manifests, owner=self.owner, binding=binding.hex()))
        return [row.id for row in self.database.rows(query.order_by(manifests.c.stored_at.desc()))]

    def manifest(self, manifest_id: str) -> bytes | None:
        """The manifest store with this id, if there is one."""
        wanted = matching(manifests, owner=self.owner, id=storable(manifest_id))
        return cast(bytes | None, self.database.value(select(manifests.c.manifest).where(wanted)))

    def _copies_of(self, picture_sha256: str, key_fingerprint: str, recipient: str | None) -> Select[Any]:
        query = rows.select_records(
            self.owner, picture_sha256=picture_sha256, key_fingerprint=key_fingerprint, recipient=recipient
        )
        # Sorting by an expression keeps SQLite from walking the index of times instead of that of pictures.
        return query.where(~marks.c.erased).order_by(marks.c.marked_at + marks.c.id)

    def _records(self, query: Select[Any]) -> list[Record]:
        return [rows.as_record(row._asdict()) for row in self.database.rows(query)]


def _position(after: str) -> tuple[str, str]:
    """The time and id that a page ended at. They are not looked up, since that record may have been deleted."""
    try:
        id, moment = storable(after).split("-")
        return storable(bytes.fromhex(moment).decode()), id
    except ValueError:
        raise OptionError("`after` is not the `next` of an earlier page") from None


def _words(name: str) -> set[str]:
    plain = folded(name)
    return set(re.findall(r"\w+", plain)) or {plain}
