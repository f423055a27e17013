"""Bringing an empty database or an older ledger up to the schema, in one transaction.

Missing tables and columns are made from `schema`. Rows that a version must rewrite get a function in `_REWRITES`.
"""

from __future__ import annotations

from collections.abc import Callable

from sqlalchemy import Connection, bindparam, func, inspect, select
from sqlalchemy.schema import CreateColumn

from underprint.errors import LedgerError
from underprint.ledger import schema
from underprint.ledger.records import search_columns
from underprint.ledger.rows import ROWS_AT_ONCE, rebuild_latest_marks
from underprint.ledger.schema import marks, versions

_MIGRATION_LOCK = 0x756E6465  # any number that all writers agree on


def version_of(connection: Connection) -> int:
    """The ledger's version; 0 if the database is not yet a ledger."""
    tables = inspect(connection).get_table_names()
    if versions.name not in tables:
        if tables and (connection.dialect.name == "sqlite" or set(tables) & set(schema.metadata.tables)):
            raise LedgerError("it is another program's database")
        return 0
    version: int = connection.execute(select(func.max(versions.c.version))).scalar_one()
    if version > schema.VERSION:
        raise LedgerError(f"it is of version {version}, which needs a newer Underprint")
    return version


def migrate(connection: Connection) -> None:
    """Apply what is missing, within the caller's write transaction."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    done = version_of(connection)
    schema.metadata.create_all(connection)
    _add_missing_columns(connection)
    for version in range(done + 1, schema.VERSION + 1):
        for rewrite in _REWRITES.get(version, ()):
            rewrite(connection)
        connection.execute(versions.insert().values(version=version))


def _add_missing_columns(connection: Connection) -> None:
    for table in schema.metadata.sorted_tables:
        present = {column["name"] for column in inspect(connection).get_columns(table.name)}
        for column in table.columns:
            if column.name not in present:
                definition = CreateColumn(column).compile(connection)
                connection.exec_driver_sql(f"ALTER TABLE {table.name} ADD COLUMN {definition}")


def _fold_names_again(connection: Connection) -> None:
    update = marks.update().where(marks.c.owner == bindparam("its_owner"), marks.c.id == bindparam("its_id"))
    for rows in connection.execute(select(marks).execution_options(yield_per=ROWS_AT_ONCE)).partitions():
        changes = [
            {"its_owner": row.owner, "its_id": row.id, **columns}
            for row in rows
            if (columns := search_columns(row.picture_name, row.recipient))
            != {"picture_folded": row.picture_folded, "recipient_folded": row.recipient_folded}
        ]
        if changes:
            connection.execute(update, changes)


_REWRITES: dict[int, tuple[Callable[[Connection], None], ...]] = {3: (_fold_names_again, rebuild_latest_marks)}
