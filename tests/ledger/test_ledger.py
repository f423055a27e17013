import contextlib
import dataclasses
import io
import os
import pickle
import secrets
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePosixPath, PureWindowsPath

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps
from sqlalchemy import event

import underprint as up
from underprint.ledger import Ledger, LedgerError, Record, rows, schema
from underprint.ledger.engines import sqlite_uri
from underprint.ledger.records import folded
from underprint.watermark.instant.format import message


@pytest.fixture
def ledger(workspace, ledger_location):
    with Ledger(ledger_location) as ledger:
        yield ledger


@pytest.fixture
def file_ledger(workspace):
    return Ledger("ledger.db")


def add(ledger, recipient, name="a.jpg", second=0):
    moment = datetime(2027, 1, 1, tzinfo=UTC) + timedelta(seconds=second)
    record = Record(secrets.token_hex(8), "f" * 32, "0" * 64, name, recipient, False, moment)
    ledger.add(record, b"thumbnail")
    return record


def opened(copy):
    return Image.open(io.BytesIO(copy.data))


def test_an_edited_copy_is_traced_to_its_recipient(ledger, key):
    ledger.mark("photo.jpg", key, recipient="Bo")
    copy = ledger.mark_file("photo.jpg", "acme.png", key, recipient=" Acme\u00a0 Ltd")
    leak = ImageOps.mirror(Image.open("acme.png")).rotate(14, Image.BICUBIC).crop((90, 60, 520, 350))
    trace = ledger.trace(leak, [up.Key(bytes(32)), key])
    assert (trace.status, trace.recipient, trace.record) == ("traced", "Acme Ltd", copy.record)
    assert trace.record.picture_name == "photo.jpg"
    assert max(Image.open(io.BytesIO(ledger.thumbnail(copy.record))).size) == 320


@pytest.mark.parametrize("first_is_recorded", [True, False])
def test_a_copy_marked_again_is_traced_to_whoever_got_it_last(file_ledger, key, first_is_recorded):
    newer = up.Key(bytes(32))
    if first_is_recorded:
        file_ledger.mark_file("photo.jpg", "first.png", key, recipient="Acme")
    else:
        up.mark_file("photo.jpg", "first.png", key, payload="archive")
    again = file_ledger.mark("first.png", newer, recipient="Beta").data
    assert [file_ledger.trace(again, keys).recipient for keys in ([key, newer], [newer, key])] == ["Beta", "Beta"]


def test_nobody_is_named_beside_a_mark_that_cannot_be_read(file_ledger, key, monkeypatch):
    newer = up.Key(bytes(32))
    again = file_ledger.mark(file_ledger.mark("photo.jpg", key, recipient="Acme").data, newer, recipient="Beta").data
    unseal = message.unseal
    monkeypatch.setattr(message, "unseal", lambda tried, *rest: None if tried == newer else unseal(tried, *rest))
    trace = file_ledger.trace(again, [key, newer])
    assert (trace.status, trace.recipient) == ("no id", None)


def test_a_copy_that_cannot_be_written_is_not_recorded(file_ledger, key, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anywhere
    with pytest.raises(up.PictureError, match="Permission denied"):
        file_ledger.mark_file("photo.jpg", "locked/copy.jpg", key, recipient="Acme")
    assert not file_ledger.search().records


def test_a_repeat_has_the_same_id_and_no_second_record(ledger, key):
    first, again = (ledger.mark("photo.jpg", key, recipient="Ann") for _ in range(2))
    assert (again.record, again.data) == (first.record, first.data)
    assert ledger.mark("photo.jpg", up.Key(bytes(32)), recipient="Ann").record.id != first.record.id
    assert len(ledger.search().records) == 2


def test_a_run_that_loses_the_race_for_an_id_takes_the_winners(ledger, key, monkeypatch):
    first = ledger.mark("photo.jpg", key, recipient="Ann")
    monkeypatch.setattr(ledger, "records_of", lambda *_: [])  # as it was before the other run committed
    second = ledger.mark("photo.jpg", key, recipient="Ann", name="elsewhere.jpg")
    assert (second.record, second.data, ledger.search().records) == (first.record, first.data, [first.record])


def test_writers_at_once_agree_on_one_id(ledger):
    add(ledger, "Bo")
    moment = datetime.now(UTC)
    rivals = [Record(secrets.token_hex(8), "f" * 32, "0" * 64, "a.jpg", "Ann", False, moment) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        winners = set(pool.map(lambda record: ledger.add_copy(record, b"", record.id), rivals))
    assert len(winners) == 1 and winners == set(ledger.records("ann"))


@pytest.mark.parametrize("kind", ["array", "floats", "image", "inks"])
def test_a_picture_in_memory_is_marked_and_keeps_its_id(file_ledger, key, kind):
    image = Image.open("photo.jpg").crop((0, 0, 400, 300))
    image.info["icc_profile"] = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    picture = {
        "array": np.asarray(image),
        "floats": np.asarray(image, np.float32) / 255,
        "image": image,
        "inks": Image.fromarray(np.asarray(image)).convert("CMYK"),
    }[kind]
    copy = file_ledger.mark(picture, key, recipient="Ann")
    assert copy.format == ("PNG" if kind in ("array", "image") else "TIFF")
    assert file_ledger.trace(copy.data, key).recipient == "Ann"
    assert file_ledger.mark_file(picture.copy(), "a.tif", key, recipient="Ann").record == copy.record
    if kind == "image":
        assert opened(copy).info["icc_profile"] == image.info["icc_profile"]
        assert file_ledger.mark(ImageOps.mirror(image), key, recipient="Ann").record.id != copy.record.id


def test_a_mark_on_other_content_or_by_another_key_names_nobody(file_ledger, key, other_photo):
    payload, other_key = file_ledger.mark("photo.jpg", key, recipient="Ann").record.payload, up.Key(bytes(32))
    moved = file_ledger.trace(up.mark(Image.open(io.BytesIO(other_photo)), key, payload=payload), key)
    assert (moved.status, moved.content_matches, moved.recipient) == ("other content", False, None)
    reissued = file_ledger.trace(up.mark(Image.open("photo.jpg"), other_key, payload=payload), [key, other_key])
    assert (reissued.status, reissued.record) == ("unknown id", None)


def test_averaged_copies_never_name_a_bystander(file_ledger, key):
    names = [f"person {number}" for number in range(6)]
    copies = [np.asarray(opened(file_ledger.mark("photo.jpg", key, recipient=name)), float) for name in names]
    for count, weights in ((2, None), (2, (3, 1)), (3, None), (4, None)):
        blend = np.rint(np.average(copies[:count], 0, weights)).astype(np.uint8)
        trace = file_ledger.trace(blend, key)
        assert trace.detection.found
        assert trace.recipient in (None, *names[:count])


def test_no_file_appears_unless_it_was_recorded(file_ledger, key):
    file_ledger.database.run("CREATE TRIGGER no BEFORE INSERT ON marks BEGIN SELECT RAISE(ABORT, 'disk is full'); END")
    with pytest.raises(LedgerError, match="disk is full"):
        file_ledger.mark_file("photo.jpg", "copy.jpg", key, recipient="Ann")
    assert not Path("copy.jpg").exists()
    assert file_ledger.database.rows("SELECT * FROM pictures") == []


def test_an_owner_reaches_nothing_of_another(ledger, key):
    copy, stranger = ledger.mark("photo.jpg", key, recipient="Ann"), ledger.for_owner("stranger")
    ledger.store_manifest(copy.record.payload, "urn:1", b"manifest")
    assert stranger.trace(copy.data, key).status == "unknown id"
    assert (stranger.record(copy.record.id), stranger.thumbnail(copy.record)) == (None, None)
    assert (stranger.search().records, stranger.erase("Ann")) == ([], 0)
    assert (stranger.manifest_ids(copy.record.payload), stranger.manifest("urn:1")) == ([], None)
    assert (ledger.manifest_ids(copy.record.payload), ledger.manifest("urn:1")) == (["urn:1"], b"manifest")


def test_search_ignores_case_and_pages_without_gaps(ledger):
    records = [add(ledger, f"ZOË {number}", second=number // 3) for number in range(10)]
    odd = add(ledger, "Bo'; DROP TABLE marks", "100%_!\\.jpg")
    seen, after = [], None
    for _ in range(3):
        page = ledger.search("zoë", after=after, limit=4)
        seen, after = seen + page.records, page.next
    assert after is None
    assert seen == sorted(records, key=lambda record: (record.marked_at, record.id), reverse=True)
    assert all(ledger.search(text).records == [odd] for text in ("%", "_", "!", "\\", "'; drop"))
    assert list(ledger.records(recipient="ZOË 1")) == [records[1]]


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.sampled_from("aAß%_!\\:'\0\udcffé "), max_size=3))
def test_search_finds_just_the_names_that_hold_the_text(file_ledger, text):
    names = ["aSS%", "a_b", "!:a", "É'\\"]
    if not file_ledger.search().records:
        for name in names:
            add(file_ledger, name, "")
    found = {record.recipient for record in file_ledger.records(text)}
    assert found == {name for name in names if folded(text) in folded(name)}


def test_an_erased_recipient_leaves_no_trace(ledger, key):
    copy, kept = ledger.mark("photo.jpg", key, recipient="Zebedee Quux"), add(ledger, "Ann")
    for number in range(150):
        add(ledger, "Zebedee Quux", f"{number}.jpg")
    assert ledger.erase("Zebedee Quux") == 151
    trace = ledger.trace(copy.data, key)
    assert (trace.status, trace.recipient, trace.record.picture_name) == ("erased", None, "photo.jpg")
    assert (ledger.search("quux").records, ledger.record(kept.id)) == ([], kept)
    assert ledger.mark("photo.jpg", key).record.id != copy.record.id
    assert not any(b"quux" in path.read_bytes().lower() for path in Path().glob("ledger.db*"))
    assert ledger.mark("photo.jpg", key, recipient="Zebedee Quux").record.id != copy.record.id
    assert ledger.record(copy.record.id).erased


def test_search_and_erase_know_other_spellings(ledger):
    names = ["Zoë O'Brien", "ZOE O\u2019BRIEN", "O'Brien, Zoe (Vogue)", "Zoey O'Brien", "Søren Łuk"]
    for name in names:
        add(ledger, name)
    assert {record.recipient for record in ledger.records(" zoe  o\u2018brien")} == set(names[:2])
    assert [record.recipient for record in ledger.records("soren luk")] == names[4:]
    assert ledger.other_spellings(names[0]) == sorted(names[1:3])


def test_a_deleted_record_takes_its_thumbnail_only_if_it_was_the_last(ledger):
    first, second, third = (add(ledger, name, second=number) for number, name in enumerate(("Ann", "Bo", "Cy")))
    ledger.store_manifest(third.payload, "urn:1", b"manifest")
    page = ledger.search(limit=1)
    assert not ledger.for_owner("stranger").delete(third.id)
    assert (ledger.delete(third.id), ledger.delete(third.id), ledger.manifest("urn:1")) == (True, False, None)
    assert ledger.search(after=page.next).records == [second, first]
    assert ledger.later_originals(dataclasses.replace(first, picture_sha256="1"), "f" * 32, 5) == [second]
    ledger.delete(second.id)
    assert ledger.thumbnail(first) == b"thumbnail"
    ledger.delete(first.id)
    assert (ledger.thumbnail(first), ledger.key_fingerprints()) == (None, [])


def test_later_originals_are_those_of_one_key_each_once(ledger):
    start = add(ledger, "Ann", second=5)

    def later(key, picture, second):
        moment = start.marked_at + timedelta(seconds=second)
        record = Record(secrets.token_hex(8), key, picture, "", "Bo", False, moment)
        ledger.add(record, b"")
        return record

    wanted = [later("b", "1", 2), later("b", "2", 3)]
    for other in (("b", "1", 1), ("b", "3", -1), ("a", "4", 1), ("b", start.picture_sha256, 1)):
        later(*other)
    assert (ledger.later_originals(start, "b", 9), ledger.later_originals(start, "b", 1)) == (wanted, wanted[:1])
    assert (ledger.key_fingerprints(), ledger.for_owner("other").key_fingerprints()) == (["a", "b", "f" * 32], [])


def test_what_marking_and_tracing_ask_costs_no_more_in_a_large_ledger(file_ledger):
    start, steps = add(file_ledger, "Ann"), []

    @event.listens_for(file_ledger.database._engine, "connect")
    def count_steps(connection, _):
        connection.set_progress_handler(lambda: steps.append(1), 1)

    def cost_with(numbers):
        later = [
            Record(
                f"{n:016x}",
                "f" * 32,
                f"{n % (n // 8 + 7):064x}",
                "",
                f"person {n}",
                False,
                datetime(2028, 1, 1, tzinfo=UTC),
            )
            for n in numbers
        ]
        with file_ledger.database.writing() as connection:
            for sha256 in {record.picture_sha256 for record in later}:
                rows.insert_new(connection, schema.pictures, owner="default", sha256=sha256, thumbnail=b"")
            rows.insert_records(connection, "default", later)
        steps.clear()
        assert len(file_ledger.key_fingerprints()) == 1 and len(file_ledger.later_originals(start, "f" * 32, 5)) == 5
        assert file_ledger.records_of(start.picture_sha256, "f" * 32, "Ann") == [start]
        assert (file_ledger.record(start.id), file_ledger.record_of_file("none")) == (start, None)
        return len(steps)

    assert cost_with(range(20)) * 1.05 > cost_with(range(20, 2000))


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PurePosixPath("/a b/#1?.db"), "file:///a%20b/%231%3F.db"),
        (PureWindowsPath(r"C:\Zoë\l.db"), "file:///C:/Zo%C3%AB/l.db"),
        (PureWindowsPath(r"\\server\share\l.db"), "file:////server/share/l.db"),
    ],
)
def test_no_path_puts_a_host_in_sqlites_uri(path, uri):
    assert sqlite_uri(path) == f"{uri}?mode=rw"


def test_a_backup_is_a_ledger_and_replaces_nothing(ledger):
    mine, theirs = add(ledger, "Ann"), add(ledger.for_owner("other"), "Bo")
    ledger.backup("backup.db")
    backup = Ledger("backup.db", create=False)
    assert (backup.search().records, backup.for_owner("other").search().records) == ([mine], [theirs])
    assert backup.thumbnail(mine) == b"thumbnail"
    assert Path("backup.db").stat().st_mode & 0o077 == 0
    with pytest.raises(LedgerError, match="already exists"):
        ledger.backup("backup.db")


def test_a_file_moves_to_an_empty_server(file_ledger, new_postgres):
    record, url = add(file_ledger, "Ann"), new_postgres()
    file_ledger.backup(url)
    with Ledger(url) as served:
        assert served.search().records == [record]
    with pytest.raises(LedgerError, match="not empty"):
        file_ledger.backup(url)


def test_threads_and_processes_open_and_write_at_once(workspace, ledger_location):
    script = """
import sys, underprint.ledger as module
print(flush=True); sys.stdin.read()
ledger = module.Ledger(sys.argv[1])
for number in range(20):
    ledger.store_manifest(b"b", f"{sys.argv[2]} {number}", b"")
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    others = [subprocess.Popen([sys.executable, "-c", script, ledger_location, name], **pipes) for name in "ab"]
    for other in others:
        other.stdout.readline()
    for other in others:
        other.stdin.close()
    with Ledger(ledger_location) as ledger, ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: ledger.store_manifest(b"b", str(number), b""), range(40)))
        assert [other.wait() for other in others] == [0, 0]
        with pickle.loads(pickle.dumps(ledger)) as copy:
            assert len(copy.manifest_ids(b"b")) == 80


def test_what_is_not_a_ledger_is_refused_and_left_alone(workspace):
    with contextlib.closing(sqlite3.connect("other.db")) as connection:
        connection.execute("CREATE TABLE theirs (a)")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for location, cause in (
        ("other.db", "another program"),
        ("photo.jpg", "not a database"),
        ("missing.db", "no ledger"),
        ("mysql://host/name", "postgresql://"),
    ):
        with pytest.raises(LedgerError, match=cause):
            Ledger(location, create=False)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("login", ["tester:hunter2@", "tester:hun@ter2@", "tester:hunter2/%zz@", "tester@"])
def test_a_password_is_in_no_error(new_postgres, login):
    place = new_postgres().partition("@")[2]
    with pytest.raises(LedgerError) as caught:
        Ledger(f"postgresql://{login}{place}?password=hunter2")
    assert "ter2" not in str(caught.value) and "\n" not in str(caught.value)
    assert caught.value.__cause__ is None


def test_a_password_is_not_in_a_ledgers_name(new_postgres):
    password = os.environ.get("PGPASSWORD", "hunter2")
    with Ledger(new_postgres().replace("@", f":{password}@")) as ledger:
        assert password not in ledger.database.name + repr(ledger.database)
