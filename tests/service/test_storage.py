"""The service's own SQL, on SQLite, and on PostgreSQL too where a test server is named."""

import contextlib
import sqlite3
from pathlib import Path

import pytest

from underprint.errors import OptionError
from underprint.keys import Key
from underprint.service import manifests
from underprint.service.host import Host
from underprint.service.vault import MAX_KEYS


def test_owners_keys_tokens_and_manifests_outlast_a_backup(ledger_location, tmp_path, photo):
    host = Host(ledger_location, tmp_path / "host.key")
    host.add_owner("studio", "Acme Studio")
    secret, token = host.accounts.issue_token("studio", "Laptop")
    (hosted,) = host.vault.keys_of("studio")
    binding = host.ledger_address("studio").open().mark(photo, hosted.key).record.payload
    host.ledger("studio").store_manifest(binding, "urn:c2pa:a", b"store")
    host.vault.allow("studio", hosted.fingerprint, public=True, public_manifests=None)
    assert manifests.manifest_ids(host, None, binding) == []
    host.vault.allow("studio", hosted.fingerprint, public=None, public_manifests=True)

    host.ledger("studio").backup(tmp_path / "backup.db")
    for each in (host, Host(str(tmp_path / "backup.db"), tmp_path / "host.key")):
        assert each.accounts.token_for(secret) == token
        assert [(key.key, key.owner_name) for key in each.vault.public_keys()] == [(hosted.key, "Acme Studio")]
        assert manifests.manifest_ids(each, None, binding) == ["urn:c2pa:a"]
        assert manifests.manifest_store(each, None, "urn:c2pa:a") == b"store"
        assert manifests.manifest_store(each, None, "\0") is None
        each.database.close()


def test_a_ledger_of_version_2_keeps_its_owners_keys_and_tokens(tmp_path, key):
    with contextlib.closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript((Path(__file__).parent / "vectors" / "ledger-2.sql").read_text("utf-8"))
    Key(bytes(range(1, 33))).save(tmp_path / "host.key")
    host = Host(str(tmp_path / "old.db"), tmp_path / "host.key")
    (hosted,) = host.vault.public_keys()
    assert (hosted.key, hosted.owner_name, hosted.label) == (key, "Acme Studio", "Campaign")
    assert host.accounts.token_for("upt1_for-tests-only").owner == "studio"
    assert len(host.vault.keys_of("default")) == 1


def test_the_number_of_keys_is_bounded(tmp_path, key):
    host = Host(str(tmp_path / "ledger.db"), tmp_path / "host.key")
    for _ in range(MAX_KEYS - 1):
        host.vault.add("default", key.generate(), "More")
    with pytest.raises(OptionError, match=f"at most {MAX_KEYS} keys"):
        host.vault.add("default", key, "One too many")
