"""Copying a whole ledger, between files and servers alike."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from sqlalchemy import select

from underprint.atomic import StrPath, drafting
from underprint.errors import LedgerError
from underprint.ledger.database import Database
from underprint.ledger.engines import is_url
from underprint.ledger.rows import ROWS_AT_ONCE
from underprint.ledger.schema import metadata, versions


def back_up(source: Database, destination: StrPath) -> None:
    """Copy one moment's state to a new file or an empty PostgreSQL database, whole or not at all."""
    if is_url(os.fspath(destination)):
        return _copy(source, destination)
    try:
        if os.path.lexists(destination):
            raise FileExistsError
        with drafting(Path(destination)) as draft:
            return _copy(source, draft)
    except FileExistsError as error:
        raise LedgerError(f"{destination} already exists, and a backup never replaces a file") from error
    except OSError as error:
        raise LedgerError(f"cannot write {destination}: {error.strerror}") from error


def _copy(source: Database, destination: StrPath) -> None:
    with contextlib.closing(Database(destination)) as target, source.reading() as reader, target.writing() as writer:
        tables = [table for table in metadata.sorted_tables if table is not versions]
        if any(writer.execute(select(table).limit(1)).first() for table in tables):
            raise LedgerError("it is not empty")
        for table in tables:
            rows = reader.execute(select(table).execution_options(yield_per=ROWS_AT_ONCE))
            for some in rows.mappings().partitions():
                writer.execute(table.insert(), [dict(row) for row in some])
