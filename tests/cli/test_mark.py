import os
import shutil
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageOps

import underprint as up
from underprint.watermark.media import picture as one_picture
from underprint.watermark.options import Marking

HEIC = Path(__file__).parents[1] / "pictures" / "fixtures" / "turned.heic"


def place(path, source="photo.jpg"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, path)


def files_in(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".underprint-delivery")
    return sorted(path.relative_to(folder).as_posix() for path in files)


@pytest.mark.parametrize(
    ("typed", "type"),
    [
        ("order-42", "text"),
        ("007", "text"),
        ("0", "integer"),
        ("18446744073709551617", "integer"),
        ("123e4567-e89b-12d3-a456-426614174000", "uuid"),
        ("Zoë 写真", "text"),
    ],
)
def test_a_payload_reads_back_as_typed(underprint, typed, type):
    assert underprint("mark photo.jpg -o marked.jpg --payload", typed).code == 0
    (record,) = underprint("detect marked.jpg --json").records
    assert (record["path"], record["payload"], record["payload_type"]) == ("marked.jpg", typed, type)
    assert record["found"] and record["log10_p"] < -9
    assert underprint("detect marked.jpg").out.endswith(f"payload: {typed}\n")


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.jpg", "CMYK"), ("a.png", "P"), ("a.png", "LA"), ("a.webp", "RGB"), ("a.avif", "RGB"), ("a.gif", "P")],
)
def test_a_file_keeps_its_format_and_mode(underprint, name, mode):
    Image.open("photo.jpg").convert(mode, palette=Image.Palette.ADAPTIVE).save(name)
    assert underprint(f"mark {name} -o out/ -p 7").code == 0
    with Image.open(name) as before, Image.open(f"out/{name}") as after:
        assert (after.format, after.mode, after.size) == (before.format, before.mode, before.size)
    assert up.detect(f"out/{name}", up.Key.load()).payload == 7


def test_mark_file_keeps_16_bits_and_reports():
    samples = np.asarray(Image.open("photo.jpg")).astype(np.uint16) * 257
    report = up.mark_file(bytes(imagecodecs.png_encode(samples)), "deep.png", up.Key.load(), payload=b"\0\1", psnr=44)
    change = imagecodecs.png_decode(report.path.read_bytes()) - samples.astype(float)
    assert report.psnr == pytest.approx(20 * np.log10(65535 / np.sqrt((change**2).mean())), abs=0.01)
    assert (report.detection.payload, report.left_out) == (b"\0\1", [])


def test_a_turned_jpeg_looks_upright_and_is_found_once_its_tag_is_applied(underprint):
    exif = Image.Exif()
    exif[274] = 6
    Image.open("photo.jpg").rotate(90, expand=True).save("turned.jpg", exif=exif, quality=90)
    underprint("mark turned.jpg -o marked.jpg -p 7")
    shown = np.asarray(ImageOps.exif_transpose(Image.open("marked.jpg")))
    assert np.abs(shown - np.asarray(Image.open("photo.jpg"), float)).mean() < 5
    assert up.detect(shown, up.Key.load()).geometry.rotation == pytest.approx(0, abs=1)


def test_nothing_is_replaced_without_force_and_never_the_original(underprint):
    original = Path("photo.jpg").read_bytes()
    Path("marked.jpg").write_bytes(b"mine")
    assert "--force" in underprint("mark photo.jpg -o marked.jpg").err
    assert Path("marked.jpg").read_bytes() == b"mine"
    assert underprint("mark photo.jpg -o marked.jpg --force").code == 0
    for line in ("mark photo.jpg -o ./photo.jpg", "mark . -o .", "detect photo.jpg --map photo.jpg"):
        assert "original" in underprint(f"{line} --force").err
    assert Path("photo.jpg").read_bytes() == original


def test_a_refused_picture_leaves_no_file(underprint):
    underprint("mark photo.jpg -o marked.jpg -p 1")
    Image.open("photo.jpg").resize((20, 20)).save("tiny.png")
    for source, cause in (("marked.jpg", "already"), ("tiny.png", "too small")):
        run = underprint(f"mark {source} -o again.png -p 2")
        assert (run.code, Path("again.png").exists()) == (2, False)
        assert cause in run.err


def test_frames_are_lost_only_with_consent_and_then_named(underprint):
    photo = Image.open("photo.jpg")
    photo.save("pages.tif", save_all=True, append_images=[photo.rotate(180)], compression="raw")
    assert "--allow-loss" in underprint("mark pages.tif -o out.jpg").err
    run = underprint("mark pages.tif -o out.jpg --allow-loss --json")
    assert run.records[0]["left_out"] == ["all but the first of its 2 pages"]
    assert "left out all but the first" in run.err


def test_a_folder_keeps_its_tree_and_outlasts_a_bad_file(underprint):
    for name in ("in/a.jpg", "in/deep/er/b.JPG", "in/.hidden/c.jpg", "in/._a.jpg", "in/e.jpg?w=800", "in/a"):
        place(name)
    Path("in/notes.txt").write_text("Spring")
    os.mkfifo("in/pipe.jpg")
    place("in/a.heic", HEIC)
    place("in/d.HEIC", HEIC)
    Image.open("photo.jpg").save("in/really-png.jpg", "PNG")
    Path("in/b.jpg").write_bytes(Path("photo.jpg").read_bytes()[:9000])
    Path("in/deep/loop").symlink_to("..")

    run = underprint("mark in -o in/out -p 7 --json")
    assert run.code == 2
    assert files_in("in/out") == [
        "a.heic.jpg",
        "a.jpg",
        "a_.jpg",
        "d.jpg",
        "deep/er/b.JPG",
        "e.jpg?w=800.jpg",
        "really-png.png",
    ]
    assert Image.open("in/out/really-png.png").format == "PNG"
    assert [(record["path"], record["error"][:19]) for record in run.records if not record["found"]] == [
        ("in/b.jpg", "the file is damaged")
    ]
    assert all(text in run.err for text in ("[8/8]", "notes.txt", "8 pictures: 7 marked, 1 failed."))
    assert len(underprint("mark in -o in/out --json").records) == 8
    assert {record["payload"] for record in underprint("detect in/out --json").records} == {"7"}


def test_several_sources_keep_apart_or_are_refused(underprint):
    place("one/a.jpg")
    place("two/a.jpg")
    assert "would both become" in underprint("mark one/a.jpg two/a.jpg -o out").err
    assert underprint("mark one two photo.jpg -o out").code == 0
    assert files_in("out") == ["one/a.jpg", "photo.jpg", "two/a.jpg"]


def test_an_empty_folder_is_an_error(underprint):
    Path("empty").mkdir()
    assert underprint("detect empty").code == underprint("mark empty -o out").code == 2


def test_names_and_payloads_cannot_steer_the_terminal(underprint):
    name, payload = "a\x1b[2J\n\udcff.jpg", "\x1b]0;x\x07\r\u202e\x9b"
    runs = [
        underprint("mark photo.jpg -p", payload, "-o", name),
        underprint("detect", name),
        underprint("detect", "x" + name),
    ]
    for run in runs:
        assert (run.out + run.err)[:-1].isprintable()
    (record,) = underprint("detect --json", name).records
    assert (record["path"], record["payload"]) == (name, payload)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("mark photo.jpg -o a.jpg -o b.jpg", "-o is given twice"),
        ("mark photo.jpg -p one --payload two -o a.jpg", "--payload is given twice"),
        ("mark photo.jpg --to Ann --to Bo --ledger ledger.db -o a.jpg", "need a folder"),
    ],
)
def test_a_slip_that_would_give_something_else_is_refused(underprint, line, cause):
    before = set(Path().iterdir())
    run = underprint(line)
    assert run.code == 2 and cause in run.err
    assert set(Path().iterdir()) == before


def test_a_copy_is_refused_by_its_holders_name_and_replaced_on_request(underprint):
    (first,) = underprint("mark photo.jpg -o ann.png --to Ann --ledger l.db --json").records
    Image.open("ann.png").crop((20, 10, 580, 390)).save("trimmed.png")
    line = "mark trimmed.png -o bo.png --to Bo --ledger l.db --json"
    refused = underprint(line)
    assert refused.code == 2 and "marked for Ann" in refused.err and "--replace" in refused.err
    assert not Path("bo.png").exists()
    assert underprint(line, "--replace").records[0]["replaced"] == [first["payload"]]
    (record,) = underprint("ledger list bo --ledger l.db --json").records
    assert record["made_from"] == first["payload"]
    assert underprint("detect bo.png --ledger l.db --json").records[0]["recipient"] == "Bo"


def test_the_options_of_marking_reach_the_library(underprint, monkeypatch):
    seen, prepare = [], one_picture.prepare
    monkeypatch.setattr(one_picture, "prepare", lambda *given: seen.append(given[2]) or prepare(*given))
    assert underprint("mark photo.jpg -o a.jpg --strong --fresh").code == 0
    assert seen == [Marking(strong=True, fresh=True)]


def test_the_command_says_whom_it_marks_for_and_what_it_guessed(underprint):
    Path("people.csv").write_bytes("name\r\nZoë Müller\r\nJosé García\r\n".encode("cp1252"))
    line = "mark photo.jpg --recipients people.csv --ledger l.db -o out --workers 1"
    first, again = underprint(line), underprint(line)
    assert "2 recipients: Zoë Müller; José García" in first.err and "Reading people.csv as Windows-125" in first.err
    assert "new ledger: l.db" in first.err and "new ledger" not in again.err


def test_a_payload_needs_no_database_library():
    script = "import sys, underprint.cli as cli; cli.main('mark photo.jpg -p 7 -o out/'.split()); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert Path("out/photo.jpg").exists() and not {"sqlalchemy", "chardet"} & set(loaded)
