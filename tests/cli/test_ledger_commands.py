import csv
import re
from pathlib import Path

import pytest
from PIL import Image

import underprint as up

HOSTILE = '<script>alert("x")</script>'


def test_a_leak_is_traced_listed_exported_backed_up_and_erased(underprint, ledger_location, monkeypatch):
    monkeypatch.setenv("UNDERPRINT_LEDGER", ledger_location)
    (marked,) = underprint("mark photo.jpg -o copy.jpg --json --to", "=Acme Ltd").records
    assert underprint("detect copy.jpg").out.endswith("content matches; picture: photo.jpg; recipient: =Acme Ltd\n")
    (found,) = underprint("detect copy.jpg --json").records
    assert (found["ledger"], found["recipient"], found["payload"]) == ("traced", "=Acme Ltd", marked["payload"])
    assert [record["id"] for record in underprint("ledger list acme --json").records] == [marked["payload"]]
    assert underprint("ledger list nobody").code == 1

    assert underprint("ledger export -o all.csv").code == underprint("ledger backup -o backup.db").code == 0
    assert [row["recipient"] for row in csv.DictReader(Path("all.csv").read_text("utf-8").splitlines())] == [
        "'=Acme Ltd"
    ]
    assert "exactly" in underprint("ledger erase --to Acme").err
    assert underprint("ledger erase --to", "=Acme Ltd").code == 0
    assert underprint("detect copy.jpg").out.endswith("recipient: (erased)\n")
    assert underprint("detect copy.jpg --ledger backup.db").out.endswith("recipient: =Acme Ltd\n")


def test_each_recipient_gets_a_folder_inside_the_output(underprint):
    names = ["Ann", "../up", "bo", "Bo"]
    Path("people.csv").write_text("\n".join(["name", *names]))
    records = underprint("mark photo.jpg --recipients people.csv --ledger l.db -o out --json").records
    assert [record["recipient"] for record in records] == names
    assert records[0]["output"] == "out/Ann/photo.jpg"
    assert len({path.parent.name.casefold() for path in Path("out").glob("*/photo.jpg")}) == 4
    traced = {record["path"]: record["recipient"] for record in underprint("detect out --ledger l.db --json").records}
    assert traced == {record["output"]: record["recipient"] for record in records}


def test_another_recipients_copy_is_not_taken_for_done(underprint):
    line = "mark photo.jpg --ledger l.db -o copy.jpg --to"
    assert underprint(line, "Ann").code == 0
    assert "already marked" in underprint(line, "Ann").out
    assert "already exists" in underprint(line, "Bo").err
    assert len(underprint("ledger list --ledger l.db --json").records) == 1


def test_a_report_stands_alone_and_names_stay_text(underprint, other_photo):
    (marked,) = underprint("mark photo.jpg -o copy.png --ledger l.db --json --to", HOSTILE).records
    Image.open("copy.png").rotate(-9, Image.BICUBIC).save("<i>leak.png")
    Path("other.jpg").write_bytes(other_photo)
    up.mark_file("other.jpg", "moved.jpg", up.Key.load(), payload=bytes.fromhex(marked["payload"]))
    up.mark_file("other.jpg", "text.jpg", up.Key.load(), payload="<b>7")

    def page(suspect, options="--ledger l.db"):
        assert underprint(f"detect {suspect} {options} --report r.html --force").err == ""
        html = Path("r.html").read_text("utf-8")
        assert not re.search(r"<script|<i>|<b>7|(src|href)=\"(?!data:)", html)
        return html

    traced = page("<i>leak.png")
    assert "made for <bdi>&lt;script&gt;" in traced and traced.count("data:image/jpeg") == 4
    assert re.search(r"turned (8\.[6-9]|9\.[0-4])° clockwise", traced) and "What it does not mean" in traced
    moved = page("moved.jpg")
    assert "does not match" in moved and "alert" not in re.sub(r"base64,[\w+/=]+", "", moved)
    assert "No mark was found" in page("photo.jpg")
    assert "&lt;b&gt;7" in page("text.jpg", "")
    assert "CONTENT DOES NOT MATCH, so nobody is named" in underprint("detect moved.jpg --ledger l.db").out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("mark photo.jpg -o a.jpg --to Ann", "--ledger"),
        ("mark photo.jpg -o a.jpg --to= --ledger l.db", "1 to 300"),
        ("mark photo.jpg -o a.jpg -p 7 --ledger l.db", "--to"),
        ("mark photo.jpg -o out --recipients missing.csv --ledger l.db", "missing.csv"),
        ("detect photo.jpg --ledger missing.db", "no ledger"),
        ("detect photo.jpg --report me.key --force", "never replaced"),
        ("detect photo.jpg --ledger postgresql://ann:hunter2@127.0.0.1/a", "PGPASSWORD"),
        ("ledger list --legder postgresql://127.0.0.1/a?password=hunter2", "PGPASSWORD"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(underprint, line, cause):
    run = underprint(line)
    assert (run.code, run.err.count("\n")) == (2, 1)
    assert cause in run.err and "hunter2" not in run.err
    assert sorted(path.name for path in Path().iterdir()) == ["me.key", "photo.jpg"]


def test_force_never_replaces_a_ledger(underprint):
    underprint("mark photo.jpg -o a.jpg --to Ann --ledger l.db")
    assert "never replaced" in underprint("ledger export --ledger l.db -o l.db --force").err
    assert underprint("ledger list --ledger l.db").code == 0


@pytest.mark.parametrize("kind", ["", "RSA ", "EC ", "ENCRYPTED "])
def test_a_certificates_private_key_is_never_echoed_or_replaced(underprint, kind):
    pem = f"-----BEGIN {kind}PRIVATE KEY-----\nhunter2\n-----END {kind}PRIVATE KEY-----\n"
    run = underprint("sign photo.jpg -o a.jpg --certificate chain.pem", pem)
    assert run.code == 2 and "a key itself" in run.err and "hunter2" not in run.err

    Path("signer.pem").write_text(pem)
    assert "never replaced" in underprint("detect photo.jpg --report signer.pem --force").err
    assert Path("signer.pem").read_text() == pem


def test_two_laptops_merge_and_a_mistake_is_deleted(underprint):
    (mine,) = underprint("mark photo.jpg -o a.jpg --to Zoë --ledger mine.db --json").records
    underprint("mark photo.jpg -o b.jpg --to Zoë --ledger yours.db")
    (slip,) = underprint("mark photo.jpg -o c.jpg --to Zoe --ledger yours.db --json").records
    assert "added 2 records" in underprint("ledger merge yours.db --ledger mine.db").out
    for name in ("a.jpg", "b.jpg"):
        assert "already marked" in underprint(f"mark photo.jpg -o {name} --to Zoë --ledger mine.db").out
    assert underprint("ledger erase --to Zoë --ledger mine.db").out.endswith("the same person: Zoe\n")
    assert underprint("ledger delete --ledger mine.db", slip["payload"]).code == 0
    assert "added 0 records" in underprint("ledger merge yours.db --ledger mine.db").out
    assert "this very ledger" in underprint("ledger merge ./mine.db --ledger mine.db").err
    records = underprint("ledger list --ledger mine.db --json").records
    assert [record["erased"] for record in records] == [True, True] and records[1]["id"] == mine["payload"]
