import dataclasses
import itertools
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from underprint.ledger import Ledger, LedgerError, MergeResult, Record

NAMES = ["Zoë", "Zoe", "zoë"]
numbers = itertools.count()


def add(ledger, recipient):
    record = Record(f"{next(numbers):016x}", "f" * 32, "0" * 64, "a.jpg", recipient, False, datetime.now(UTC))
    ledger.add(record, b"thumbnail")
    return record


def test_a_merge_brings_all_that_tracing_needs_and_changes_only_one_side(workspace, ledger_location, key):
    theirs = Ledger("theirs.db")
    copy = theirs.mark("photo.jpg", key, recipient="Ann")
    theirs.store_manifest(copy.record.payload, "urn:1", b"manifest")
    add(theirs.for_owner("studio"), "Bo")
    before = Path("theirs.db").read_bytes()
    with Ledger(ledger_location) as ours:
        own = ours.mark("photo.jpg", key, recipient="Ann")
        assert ours.merge("theirs.db") == MergeResult(added=1, other_owners=["studio"])
        assert ours.merge("theirs.db") == MergeResult(known=1, other_owners=["studio"])
        assert [ours.trace(each.data, key).record for each in (copy, own)] == [copy.record, own.record]
        assert ours.manifest("urn:1") == b"manifest"
        assert ours.mark("photo.jpg", key, recipient="Ann").record == copy.record
        assert Path("theirs.db").read_bytes() == before
        assert theirs.merge(ledger_location).added == 1


def test_an_erased_person_who_has_further_records_is_pointed_out(workspace):
    ours = Ledger("ours.db")
    add(ours, "Ann")
    ours.backup("theirs.db")
    ours.erase("Ann")
    add(Ledger("theirs.db"), "Ann")
    assert ours.merge("theirs.db") == MergeResult(added=1, known=1, still_named=["Ann"])


def test_ledgers_that_disagree_about_an_id_are_not_merged(workspace):
    ours, theirs = Ledger("ours.db"), Ledger("theirs.db")
    record = add(ours, "Ann")
    add(theirs, "Cy")
    theirs.add(dataclasses.replace(record, recipient="Bo"), b"")
    with pytest.raises(LedgerError, match=f"disagree about the record {record.id}"):
        ours.merge("theirs.db")
    assert list(ours.records()) == [record]


@settings(max_examples=12, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.sampled_from(["add", "add", "erase", "delete", "merge"]), st.booleans(), st.sampled_from(NAMES)),
        min_size=6,
        max_size=14,
    )
)
def test_after_any_history_both_sides_agree_and_nothing_removed_comes_back(workspace, steps):
    owner = str(next(numbers))
    ledgers, expected = [Ledger(f"{side}.db", owner=owner) for side in (0, 1)], {}
    for action, side, name in [*steps, ("merge", False, ""), ("merge", True, "")]:
        ledger = ledgers[side]
        if action == "add":
            expected[add(ledger, name).id] = name
        elif action == "merge":
            ledger.merge(f"{1 - side}.db")
        elif action == "erase":
            expected |= {record.id: None for record in ledger.records(recipient=name) if record.id in expected}
            ledger.erase(name)
        elif record := next(ledger.records(), None):
            ledger.delete(record.id)
            expected.pop(record.id, None)
    assert [{record.id: record.recipient for record in ledger.records()} for ledger in ledgers] == [expected] * 2
