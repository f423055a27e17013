"""Ledgers of every released version, in SQLite and in PostgreSQL."""

import contextlib
import dataclasses
import re
import sqlite3
from datetime import UTC, datetime
from pathlib import Path

import pytest
from PIL import Image
from sqlalchemy import inspect

import underprint as up
from underprint.ledger import Database, Ledger, LedgerError, migrations, schema
from underprint.ledger.accounts import AccountStore, Owner
from underprint.ledger.hosted_keys import HostedKeyStore

TESTS = Path(__file__).parents[1]
VECTORS = {
    1: TESTS / "ledger/vectors/ledger-1.sql",
    2: TESTS / "service/vectors/ledger-2.sql",
    3: TESTS / "ledger/vectors/ledger-3.sql",
}


def restore(version, location):
    """A vector is a dump of SQLite. PostgreSQL spells bytes and truth otherwise, and wants parents made first."""
    with contextlib.closing(sqlite3.connect(":memory:" if "://" in location else location)) as dump:
        dump.executescript(VECTORS[version].read_text("utf-8"))
        if "://" not in location:
            return
        import psycopg

        made = dump.execute("SELECT name, sql FROM sqlite_master WHERE sql NOT NULL ORDER BY type DESC").fetchall()
        with psycopg.connect(location) as server:
            for name, statement in sorted(made, key=lambda each: bool(re.search("REFERENCES|INDEX", each[1]))):
                server.execute(statement.replace("BLOB", "BYTEA"))
                if "TABLE" in statement:
                    for row in dump.execute(f"SELECT * FROM {name}"):
                        values = [str(value) if isinstance(value, int) else value for value in row]
                        server.execute(f"INSERT INTO {name} VALUES ({', '.join(['%s'] * len(row))})", values)


def shape(location):
    with contextlib.closing(Database(location)) as database, database.reading() as connection:
        found = inspect(connection)
        return {
            table: (
                [(column["name"], str(column["type"]), column["nullable"]) for column in found.get_columns(table)],
                found.get_pk_constraint(table)["constrained_columns"],
                sorted(index["column_names"] for index in found.get_indexes(table)),
            )
            for table in found.get_table_names()
        }


@pytest.mark.parametrize("version", range(1, schema.VERSION + 1))
def test_every_version_ends_with_the_tables_of_a_new_ledger(request, ledger_location, tmp_path, version):
    restore(version, ledger_location)
    new = request.getfixturevalue("new_postgres")() if "://" in ledger_location else tmp_path / "new.db"

    def without_keys_nullability(tables):  # SQLite lets a key that is not declared NOT NULL say that it may be
        return {
            name: ([(*column[:2], column[2] and column[0] not in key) for column in columns], key, indexes)
            for name, (columns, key, indexes) in tables.items()
        }

    assert without_keys_nullability(shape(ledger_location)) == without_keys_nullability(shape(new))


@pytest.mark.parametrize("version", [1, 3])
def test_old_records_stay_readable_and_their_ids_are_used_again(workspace, ledger_location, key, version):
    restore(version, ledger_location)
    with Ledger(ledger_location, create=False) as ledger:
        named, erased = ledger.record("0123456789abcdef"), ledger.record("fedcba9876543210")
        assert dataclasses.astuple(named)[1:] == (
            "5d4425efba6565a6e622d1737e8c098a",
            "7f87d065feedf40a6cf39eb2de3bb78eceb572e74ff1ae064bd995511eb40933",
            "shoot/coffee.jpg",
            "Zoë Müller",
            False,
            datetime(2027, 1, 2, 9, 30, tzinfo=UTC),
            None,
        )
        assert (erased.recipient, erased.erased) == (None, True)
        assert (ledger.search("zoe muller").records, ledger.key_fingerprints()) == ([named], [key.fingerprint])
        assert ledger.manifest(*ledger.manifest_ids(named.payload)) == b"a manifest store"
        assert ledger.trace(up.mark(Image.open("photo.jpg"), key, payload=named.payload), key).record == named
        assert ledger.mark("photo.jpg", key, recipient="Zoë Müller").record == named


def test_a_host_of_version_2_keeps_its_owners_and_keys(ledger_location):
    restore(2, ledger_location)
    with contextlib.closing(Database(ledger_location)) as database:
        assert AccountStore(database).owners()[1] == Owner("studio", "Acme Studio")
        (key,) = HostedKeyStore(database).keys(owner="studio")
        assert (key.label, key.retired_at, key.sealed[:3]) == ("Campaign", None, b"\x01\x1d\x3e")


def test_what_version_3_added_stays_readable(workspace, ledger_location):
    restore(3, "other.db")
    with Ledger(ledger_location) as ledger:
        assert ledger.merge("other.db").added == 3
        record = ledger.record_of_file("c" * 64)
        assert (record.recipient, record.made_from) == ("Bo", "0123456789abcdef")
        assert ledger.database.rows(schema.deleted_marks.select()) == [("default", "dddddddddddddddd")]


def test_an_old_ledger_is_merged_without_being_upgraded(workspace):
    restore(1, "old.db")
    before, ledger = Path("old.db").read_bytes(), Ledger("new.db")
    assert (ledger.merge("old.db").added, len(ledger.search("zoe").records)) == (2, 1)
    assert Path("old.db").read_bytes() == before


def test_an_upgrade_is_whole_or_not_at_all_and_a_newer_ledger_is_refused(ledger_location, monkeypatch):
    restore(1, ledger_location)
    with monkeypatch.context() as patch, pytest.raises(LedgerError, match="cannot upgrade"):
        patch.setitem(migrations._REWRITES, 3, (lambda connection: connection.exec_driver_sql("NONSENSE"),))
        Ledger(ledger_location)
    with contextlib.closing(Database(ledger_location, upgrade=False)) as database:
        with database.reading() as connection:
            assert (migrations.version_of(connection), inspect(connection).has_table("owners")) == (1, False)
        database.run(schema.versions.insert().values(version=schema.VERSION + 1))
    with pytest.raises(LedgerError, match="newer Underprint"):
        Ledger(ledger_location)
