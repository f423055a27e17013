"""The rows that a service keeps beside the records."""

import pytest

import underprint as up
from underprint.ledger import Ledger, LedgerError, schema
from underprint.ledger.manifests import public_manifest, public_manifest_ids
from underprint.service.accounts import Accounts
from underprint.service.vault import Vault

HOST_KEY, NEW_HOST_KEY = up.Key(b"h" * 32), up.Key(b"n" * 32)


@pytest.fixture
def database(workspace, ledger_location, key):
    with Ledger(ledger_location) as ledger:
        for owner in ("ann", "bo"):
            Accounts(ledger.database).add_owner(owner, owner.title())
            Accounts(ledger.database).issue_token(owner, "Laptop")
            Vault(ledger.database, HOST_KEY).add(owner, key, "First")
        yield ledger.database


def test_a_key_is_renamed_and_retired_for_its_owner_alone(database, key):
    vault = Vault(database, HOST_KEY)
    assert vault.rename("ann", key.fingerprint, "Spring") and vault.retire("ann", key.fingerprint)
    assert not vault.rename("ann", "0" * 32, "None")
    states = [(each.label, bool(each.retired_at), each.key) for owner in ("ann", "bo") for each in vault.keys_of(owner)]
    assert states == [("Spring", True, key), ("First", False, key)]
    assert vault.retire("ann", key.fingerprint, False) and vault.keys_of("ann")[0].retired_at is None


def test_keys_are_sealed_again_all_or_none(database, key):
    vault, left_running = Vault(database, HOST_KEY), Vault(database, HOST_KEY)
    assert vault.reseal(NEW_HOST_KEY) == 2
    assert [each.key for each in Vault(database, NEW_HOST_KEY).keys_of("bo")] == [key]
    with pytest.raises(LedgerError, match="another host key"):
        left_running.add("ann", up.Key(bytes(32)), "Second")
    database.run(schema.hosted_keys.update().where(schema.hosted_keys.c.owner == "bo").values(sealed=b"\1" * 40))
    with pytest.raises(LedgerError, match="damaged"):
        vault.reseal(HOST_KEY)
    assert [each.key for each in Vault(database, NEW_HOST_KEY).keys_of("ann")] == [key]


def test_a_removed_owner_leaves_no_row_and_no_public_manifest(database, key):
    for owner in ("ann", "bo"):
        ledger = Ledger(database, owner=owner)
        binding = ledger.mark("photo.jpg", key, recipient="Cy", fresh=True).record.payload
        ledger.store_manifest(binding, f"urn:{owner}", b"manifest")
    Vault(database, HOST_KEY).allow("bo", key.fingerprint, public=None, public_manifests=True)
    assert public_manifest_ids(database, binding) == ["urn:bo"]
    assert [public_manifest(database, id) for id in ("urn:bo", "urn:ann", "\0")] == [b"manifest", None, None]

    assert [Accounts(database).remove_owner("bo") for _ in range(2)] == [True, False]
    tables = (table for table in schema.metadata.sorted_tables if "owner" in table.c)
    assert {row.owner for table in tables for row in database.rows(table.select())} == {"ann"}
    assert public_manifest(database, "urn:bo") is None
