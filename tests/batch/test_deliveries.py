import base64
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image, ImageOps

import underprint as up
from underprint.batch.stamps import STAMP_FILE, stamp_for
from underprint.ledger import Ledger
from underprint.watermark.media import picture as one_picture
from underprint.workflows.deliver import plan_delivery


@pytest.fixture(autouse=True)
def pair(workspace):
    Path("s/sub").mkdir(parents=True)
    for left, name in ((0, "s/a.jpg"), (200, "s/sub/b.jpg")):
        Image.open("photo.jpg").crop((left, 60, left + 360, 340)).save(name, quality=92)
    up.Key(bytes(32)).save("new.key")


@pytest.fixture
def mark(underprint):
    return lambda line: underprint(f"mark {line} --workers 1 --json")


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != STAMP_FILE)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def edit(name):
    """Changes the picture, but not the time on its file."""
    times = Path(name).stat()
    ImageOps.mirror(Image.open(name)).save(name, quality=92)
    os.utime(name, ns=(times.st_atime_ns, times.st_mtime_ns))


def test_a_folder_with_another_recipients_copies_is_refused(mark):
    mark("s --to Ann --ledger l.db -o out")
    before = contents("out")
    Path("trimmed/deep").mkdir(parents=True)
    Image.open("out/a.jpg").crop((10, 10, 350, 270)).save("trimmed/deep/x.png")
    shutil.copytree("out", "unstamped", ignore=shutil.ignore_patterns(".*"))
    for line, holder in (
        ("--to Bo --ledger l.db -o out", "Ann"),
        ("--to Bo --ledger l.db -o out/for-bo", "Ann"),
        ("--to Ann --to Bo --ledger l.db -o out", "Ann"),
        ("--to Bo --ledger l.db -o trimmed", "Ann"),
        ("--to Bo --ledger l.db -o unstamped -k new.key", "Ann"),
        ("--to Bo --ledger other.db -o unstamped", "somebody else"),
        ("--to Bo --ledger other.db -o out -k new.key", "somebody else"),
        ("-p 7 -o out", "somebody else"),
    ):
        run = mark(f"s {line} --force")
        assert (run.code, run.out) == (2, "") and f"marked for {holder}" in run.err, line
    assert "marked for Ann" in mark("s/a.jpg --to Bo --ledger l.db -o out/a.jpg --force").err
    assert contents("out") == before
    assert mark("s --to Ann --ledger l.db -o out -k new.key --force").code == 0
    Ledger("l.db").erase("Ann")
    assert "an erased recipient" in mark("s --to Ann --ledger l.db -o out").err


def test_a_folder_that_was_emptied_can_be_used_again_and_tells_nothing(mark):
    mark("s --to Ann --ledger l.db -o out")
    anns = set(Path("out", STAMP_FILE).read_text().split())
    for name in contents("out"):
        Path("out", name).unlink()
    assert mark("s/a.jpg --to Bob --ledger l.db -o out").code == 0
    _, _, *keyed = Path("out", STAMP_FILE).read_text().split()
    assert len(keyed) == 5 and not anns & set(keyed)


def test_stamps_keep_their_format(key):
    stamp = stamp_for(key, "sub/é.jpg", "Zoë", copy_sha256="0" * 64)
    assert " ".join(stamp[:4]) == "0f71c090035e6396 1r 0b000f2d97e3d843 9f4851fb851c5ef6"


def test_an_earlier_delivery_is_never_taken_for_originals(mark):
    mark("s --to Ann --ledger l.db -o s/for-ann")
    Path("s/for-ann").rename("s/sent")
    for number, line in enumerate(("s --to Bo --ledger l.db --replace", "s -k new.key", "s/a.jpg s/sent s/sub -p 7")):
        run = mark(f"{line} -o out{number}")
        assert (run.code, sorted(contents(f"out{number}"))) == (0, ["a.jpg", "sub/b.jpg"])
        assert "earlier delivery in s/sent" in run.err
    Path("s/sent", STAMP_FILE).unlink()
    run = mark("s -k new.key --to Cy --ledger l.db -o for-cy")
    assert run.err.count("marked for Ann") == 2 and sorted(contents("for-cy")) == ["a.jpg", "sub/b.jpg"]


def test_an_original_beside_a_copy_is_still_taken_and_a_delivery_can_be_named(mark):
    first = mark("photo.jpg --to Ann --ledger l.db -o ann/").records[0]["payload"]
    assert mark("ann -k new.key --to Bo --ledger l.db -o bo").code == 0
    assert next(Ledger("l.db").records("bo")).made_from == first
    mark("photo.jpg -p 7 -o s/sub")
    assert [record["path"] for record in mark("s -p 8 -o out").records] == ["s/a.jpg", "s/sub/b.jpg"]


@pytest.mark.parametrize("carried", ["--to Ann --ledger l.db", "-p 7"])
def test_a_rerun_updates_just_the_edited_sources(mark, carried):
    mark(f"s {carried} -o out")
    before = contents("out")
    edit("s/a.jpg")
    run = mark(f"s {carried} -o out")
    assert [(record["updated"], record["resumed"]) for record in run.records] == [(True, False), (False, True)]
    assert [contents("out")[name] == before[name] for name in ("a.jpg", "sub/b.jpg")] == [False, True]
    assert all(record["resumed"] for record in mark(f"s {carried} -o out").records)

    # Neither another shoot's picture of the same name nor a copy that was retouched is an outdated copy.
    Path("t").mkdir()
    shutil.copy("photo.jpg", "t/a.jpg")
    Image.open("out/sub/b.jpg").save("out/sub/b.jpg", quality=97)
    edit("s/sub/b.jpg")
    before = contents("out")
    assert all("already exists" in mark(f"{source} {carried} -o out").err for source in ("t", "s", "s --strong"))
    assert contents("out") == before


def test_an_original_has_one_id_alone_and_in_any_folder(mark):
    lines = ("s -o one", "s/sub -o two", "s/sub/b.jpg -o b.png")
    assert len({mark(f"{line} --to Ann --ledger l.db").records[-1]["payload"] for line in lines}) == 1


def test_a_source_is_prepared_once_for_all_its_recipients(key, monkeypatch):
    prepared, prepare = [], one_picture.prepare
    monkeypatch.setattr(one_picture, "prepare", lambda *given: prepared.append(given) or prepare(*given))
    delivery, ledger = plan_delivery(["s/a.jpg"], "out", ["Ann", "Bo", "Cy"]), Ledger("l.db")
    done = list(delivery.run(delivery.marker(key, ledger=ledger), workers=2))
    assert len(prepared) == 1
    assert [ledger.trace(job.destination, key).recipient for job, _ in done] == ["Ann", "Bo", "Cy"]


@pytest.mark.parametrize(
    ("source", "recipients", "sizes"), [("s/a.jpg", 10, [5, 5]), ("s", 10, [10, 10]), ("s", 70, [35] * 4)]
)
def test_many_recipients_are_shared_among_the_workers(key, monkeypatch, source, recipients, sizes):
    seen = []

    def note_sizes(work, groups, workers):
        seen.extend(map(len, groups))
        yield from ()

    monkeypatch.setattr("underprint.workflows.deliver.on_every_core", note_sizes)
    delivery = plan_delivery([source], "out", [f"person {number}" for number in range(recipients)])
    list(delivery.run(delivery.marker(key), workers=2))
    assert seen == sizes


def test_two_runs_at_once_cannot_fill_one_folder_for_two_people(key):
    delivery = plan_delivery(["s/a.jpg"], "out/", ["Ann"])
    first = delivery.run(delivery.marker(key, ledger=Ledger("l.db")))
    next(first)
    line = "-m underprint mark s/sub --to Bo --ledger l.db -o out"
    with subprocess.Popen([sys.executable, *line.split()], stderr=subprocess.PIPE, text=True) as second:
        waiting = second.stderr.readline()
        first.close()
        assert "Waiting" in waiting and "marked for Ann" in second.stderr.read()


def test_other_files_go_along_but_no_unmarked_picture_or_secret_does(mark, underprint):
    photo = Path("photo.jpg").read_bytes()
    encoded = base64.encodebytes(photo).decode()
    sidecar = '<x:xmpmeta xmlns:x="adobe:ns:meta/"><xmp:Rating>5</xmp:Rating>{}</x:xmpmeta>'
    sent = {
        "sub/notes.txt": "Café".encode("utf-16"),
        "empty.txt": b"",
    }
    kept_back = {
        "raw.nef": b"MM\0*" + photo,
        "damaged.jpg": photo[:9000],
        "clip.mov": b"\0\0\0\x14ftypqt  " + photo,
        "talk.pptx": b"PK\3\4\0" + photo,
        "proofs.pdf": b"%PDF-1.4\n<</Subtype /Image>>" + photo,
        "page.html": f'<img src="data:image/jpeg;base64,{encoded}">'.encode(),
        "wide.xmp": sidecar.format(encoded).encode("utf-16"),
        "escaped.json": json.dumps({"preview": encoded}).replace("/", "\\/").encode(),
        "logo.svg": b"<svg xmlns='http://www.w3.org/2000/svg'/>",
        "spare.txt": Path("me.key").read_text().encode("utf-16"),
        "signer.pem": b"-----BEGIN EC PRIVATE KEY-----\nMHcCAQEE\n-----END EC PRIVATE KEY-----\n",
        "people.csv": b"name\nAnn\nBo\n",
        "plan.txt": b"Ann gets it on Monday, and Bo on Friday.",
        "a.xmp": sidecar.format(f"<xmp:Thumbnails>{encoded}</xmp:Thumbnails>").encode(),
    }
    for name, data in (sent | kept_back).items():
        Path("s", name).write_bytes(data)
    Path("s/earlier.txt").write_text("Sent to CY DIAZ last week.")
    mark("photo.jpg -o cy.jpg --ledger s/l.db --to Diaz")
    underprint("ledger export --ledger s/l.db -o s/records.csv")
    line = "s --recipients s/people.csv --ledger s/l.db -o out --copy-other-files"
    assert "Not copying s/talk.pptx" in mark(line).err
    others = {name: data for name, data in contents("out/Ann").items() if name not in ("a.jpg", "sub/b.jpg")}
    assert others == sent | {"a.xmp": sidecar.format("").encode()}

    Path("s/sub/notes.txt").write_text("Newer")
    Path("out/Bo/sub/notes.txt").write_text("Written by hand")
    assert "notes.txt already exists" in mark(line).err
    assert [Path("out", name, "sub/notes.txt").read_text() for name in ("Ann", "Bo")] == ["Newer", "Written by hand"]
