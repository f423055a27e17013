"""Deliveries, from the drop to the download."""

import io
import subprocess

import numpy as np
from PIL import Image
from playwright.sync_api import expect

WHO = "Who gets a copy?"


def test_a_dropped_folder_becomes_a_zip_for_each_recipient(visit, owner, photos, traced_to):
    tab = visit(owner)
    tab.drop({"shoot/a.jpg": photos[0], "shoot/b/a.jpg": photos[1], "shoot/notes.txt": b"Hi", "shoot/.DS_Store": b"x"})
    tab.fill(WHO, "../Acme: Ltd\n\n  Jo   Bloggs \nJo Bloggs")
    tab.press("Mark 3 files for 2 recipients")
    tab.sees("Marked 4 of 6 copies", "shoot/notes.txt: Not a picture")

    everybody = tab.unzip("Download all, in a folder each")
    assert {name: traced_to(owner, copy) for name, copy in everybody.items()} == {
        f"{folder}/shoot/{name}": recipient
        for folder, recipient in (("_._Acme_ Ltd", "../Acme: Ltd"), ("Jo Bloggs", "Jo Bloggs"))
        for name in ("a.jpg", "b/a.jpg")
    }
    assert tab.unzip("Download for Jo Bloggs") == {
        name.removeprefix("Jo Bloggs/"): copy for name, copy in everybody.items() if name.startswith("Jo")
    }

    # A copy whose record is gone could never be traced, so it is no longer offered.
    tab.go_to("Ledger")
    tab.button("Delete the record of a.jpg for Jo Bloggs").first.click()
    tab.press("Delete the record")
    tab.sees("The record was deleted", "3 copies")
    tab.go_to("Mark")
    tab.sees("Marked 3 of 6 copies", "A copy was withdrawn")
    assert len(tab.unzip("Download for Jo Bloggs")) == 1


def test_only_what_is_asked_for_is_recorded_and_a_copy_belongs_to_its_inputs(visit, owner, photos, records):
    owner.request("POST", "/v1/keys", json={"label": "Newest"})
    tab, name = visit(owner), 'Print 8"x10".jpg'
    tab.page.get_by_label("Key", exact=True).select_option(label="Seeded")
    tab.choose({name: photos[0]})
    tab.fill(WHO, "Acme Ltd")
    tab.go_to("Keys")
    tab.go_to("Mark")
    assert records(owner) == []

    tab.button("Mark 1 file for Acme Ltd").dblclick()
    tab.sees("Marked and recorded", "KeySeeded")
    saved_as, copy = tab.download("Download")
    assert saved_as == "Print 8_x10_ for Acme Ltd.jpg"
    assert owner.upload("detect", picture=copy).json()["key_fingerprint"] == owner.key.fingerprint

    change = np.asarray(tab.picture("The marked copy"), int) - np.asarray(tab.picture("The original"))
    tab.page.get_by_text("The change, amplified").click()
    assert change.any() and np.array_equal(tab.picture("The change"), np.clip(128 + 15 * change, 0, 255))

    tab.fill(WHO, "The next one")
    tab.sees_no("Download")
    tab.fill(WHO, "Acme Ltd")
    tab.sees("Download")
    tab.choose({"next.jpg": photos[1]})
    tab.sees_no("Download")
    assert records(owner) == [(name, "Acme Ltd")]


def test_refused_files_are_named_and_tried_again_with_the_offered_fix(visit, owner, photos, saved, traced_to):
    earlier = owner.upload("mark", picture=photos[0], recipient="Earlier").data
    tab, sent = visit(owner), []
    tab.page.on("request", lambda request: request.url.endswith("/mark") and sent.append(request))
    tab.choose({"a.tif": saved(Image.open(io.BytesIO(photos[1])), "TIFF"), "copy.jpg": earlier})
    assert tab.picture("The first original").size == (384, 288)
    tab.fill(WHO, "Later")
    tab.press("Mark 2 files for Later")
    tab.sees("Marked 1 of 2", "copy.jpg: The picture already", "with \u201cReplace an earlier mark\u201d")

    tab.page.get_by_label("Replace an earlier mark").check()
    tab.press("Try 1 copy again")
    tab.sees("Marked 2 copies", "An earlier mark, in 1 copy")
    tab.choose({"next.jpg": photos[1]})
    tab.sees("Leave the last copies?")
    tab.press("Cancel")
    assert traced_to(owner, tab.unzip("Download the ZIP")["copy.jpg"]) == "Later"
    assert len(sent) == 3


def test_a_delivery_waits_for_a_full_queue_and_outlasts_a_stop(visit, owner, photos, records):
    tab = visit(owner)
    tab.choose({"a.jpg": photos[0]})
    tab.page.get_by_label("Stronger mark").check()
    tab.page.route("**/v1/mark", lambda request: request.fulfill(status=429, headers={"Retry-After": "1"}))
    tab.press("Mark 1 file for nobody in particular")
    expect(tab.page.get_by_role("progressbar", name="Marked 0 of 1")).to_be_visible()
    tab.press("Stop")
    tab.sees("a.jpg: It was stopped")

    tab.page.unroute("**/v1/mark")
    tab.page.route("**/v1/mark", lambda request: request.fulfill(status=429, headers={"Retry-After": "0"}), times=1)
    tab.press("Try 1 copy again")
    assert tab.download("Download")[1] == owner.upload("mark", picture=photos[0], strong=True).data
    assert records(owner) == [("a.jpg", "")]


def test_a_file_that_is_gone_is_not_blamed_on_the_network(visit, owner):
    tab = visit(owner)
    (path,) = tab.written({"a.jpg": b"soon gone"})
    tab.page.set_input_files("[name=files]", path)
    path.unlink()
    tab.press("Mark 1 file for nobody in particular")
    tab.sees("a.jpg: It was moved or changed")


def test_a_video_and_a_pdf_are_delivered_and_traced_to_their_place(visit, owner, photos, saved, program, tmp_path):
    still = "-v error -f image2pipe -i - -vf loop=5:1 -pix_fmt yuv420p clip.mp4"
    subprocess.run([program("ffmpeg"), *still.split()], input=photos[0], cwd=tmp_path, check=True)
    proofs = saved(Image.open(io.BytesIO(photos[1])), "PDF")
    tab = visit(owner)
    tab.choose({"clip.mp4": (tmp_path / "clip.mp4").read_bytes(), "proofs.pdf": proofs})
    tab.fill(WHO, "Acme Ltd")
    tab.press("Mark 2 files for Acme Ltd")
    copies = tab.unzip("Download the ZIP")
    assert tab.picture("The marked copy").size == (384, 288)

    tab.go_to("Check")
    tab.choose(copies)
    tab.sees("Copy for Acme Ltd 2", "seconds")
    tab.press("proofs.pdf Copy for Acme Ltd")
    tab.sees("proofs.pdf, page 1")
    expect(tab.page.locator("polygon")).to_be_visible()
