"""From a ledger's path or URL to connections. No message from here holds a password."""

from __future__ import annotations

import contextlib
import os
import sqlite3
from pathlib import Path, PurePath
from urllib.parse import quote

from sqlalchemy import URL, Engine, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError

from underprint.errors import LedgerError
from underprint.extras import need_extra

_PATIENCE_SECONDS = 120
_CONNECT_SECONDS = 10


def is_url(location: str) -> bool:
    return "://" in location


def public_name(location: str) -> str:
    """The location as it may be shown."""
    if not is_url(location):
        return location
    url = _parsed(location)
    return URL.create("postgresql", url.username, None, url.host, url.port, url.database).render_as_string()


def engine_for(location: str) -> Engine:
    return _postgres_engine(_parsed(location)) if is_url(location) else _sqlite_engine(Path(location))


def create_file(path: Path) -> None:
    """Make an empty SQLite file if there is none. It will name people, so only its owner may read it."""
    try:
        with contextlib.suppress(FileExistsError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600, exist_ok=False)
    except OSError as error:
        raise LedgerError(f"cannot make the ledger {path}: {error.strerror}") from error


def sqlite_uri(path: PurePath) -> str:
    """A URI that opens an absolute path, but never creates it.

    SQLite takes no host in a URI, so the server of a Windows network path stays in the path: file:////server/share.
    """
    name = path.as_posix()
    return f"file://{'' if name.startswith('/') else '/'}{quote(os.fsencode(name), safe='/:')}?mode=rw"


def _sqlite_engine(path: Path) -> Engine:
    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(sqlite_uri(path), timeout=_PATIENCE_SECONDS, isolation_level=None, uri=True)
        # No write-ahead log: what is committed is in the one file, however it is later copied or moved.
        for setting in ("synchronous = EXTRA", "fullfsync = ON", "secure_delete = ON", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {setting}")
        return connection

    return create_engine("sqlite://", creator=connect, poolclass=NullPool, hide_parameters=True)


def _postgres_engine(url: URL) -> Engine:
    need_extra("postgres", "a PostgreSQL ledger")
    query = {"connect_timeout": str(_CONNECT_SECONDS), **url.query}
    return create_engine(
        url.set(drivername="postgresql+psycopg", query=query), pool_pre_ping=True, hide_parameters=True
    )


def _parsed(location: str) -> URL:
    # With a second "@", part of the password would be taken for the host, and be shown.
    if location.startswith(("postgresql://", "postgres://")) and location.count("@") <= 1:
        with contextlib.suppress(ArgumentError, ValueError):
            return make_url(location)
    raise LedgerError(
        "a ledger is a file's path, or a URL like postgresql://user@host/database, with any other @ as %40"
    )
