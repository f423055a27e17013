"""The ledger's tables, as the steps that build them. A ledger's version is the number of steps it has had.

To add or change a table, append a tuple of SQL statements to `MIGRATIONS`; never edit a released one. The statements
must suit SQLite and PostgreSQL alike: use TEXT, BIGINT, BOOLEAN and `{blob}`, and draw ids rather than count them.
Missing steps are applied in one transaction when a ledger is opened, and a backup copies every table that they make.
Reach your tables through `Ledger.database`, with `rows`, `run` and `writing`.
"""

from __future__ import annotations

from sqlalchemy import Connection, inspect, text

from underprint.errors import LedgerError

VERSION_TABLE = "ledger_version"

MIGRATIONS: list[tuple[str, ...]] = [
    (
        """CREATE TABLE pictures (
            owner TEXT NOT NULL,
            sha256 TEXT NOT NULL,
            thumbnail {blob} NOT NULL,
            PRIMARY KEY (owner, sha256))""",
        """CREATE TABLE marks (
            owner TEXT NOT NULL,
            id TEXT NOT NULL,
            key_fingerprint TEXT NOT NULL,
            picture_sha256 TEXT NOT NULL,
            picture_name TEXT NOT NULL,
            recipient TEXT,
            erased BOOLEAN NOT NULL,
            marked_at TEXT NOT NULL,
            picture_folded TEXT NOT NULL,
            recipient_folded TEXT,
            PRIMARY KEY (owner, id),
            FOREIGN KEY (owner, picture_sha256) REFERENCES pictures (owner, sha256))""",
        "CREATE INDEX marks_by_picture ON marks (owner, picture_sha256, recipient)",
        "CREATE INDEX marks_by_time ON marks (owner, marked_at, id)",
        """CREATE TABLE manifests (
            owner TEXT NOT NULL,
            id TEXT NOT NULL,
            binding TEXT NOT NULL,
            manifest {blob} NOT NULL,
            stored_at TEXT NOT NULL,
            PRIMARY KEY (owner, id))""",
        "CREATE INDEX manifests_by_binding ON manifests (binding, owner)",
    ),
    (  # the service's
        "CREATE TABLE owners (id TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, created_at TEXT NOT NULL)",
        """CREATE TABLE tokens (
            id TEXT PRIMARY KEY,
            owner TEXT NOT NULL REFERENCES owners (id),
            sha256 TEXT NOT NULL UNIQUE,
            label TEXT NOT NULL,
            created_at TEXT NOT NULL)""",
        """CREATE TABLE hosted_keys (
            owner TEXT NOT NULL REFERENCES owners (id),
            fingerprint TEXT NOT NULL,
            label TEXT NOT NULL,
            sealed {blob} NOT NULL,
            sealed_by TEXT NOT NULL,
            registered_at TEXT NOT NULL,
            public BOOLEAN NOT NULL,
            public_manifests BOOLEAN NOT NULL,
            PRIMARY KEY (owner, fingerprint))""",
    ),
]

_MIGRATION_LOCK = 0x756E6465  # any number that all writers agree on


def version_of(connection: Connection) -> int:
    """How many migrations the database has had; 0 if it is not yet a ledger."""
    tables = inspect(connection).get_table_names()
    if VERSION_TABLE not in tables:
        if tables and connection.dialect.name == "sqlite":
            raise LedgerError("it is another program's database")
        return 0
    version: int = connection.execute(text(f"SELECT max(version) FROM {VERSION_TABLE}")).scalar_one()
    if version > len(MIGRATIONS):
        raise LedgerError(f"it is of version {version}, which needs a newer Underprint")
    return version


def migrate(connection: Connection) -> None:
    """Apply what is missing, within the caller's write transaction."""
    on_postgres = connection.dialect.name == "postgresql"
    if on_postgres:
        connection.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))
    done = version_of(connection)
    if not done:
        connection.execute(text(f"CREATE TABLE {VERSION_TABLE} (version BIGINT PRIMARY KEY)"))
    for version, statements in enumerate(MIGRATIONS[done:], done + 1):
        for statement in statements:
            connection.exec_driver_sql(statement.replace("{blob}", "BYTEA" if on_postgres else "BLOB"))
        connection.execute(text(f"INSERT INTO {VERSION_TABLE} VALUES (:version)"), {"version": version})
