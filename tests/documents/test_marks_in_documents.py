"""Marks in documents and in the pages of a TIFF, through the library and the command."""

import io
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pikepdf
import pypdfium2
import pytest
import tifffile
from PIL import Image, ImageSequence

import underprint as up
from underprint.ledger.thumbnails import likeliest, thumbnail_of
from underprint.pictures import Raster
from underprint.watermark.media import pages
from underprint.watermark.media.searching import FileSearch, PartialSearchWarning
from underprint.watermark.options import Search


@pytest.fixture(scope="module")
def marked(photo, key):
    return up.mark(photo, key, payload="order-42")


@pytest.fixture
def proofs(make, pdf, photo, second_photo):
    make.page(pdf, (make.image(pdf, photo, jpeg=True), 50, 400, 360, 240))
    make.page(pdf, *make.strips(pdf, second_photo, 16))
    return make.saved(pdf)


def places(detections):
    return sorted((each.place.member or "", each.place.page or 0) for each in detections)


def test_each_mark_is_named_by_its_member_and_page_once(make, pdf, marked, second_photo, key):
    make.page(pdf, (make.image(pdf, second_photo), 50, 50, 288, 288))
    make.page(pdf, *make.strips(pdf, marked, 6))
    make.page(pdf, (make.image(pdf, marked, SMask=make.image(pdf, np.full((4, 4), 250, np.uint8))), 50, 50, 180, 120))
    found = up.detect_all(make.zip({"word/media/image1.jpeg": make.file(marked), "a.pdf": make.saved(pdf)}), key)
    assert places(found) == [("a.pdf", 2), ("a.pdf", 3), ("word/media/image1.jpeg", 0)]
    assert {each.payload for each in found} == {"order-42"}


def test_alpha_is_shared_by_all_the_pictures_of_a_file(make, marked, key):
    png, icons = make.file(marked, "PNG"), {f"{n}.png": make.file(marked[:8, :8], "PNG") for n in range(99)}
    alone, among = up.detect(png, key), up.detect(make.zip(icons | {"a.png": png}), key)
    assert among.log10_p == pytest.approx(alone.log10_p + math.log10(100))


def test_a_partial_search_says_so_and_an_empty_one_is_refused(make, photo, key, workspace, underprint):
    Path("a.docx").write_bytes(make.zip({"a.png": make.file(photo[:60, :60], "PNG"), "b.emf": b"\1\0\0\0"}))
    Path("b.docx").write_bytes(make.zip({"b.emf": b"\1\0\0\0"}))
    Path("c.docx").write_bytes(make.zip({"word/document.xml": b"<text/>"}))
    with pytest.warns(PartialSearchWarning, match=r"b\.emf"):
        assert not up.detect("a.docx", key)
    partial, refused, empty = (underprint(f"detect {name}.docx") for name in "abc")
    assert partial.code == 1 and "in the part that was searched" in partial.out and "b.emf" in partial.err
    assert refused.code == 2 and "b.docx: in b.emf: its format is not read" in refused.err
    assert (empty.code, empty.out) == (1, "c.docx: no mark found\n")


def test_a_proof_sheet_has_one_record_and_any_of_its_photos_traces(proofs, workspace, underprint, key):
    Path("proofs.pdf").write_bytes(proofs)
    line = "mark proofs.pdf --to Acme --ledger ledger.db -o acme.pdf --json"
    assert [underprint(line).records[0]["resumed"] for _ in range(2)] == [False, True]
    with pypdfium2.PdfDocument("acme.pdf") as document:
        assert "Proof sheet" in document[1].get_textpage().get_text_range()
        screenshot = document[1].render(1.3).to_pil()
    with up.Ledger("ledger.db") as ledger, up.Ledger("merged.db") as merged:
        (record,) = ledger.records()
        merged.merge("ledger.db")
        assert merged.trace(screenshot, key).recipient == "Acme"
        assert merged.delete(record.id) and merged.thumbnails(record) == []
    (found,) = underprint("detect acme.pdf --ledger ledger.db --json --report a.html").records
    assert sorted((mark["place"]["page"], mark["recipient"]) for mark in found["marks"]) == [(1, "Acme"), (2, "Acme")]
    assert "page 2" in Path("a.html").read_text()
    again = underprint("mark acme.pdf --to Bo --ledger ledger.db -o bo.pdf")
    assert again.code == 2 and "page 1" in again.err and "marked for Acme" in again.err


def test_replacing_reaches_photos_that_are_not_kept_in_memory(proofs, key, monkeypatch):
    monkeypatch.setattr(pages, "_KEPT_PIXELS", 0)
    copy = up.mark(up.mark(proofs, key, payload="first", fresh=True), key, payload="second", replace=True)
    assert [each.payload for each in up.detect_all(copy, key, quick=True)] == ["second"] * 2


def test_what_cannot_be_marked_is_refused_or_told(make, pdf, photo, key, tmp_path):
    make.page(pdf)
    with pytest.raises(up.CapacityError, match="no photo"):
        up.mark(make.saved(pdf), key)
    with pytest.raises(up.PictureError, match="only a PDF"):
        up.mark(make.zip({"a.jpg": make.file(photo)}), key)
    for name, words in (("a.docx", "only a PDF"), ("a.pdf", "a picture cannot be written as PDF")):
        with pytest.raises(up.PictureError, match=words):
            up.mark_file(make.file(photo), tmp_path / name, key)
    make.page(pdf, (make.image(pdf, np.full((64, 64, 3), 128, np.uint8), jpeg=True), 0, 0, 64, 64))
    with pytest.raises(up.CapacityError, match="none of the PDF's pictures"):
        up.mark(make.saved(pdf), key, fresh=True)
    make.page(pdf, (make.image(pdf, photo), 0, 0, 360, 240))
    with pytest.raises(up.PictureError, match="cannot be written as JPEG"):
        up.mark_file(make.saved(pdf), tmp_path / "a.jpg", key)
    copy = up.mark_file(make.saved(pdf), tmp_path / "a.pdf", key, fresh=True)
    assert copy.marked_share == 0.5 and "page 2" in copy.left_out[0] and copy.detection.place.page == 3

    pdf.pages[1].Resources.XObject.I0.write(b"broken", filter=pikepdf.Name.FlateDecode)
    with pytest.raises(up.PictureError, match=r"page 2.*allow_loss"):
        up.mark(make.saved(pdf), key, fresh=True)


def test_a_folder_s_documents_are_all_searched_but_only_pdfs_with_pictures_are_marked(
    make, proofs, marked, workspace, underprint
):
    Path("shoot").mkdir()
    make.page(licence := pikepdf.new())
    files = {"proofs": proofs, "licence.pdf": make.saved(licence), "talk.pptx": make.zip({"a": make.file(marked)})}
    for name, data in files.items():
        Path("shoot", name).write_bytes(data)
    run = underprint("mark shoot -p x --fresh -o out")
    assert run.code == 0 and "licence.pdf, shoot/talk.pptx" in run.err
    assert [path.name for path in Path("out").glob("[!.]*")] == ["proofs.pdf"]
    assert underprint("mark shoot -p x --fresh -o out --json").records[0]["resumed"]
    found = underprint("detect shoot --quick --json --workers 1").records
    assert [record["payload"] for record in found] == [None, None, "order-42"]


@pytest.mark.parametrize("layout", [{"byteorder": ">"}, {"bigtiff": True, "compression": "lzw"}])
def test_every_page_of_a_tiff_is_marked_and_a_blank_one_is_left(photo, second_photo, key, layout):
    file = io.BytesIO()
    with tifffile.TiffWriter(file, byteorder=layout.get("byteorder"), bigtiff="bigtiff" in layout) as writer:
        writer.write(np.zeros((50, 50), bool), description="blank", metadata=None)
        writer.write(photo, tile=(64, 64), compression=layout.get("compression"), resolution=(300, 300), metadata=None)
        writer.write(photo[::4, ::4], subfiletype=1, metadata=None)
        writer.write(second_photo[..., 1] * np.uint16(257), description="grey", metadata=None)
    copy = up.mark(file.getvalue(), key, payload=7, fresh=True)
    assert places(up.detect_all(copy, key, quick=True)) == [("", 2), ("", 3)]
    frames = [(frame.mode[:4], frame.tag_v2.get(270)) for frame in ImageSequence.Iterator(Image.open(io.BytesIO(copy)))]
    assert frames == [("1", "blank"), ("RGB", None), ("I;16", "grey")]
    assert np.abs(tifffile.imread(io.BytesIO(copy), key=1) - photo.astype(int)).mean() < 3


def test_a_plain_photo_imports_none_of_this(workspace):
    program = """
import sys
from underprint.cli import main
main(["mark", "photo.jpg", "--fresh", "-o", "a.jpg"]), main(["detect", "a.jpg", "--quick"])
print([name for name in sys.modules if any(word in name for word in ("pdf", "documents", "print.video", "animation"))])
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.endswith("\n[]\n")


def test_a_key_that_is_given_for_a_file_stays_out_of_the_error(key, workspace):
    line = Path("me.key").read_text().split()[-1]
    for call in (up.detect, up.mark):
        with pytest.raises(up.PictureError, match="a key was given") as refusal:
            call(line, key)
        assert line[-20:] not in str(refusal.value)


def test_the_right_photo_of_many_is_compared(photo, second_photo, marked, key):
    others = [np.roll(each, shift, 1)[::-1] for each in (photo, second_photo) for shift in range(0, 200, 20)]
    thumbnails = [thumbnail_of(Raster(each)) for each in (*others, photo)]
    (searched,) = FileSearch(Raster(marked[30:, 60:]), [key], Search(1e-9), first_only=True)
    ranked = likeliest(thumbnails, searched.matches[0].fit.part())
    assert ranked[0] == thumbnails[-1] and len(ranked) < 10
