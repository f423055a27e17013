"""`detect`: every mark, keys by the folder, the tally and the reports."""

import hashlib
import html
import random
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import underprint as up
from underprint.console import options
from underprint.watermark.media import parts, searching

HOSTILE = "<script>Bo & Co"


@pytest.fixture
def page_of_two(key, other_photo, monkeypatch):
    """Two recipients' copies, side by side in page.png."""
    draw = random.Random(0)
    monkeypatch.setattr("secrets.token_hex", lambda length: draw.randbytes(length).hex())
    with up.Ledger("l.db") as ledger:
        ledger.mark_file("photo.jpg", "ann.png", key, recipient="Ann", fresh=True)
        ledger.mark_file(other_photo, "bo.png", key, recipient=HOSTILE, name="astronaut.jpg", fresh=True)
    page = Image.new("RGB", (1200, 560), "white")
    page.paste(Image.open("ann.png"), (20, 80))
    page.paste(Image.open("bo.png"), (660, 24))
    page.save("page.png")


@pytest.fixture
def half_searched(monkeypatch):
    monkeypatch.setattr(parts, "with_caveat", lambda picture: replace(picture.raster, caveat="it is torn"))


def words_in(path):
    page = re.sub(r"(?s)<style>.*?</style>|<[^>]*>", "", Path(path).read_text("utf-8"))
    return " ".join(html.unescape(page).split())


def test_exit_codes(underprint, key):
    up.mark_file("photo.jpg", "marked.jpg", key, fresh=True)
    assert underprint("detect photo.jpg").code == 1
    assert underprint("detect photo.jpg marked.jpg").code == 0
    assert underprint("detect missing.jpg marked.jpg").code == 2


def test_several_keys_name_the_one_that_marked_and_draw_a_map(underprint, key):
    up.Key(bytes(32)).save("other.key")
    up.mark_file("photo.jpg", "marked.jpg", key, fresh=True)
    run = underprint("detect marked.jpg -k other.key -k me.key --map where.png")
    assert key.fingerprint in run.out
    red, green, _ = np.asarray(Image.open("where.png")).mean(axis=(0, 1))
    assert green > red + 20


def test_every_mark_is_given_with_its_outline(underprint, page_of_two):
    (record,) = underprint("detect page.png --ledger l.db --json --report r.html").records
    assert record["marks"][0].items() <= record.items()
    centres = {mark["recipient"]: np.mean(mark["outline"], 0) for mark in record["marks"]}
    assert centres == {"Ann": pytest.approx((320, 280), abs=50), HOSTILE: pytest.approx((916, 280), abs=50)}
    assert "This carries 2 invisible marks" in words_in("r.html") and f"made for {HOSTILE}" in words_in("r.html")
    lines = underprint("detect page.png --ledger l.db").out.splitlines()
    assert [re.match(r"page.png: mark (\d) of 2 found.*; outline ", line)[1] for line in lines] == ["1", "2"]


def test_a_case_lists_each_file_once_under_what_is_known_of_it(underprint, page_of_two):
    Path("found").mkdir()
    for name in ("ann.png", "bo.png", "photo.jpg"):
        Path(name).rename(f"found/{name}")
    Image.open("found/ann.png").save("found/<b>again.jpg", quality=85)
    Path("found/broken.png").write_bytes(b"\x89PNG\r\n\x1a\n")

    run = underprint("detect found --ledger l.db --quick --report case.html")
    assert run.code == 2 and run.out.endswith(f"Marked files, by recipient:\n     2  Ann\n     1  {HOSTILE}\n")
    page, words = Path("case.html").read_text("utf-8"), words_in("case.html")
    assert not re.search(r'<script|<b>again|(src|href)="(?!data:|#)', page)
    assert page.count("<symbol") == 2 and words.count("Where found") == 3
    assert "3 of 5 files carry" in words and "Ann21, 2" in words and "quick search" in words
    assert re.search("could not be searched.* 4 found/broken.png.*no mark was found.* 5 found/photo.jpg", words)
    for path in Path("found").iterdir():
        assert words.count(hashlib.sha256(path.read_bytes()).hexdigest()) == 1


@pytest.mark.parametrize("status", ["other content", "overwritten", "overlapped", "key needed"])
def test_a_trace_that_names_nobody_shows_no_name(underprint, page_of_two, monkeypatch, status):
    follow = up.Ledger.follow
    monkeypatch.setattr(up.Ledger, "follow", lambda *given: [replace(each, status=status) for each in follow(*given)])
    runs = [underprint(f"detect ann.png --ledger l.db {more}") for more in ("--json", "--report r.html")]
    assert runs[0].records[0]["ledger"] == status and "nobody" in runs[1].out and "nobody" in words_in("r.html").lower()
    assert "Ann" not in runs[0].out + runs[1].out + words_in("r.html")


def test_a_partly_searched_file_is_never_plainly_unmarked(underprint, half_searched):
    run = underprint("detect photo.jpg --quick --report r.html")
    assert run.out == "photo.jpg: no mark found in the part that was searched\n" and "it is torn" in run.err
    assert "No mark was found in the part that was searched" in words_in("r.html")
    assert underprint("detect . --quick --json --report case.html").records[0]["caveat"] == "it is torn"
    assert re.search("No mark was found in 0.*searched only in part.*photo.jpg.*it is torn", words_in("case.html"))


def test_keys_that_the_ledger_knows_but_were_not_given_are_named_once(underprint, page_of_two, key):
    up.Key(bytes(32)).save("other.key")
    run = underprint("detect ann.png bo.png --ledger l.db --key other.key --quick")
    assert run.code == 1 and run.err.count(key.fingerprint) == 1


def test_corners_reach_the_search_and_take_one_picture(underprint, monkeypatch):
    searches, search = [], searching.all_marks
    monkeypatch.setattr(searching, "all_marks", lambda *given: searches.append(given[2]) or search(*given))
    assert underprint("detect photo.jpg --quick --corners 590,390 10,10 590,20 10,380").code == 1
    assert (searches[0].scope.name, searches[0].corners) == ("QUICK", ((10, 10), (590, 20), (590, 390), (10, 380)))
    assert "one picture" in underprint("detect . --corners 0,0 9,0 9,9 0,9").err
    assert "four points" in underprint("detect photo.jpg --corners 0,0 9,0 9,9 0").err


@pytest.fixture
def key_folder(key):
    Path("keys/old").mkdir(parents=True)
    Path("keys/mine.txt").write_text(key.to_text(), "utf-16")
    Path("keys/notes.txt").write_text("The underprint keys of the studio")
    Path("keys/signer.key").write_text("-----BEGIN PRIVATE KEY-----\n")
    up.Key(bytes(32)).save("keys/2025.key")
    up.mark_file("photo.jpg", "marked.jpg", key, fresh=True)


def test_a_folder_gives_its_keys_and_nothing_else(underprint, key_folder, key):
    assert f"key {key.fingerprint}" in underprint("detect marked.jpg --key keys").out
    assert "that folder holds 2" in underprint("mark photo.jpg -o a.jpg --key keys").err
    assert "no keys in the folder" in underprint("detect marked.jpg --key keys/old").err


@pytest.mark.parametrize(("name", "kept"), [("a.key", 0), ("a.key", 5), ("a.txt", 25), ("a", -1)])
def test_a_damaged_key_in_a_folder_is_not_passed_over(underprint, key_folder, name, kept):
    Path("keys", name).write_text(up.Key(b"d" * 32).to_text()[:kept])
    run = underprint("detect marked.jpg --key keys")
    assert (run.code, run.out) == (2, "") and f"keys/{name}:" in run.err


def test_one_passphrase_is_asked_for_once(monkeypatch):
    monkeypatch.setattr("underprint.keys.line._SCRYPT_COST", {"n": 16, "r": 8, "p": 1})
    keys, typed = {name: up.Key(name.encode() * 32) for name in "abc"}, ["second", "first"]
    for name, passphrase in zip(keys, ["first", "second", "first"], strict=True):
        keys[name].save(name, passphrase=passphrase)
    monkeypatch.setattr(options, "ask_passphrase", lambda prompt: typed.pop())
    assert options.unlock(keys) == list(keys.values())
