"""Adding one ledger's records to another's.

Records are matched by id alone and names are never compared, so two people cannot become one. If both ledgers gave
one person the same original, both ids are kept, since either copy may be out there.
"""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, RowMapping, Table, inspect, select

from underprint.atomic import StrPath
from underprint.errors import LedgerError
from underprint.ledger import rows
from underprint.ledger.database import Database
from underprint.ledger.records import Record
from underprint.ledger.schema import copies, deleted_marks, manifests, marks, pictures, stills
from underprint.ledger.store import RecordStore


@dataclass
class MergeResult:
    """What a merge did.

    Attributes:
        added: how many records were new.
        known: how many were there already.
        erased: how many lost their recipient, who had been erased in the other ledger.
        deleted: how many were removed, having been deleted in the other ledger.
        still_named: people who were erased in one ledger, but whom further records from the other still name.
        other_owners: the owners in the other ledger whose records were not taken.
    """

    added: int = 0
    known: int = 0
    erased: int = 0
    deleted: int = 0
    still_named: list[str] = field(default_factory=list)
    other_owners: list[str] = field(default_factory=list)


def merge(store: RecordStore, location: StrPath) -> MergeResult:
    """Add the owner's records from the ledger at `location`, in one transaction."""
    # Not upgraded: its owner may still run an older Underprint.
    with contextlib.closing(Database(location, create=False, upgrade=False)) as other:
        ours = store.database
        if other.name == ours.name or (other.path and ours.path and other.path.samefile(ours.path)):
            raise LedgerError(f"{other.name} is this very ledger; name the other one")
        with other.reading() as reader, ours.writing("merge into") as writer:
            return _Merge(reader, writer, store.owner).run()


class _Merge:
    def __init__(self, reader: Connection, writer: Connection, owner: str) -> None:
        self._reader, self._writer, self._owner = reader, writer, owner
        self._result, self._erased_names = MergeResult(), set[str]()

    def run(self) -> MergeResult:
        result, writer, owner = self._result, self._writer, self._owner
        for some in self._theirs(deleted_marks):
            for row in some:
                result.deleted += rows.delete_record(writer, owner, row["id"])
                rows.insert_new(writer, deleted_marks, **row)
        deleted = set(writer.scalars(select(deleted_marks.c.id).where(deleted_marks.c.owner == owner)))

        for some in self._theirs(marks):
            self._add_records([rows.as_record(row) for row in some if row["id"] not in deleted])
        for table, id_column in ((copies, "id"), (manifests, "binding")):
            for some in self._theirs(table):
                if wanted := [dict(row) for row in some if row[id_column] not in deleted]:
                    writer.execute(rows.upsert(writer, table).on_conflict_do_nothing(), wanted)

        names = writer.scalars(select(marks.c.recipient).distinct().where(marks.c.owner == owner))
        result.still_named = sorted(self._erased_names.intersection(names))
        result.other_owners = sorted(
            self._reader.scalars(select(marks.c.owner).distinct().where(marks.c.owner != owner))
        )
        return result

    def _add_records(self, records: list[Record]) -> None:
        query = rows.select_records(self._owner).where(marks.c.id.in_([record.id for record in records]))
        ours = {row["id"]: rows.as_record(row) for row in self._writer.execute(query).mappings()}
        new = [record for record in records if record.id not in ours]
        self._add_pictures({record.picture_sha256 for record in new})
        rows.insert_records(self._writer, self._owner, new)
        self._result.added += len(new)
        for record in records:
            if record.id in ours:
                self._reconcile(ours[record.id], record)

    def _add_pictures(self, hashes: set[str]) -> None:
        present = select(pictures.c.sha256).where(pictures.c.owner == self._owner, pictures.c.sha256.in_(hashes))
        missing = hashes.difference(self._writer.scalars(present))
        theirs = select(pictures).where(pictures.c.owner == self._owner, pictures.c.sha256.in_(missing))
        for row in self._reader.execute(theirs).mappings():
            rows.insert_new(self._writer, pictures, **row)
        if inspect(self._reader).has_table(stills.name):
            further = select(stills).where(stills.c.owner == self._owner, stills.c.sha256.in_(hashes))
            ordered = self._reader.execute(further.order_by(stills.c.sha256, stills.c.number))
            for sha256, group in itertools.groupby(ordered, lambda row: row.sha256):
                rows.insert_stills(self._writer, self._owner, sha256, [row.thumbnail for row in group])

    def _reconcile(self, ours: Record, theirs: Record) -> None:
        self._result.known += 1
        if ours.erased != theirs.erased:
            self._erased_names.update(filter(None, (ours.recipient, theirs.recipient)))
            if theirs.erased:
                self._result.erased += rows.erase_records(self._writer, self._owner, id=ours.id)
            theirs = dataclasses.replace(theirs, recipient=ours.recipient, erased=ours.erased)
        if ours != theirs:
            raise LedgerError(f"the two ledgers disagree about the record {ours.id}, so nothing was merged")

    def _theirs(self, table: Table) -> Iterator[Sequence[RowMapping]]:
        """The owner's rows, some at a time, as far as the other ledger's version has that table and its columns."""
        inspector = inspect(self._reader)
        if inspector.has_table(table.name):
            columns = [table.c[column["name"]] for column in inspector.get_columns(table.name)]
            query = select(*columns).where(table.c.owner == self._owner)
            yield from (
                self._reader.execute(query.execution_options(yield_per=rows.ROWS_AT_ONCE)).mappings().partitions()
            )
