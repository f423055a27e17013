"""Checking files, and trying edits."""

import io
import re
import typing

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from underprint.ledger.tracing import Status
from underprint.receipts import verify


@pytest.fixture
def copies(owner, photos):
    names = ("Acme Ltd", "Jo Bloggs")
    return [owner.upload("mark", picture=each, recipient=name).data for each, name in zip(photos, names, strict=True)]


def test_many_files_get_a_tally_outlines_and_a_case_report(visit, owner, server, photos, copies, saved):
    collage = Image.new("RGB", (800, 288), "white")
    for copy, left in zip(copies, (0, 416), strict=True):
        collage.paste(Image.open(io.BytesIO(copy)), (left, 0))
    tab = visit(owner)
    tab.go_to("Check")
    tab.choose({"both.tif": saved(collage, "TIFF"), "leak.jpg": copies[0], "own.jpg": photos[1], "x.jpg": b"junk"})
    tab.sees("Marks in 2 of 4 files", "2 marks found")
    expect(tab.page.locator(".tally li")).to_have_text(
        ["Copy for Acme Ltd 2", "Copy for Jo Bloggs 1", "No mark found 1", "Not checked 1"]
    )
    outlines = tab.page.locator("polygon")
    expect(outlines).to_have_count(2)
    middles = outlines.evaluate_all("(all) => all.map((each) => each.getBBox()).map((box) => box.x + box.width / 2)")
    assert 0.1 < min(middles) < 0.4 and 0.6 < max(middles) < 0.9

    report = tab.download("Download the case report")[1].decode()
    assert all(words in report for words in ("both.tif", "Jo Bloggs", "x.jpg"))
    tab.press("leak.jpg Copy for Acme Ltd")
    signer = server.host.signer.public
    assert not hasattr(verify(tab.download("Download the signed receipt")[1].decode(), signer), "copies")
    attested = verify(tab.download("Download one that names the recipient")[1].decode(), signer)
    assert [copy.recipient for copy in attested.copies] == ["Acme Ltd"]
    tab.press("x.jpg Not checked")
    tab.sees("x.jpg: Not a picture")

    words = tab.page.evaluate("async () => Object.keys((await import('/words.js')).STATUSES)")
    assert {*words, "no mark"} == set(typing.get_args(Status))


def test_a_late_verdict_is_dropped_and_an_erased_name_leaves_the_screen(visit, owner, copies):
    tab = visit(owner)
    tab.go_to("Check")
    with tab.holding("detect") as sent:
        with sent:
            tab.choose({"first.jpg": copies[0]})
        tab.choose({"second.jpg": copies[1]})
        tab.sees("Jo Bloggs")
    tab.go_to("Ledger")
    tab.fill("Search the ledger", "bloggs")
    tab.sees("1 copy")
    assert [b"Jo Bloggs" in row for row in tab.download("Export the matches as CSV")[1].splitlines()] == [False, True]
    tab.press("Erase the name Jo Bloggs", "Erase it")
    tab.sees("erased from 1 record", "No copy matches")
    tab.go_to("Check")
    tab.sees("second.jpg", "Recipient erased")
    tab.sees_no(re.compile("Bloggs|Acme"))


def test_the_public_can_check_once_the_owner_allows_it(visit, owner, public, copies):
    stranger, tab = visit(public), visit(owner)
    stranger.choose({"a.jpg": copies[0]})
    stranger.sees("a.jpg: No key is open to public checks")
    tab.go_to("Keys")
    tab.page.get_by_label("Anyone may check pictures").click()
    expect(tab.page.get_by_label("Anyone may check pictures")).to_be_checked()
    stranger.choose({"a.jpg": copies[0]})
    stranger.sees(f"carries the mark of {owner.name}")
    stranger.sees_no("Acme")


def test_edits_show_only_the_evidence_of_the_picture_in_view(visit, owner, photos, copies, saved):
    tab = visit(owner)
    tab.go_to("Try edits")
    tab.choose({"a.jpg": copies[0]})
    tab.sees("Traced to a copy")
    unedited = int(tab.page.locator("sup").inner_text())
    tab.page.get_by_role("slider", name="Rotate").fill("7")
    tab.page.get_by_role("slider", name="Crop").fill("70")
    tab.page.get_by_label("Show where the mark is").check()
    tab.sees("Green shows")
    assert 9 <= int(tab.page.locator("sup").inner_text()) < unedited

    cut_out = Image.open(io.BytesIO(photos[1])).convert("RGBA")
    cut_out.paste((0, 0, 0, 0), (0, 0, 64, 64))
    with tab.holding("detect") as sent:
        with sent:
            tab.press("Undo the edits")
        tab.sees_no(re.compile("Green shows|Mark found"))
        tab.choose({"b.png": saved(cut_out)})
        tab.sees("No mark found")
    assert np.min(tab.picture("The edited picture").getpixel((9, 9))) > 250
    tab.sees("Backdrop", "No mark found")
