"""Records as rows, and the writes that marking, merging and migrating share. Each runs in its caller's transaction."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, Table, and_, exists, func, select, true

from underprint.ledger.records import FIELDS, Record, search_columns, timestamp
from underprint.ledger.schema import copies, deleted_marks, latest_marks, manifests, marks, pictures, stills

ROWS_AT_ONCE = 500


def matching(table: Table, **values: object) -> ColumnElement[bool]:
    """The condition that these columns have these values."""
    return and_(true(), *(table.c[name] == value for name, value in values.items()))


def select_records(owner: str, **values: object) -> Select[Any]:
    return select(*(marks.c[name] for name in FIELDS)).where(matching(marks, owner=owner, **values))


def as_record(row: Mapping[Any, Any]) -> Record:
    fields = {name: row[name] for name in FIELDS if name in row}
    fields["marked_at"] = datetime.fromisoformat(fields["marked_at"])
    return Record(**fields)


def as_row(owner: str, record: Record) -> dict[str, Any]:
    stored = {"owner": owner, "marked_at": timestamp(record.marked_at)}
    return vars(record) | stored | search_columns(record.picture_name, record.recipient)


def upsert(connection: Connection, table: Table) -> Any:
    """An INSERT that can be told what to do `on_conflict`, which each database offers through its own dialect."""
    if connection.dialect.name == "sqlite":
        from sqlalchemy.dialects import sqlite

        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)


def insert_new(connection: Connection, table: Table, **values: object) -> bool:
    """Insert a row unless it would repeat a key, and say whether it was new."""
    statement = upsert(connection, table).on_conflict_do_nothing().execution_options(preserve_rowcount=True)
    return bool(connection.execute(statement, values).rowcount)


def lock_picture(connection: Connection, owner: str, sha256: str) -> None:
    """Make others who would write this picture's marks wait. SQLite has only one writer anyway."""
    connection.execute(
        select(pictures.c.sha256).where(matching(pictures, owner=owner, sha256=sha256)).with_for_update()
    )


def insert_stills(connection: Connection, owner: str, sha256: str, thumbnails: Sequence[bytes]) -> None:
    """A picture's further thumbnails, unless it has some already."""
    if thumbnails and not connection.scalar(select(exists().where(matching(stills, owner=owner, sha256=sha256)))):
        named = {"owner": owner, "sha256": sha256}
        rows = [named | {"number": number, "thumbnail": each} for number, each in enumerate(thumbnails, 1)]
        connection.execute(stills.insert(), rows)


def insert_records(connection: Connection, owner: str, records: list[Record]) -> None:
    if not (rows := [as_row(owner, record) for record in records]):
        return
    connection.execute(marks.insert(), rows)
    latest = upsert(connection, latest_marks)
    connection.execute(
        latest.on_conflict_do_update(
            index_elements=list(latest_marks.primary_key),
            set_={"id": latest.excluded.id, "marked_at": latest.excluded.marked_at},
            where=latest_marks.c.marked_at < latest.excluded.marked_at,
        ),
        [{column.name: row[column.name] for column in latest_marks.c} for row in rows],
    )


def erase_records(connection: Connection, owner: str, **values: object) -> int:
    statement = marks.update().values(recipient=None, recipient_folded=None, erased=True)
    return connection.execute(statement.where(matching(marks, owner=owner, **values))).rowcount


def delete_record(connection: Connection, owner: str, id: str) -> bool:
    """Delete a record with its manifests, and its thumbnails if no other needs them. Says whether there was one."""
    sha256 = connection.scalar(select(marks.c.picture_sha256).where(matching(marks, owner=owner, id=id)))
    if sha256 is None:
        return False
    lock_picture(connection, owner, sha256)
    for table, column in ((marks, "id"), (copies, "id"), (manifests, "binding")):
        connection.execute(table.delete().where(matching(table, owner=owner, **{column: id})))
    insert_new(connection, deleted_marks, owner=owner, id=id)
    rebuild_latest_marks(connection, owner=owner, picture_sha256=sha256)
    needed = exists().where(matching(marks, owner=owner, picture_sha256=sha256))
    for table in (stills, pictures):
        connection.execute(table.delete().where(matching(table, owner=owner, sha256=sha256), ~needed))
    return True


def rebuild_latest_marks(connection: Connection, **values: object) -> None:
    """Work `latest_marks` out again from the marks whose columns have these values."""
    names = latest_marks.c.keys()
    group = [marks.c[column.name] for column in latest_marks.primary_key]
    rank = func.row_number().over(partition_by=group, order_by=marks.c.marked_at.desc()).label("rank")
    ranked = select(*(marks.c[name] for name in names), rank).where(matching(marks, **values)).subquery()
    connection.execute(latest_marks.delete().where(matching(latest_marks, **values)))
    newest = select(*(ranked.c[name] for name in names)).where(ranked.c.rank == 1)
    connection.execute(latest_marks.insert().from_select(names, newest))
