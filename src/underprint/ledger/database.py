"""The database behind a ledger, with every owner's rows."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Executable, Row, text
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from underprint.atomic import StrPath
from underprint.errors import LedgerError
from underprint.keys.line import looks_like_key
from underprint.ledger.engines import create_file, engine_for, is_url, public_name
from underprint.ledger.migrations import migrate, version_of
from underprint.ledger.schema import VERSION


class Database:
    """An open database. Safe across threads, forks and pickling.

    Args:
        create: make the ledger if there is none.
        upgrade: migrate an older ledger. Without this it is left as it is, and may lack tables and columns.

    Attributes:
        name: its path, or its URL without the password.
        path: its file, if it is in SQLite.
        is_new: whether there was no ledger until now.
    """

    def __init__(self, location: StrPath, create: bool = True, *, upgrade: bool = True) -> None:
        if not isinstance(location, str | os.PathLike) or not os.fspath(location) or looks_like_key(str(location)):
            raise LedgerError("a ledger is named by a file's path or a postgresql:// URL")
        location = os.fspath(location)
        self.name = public_name(location)
        self.path = None if is_url(location) else Path(location).absolute()
        if self.path and not os.path.lexists(self.path):
            if not create:
                raise LedgerError(f"there is no ledger at {self.name}")
            create_file(self.path)
        self._location = str(self.path or location)
        self._engine = engine_for(self._location)
        self._process, self._writer = os.getpid(), threading.Lock()

        with self.reading() as connection:
            version = version_of(connection)
        if not version and not create:
            raise LedgerError(f"there is no ledger at {self.name}")
        self.is_new = not version
        if upgrade and version < VERSION:
            with self.writing("upgrade" if version else "write") as connection:
                migrate(connection)

    def rows(self, query: Executable | str, /, **values: object) -> Sequence[Row[Any]]:
        """The answer to one query. SQL that is given as text names its values as `:name`."""
        with self.reading() as connection:
            return connection.execute(text(query) if isinstance(query, str) else query, values).all()

    def value(self, query: Executable) -> Any:
        """The first column of the first row, or None."""
        with self.reading() as connection:
            return connection.scalar(query)

    def run(self, statement: Executable | str, /, **values: object) -> int:
        """Commit one statement, and give the number of rows that it changed."""
        with self.writing() as connection:
            return connection.execute(text(statement) if isinstance(statement, str) else statement, values).rowcount

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A connection that sees one moment's state. In SQLite, writers wait for it."""
        with self._connected("read") as connection:
            if self.path:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self, verb: str = "write") -> Iterator[Connection]:
        """A transaction that is on the disk when the block ends, or is undone if it raises."""
        # SQLite has one writer, and its waiters poll; threads queue here instead.
        with self._connected(verb) as connection, self._writer if self.path else nullcontext(), connection.begin():
            if self.path:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _connected(self, verb: str) -> Iterator[Connection]:
        if self._process != os.getpid():  # a forked child must not use its parent's sockets or lock
            self._engine.dispose(close=False)
            self._process, self._writer = os.getpid(), threading.Lock()
        try:
            with self._engine.connect() as connection:
                yield connection
        except (SQLAlchemyError, LedgerError) as error:
            cause = str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]
            # Not chained: the driver's error holds the connection's settings.
            raise LedgerError(f"cannot {verb} the ledger {self.name}: {cause}") from None

    def __reduce__(self) -> tuple[type[Database], tuple[str, bool]]:
        return Database, (self._location, False)

    def __repr__(self) -> str:
        return f"<Database {self.name}>"
