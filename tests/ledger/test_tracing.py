"""Who is named, in the ways that copies really travel."""

import io
import random
from dataclasses import dataclass

import pytest
from PIL import Image, ImageDraw, ImageOps
from skimage import data

import underprint as up
from underprint.ledger import tracing
from underprint.watermark.instant.search.reader import Reader, Reading

NEWER = up.Key(b"n" * 32)
REWORKS = (
    lambda image: image.crop((40, 30, image.width - 25, image.height - 10)),
    lambda image: ImageOps.expand(image, 24, "white"),
    ImageOps.mirror,
    lambda image: image.transpose(Image.ROTATE_90),
    lambda image: image.resize((image.width * 5 // 4, image.height * 5 // 4), Image.LANCZOS),
)


@pytest.fixture(autouse=True)
def seeded_ids(monkeypatch):
    draw = random.Random(0)
    monkeypatch.setattr("secrets.token_hex", lambda length: draw.randbytes(length).hex())


@pytest.fixture
def ledger(workspace):
    return up.Ledger("ledger.db")


def delivered(ledger, image, key, recipient, **options):
    return Image.open(io.BytesIO(ledger.mark(image, key, recipient=recipient, **options).data))


def leaked(image, factor=0.8, quality=80):
    file = io.BytesIO()
    image.convert("RGB").resize([round(n * factor) for n in image.size], Image.LANCZOS).save(
        file, "JPEG", quality=quality
    )
    return file.getvalue()


def said(traces):
    return [(trace.status, trace.recipient) for trace in traces]


@pytest.fixture
def anns(ledger, key):
    return delivered(ledger, data.coffee(), key, "Ann")


@pytest.mark.parametrize("rework", REWORKS)
def test_of_two_marks_in_one_place_only_the_later_names_anybody(ledger, key, anns, rework):
    bos = delivered(ledger, rework(anns), key, "Bo", fresh=True)
    assert said(ledger.trace_all(leaked(bos), key)) == [("traced", "Bo"), ("overwritten", None)]
    assert said(ledger.trace_all(leaked(anns), key)) == [("traced", "Ann")]


def test_a_later_mark_that_is_too_faint_to_find_still_keeps_the_earlier_name_back(ledger, key, anns, monkeypatch):
    bos = ledger.mark(ImageOps.mirror(anns), key, recipient="Bo", fresh=True)
    read = Reader.read

    def deaf_to_bo(self, *arguments):
        reading = read(self, *arguments)
        is_bos = reading.payload and reading.payload.data == bos.record.payload
        return Reading(0.0, 0, reading.signs) if is_bos else reading

    monkeypatch.setattr(Reader, "read", deaf_to_bo)
    assert said(ledger.trace_all(bos.data, key)) == [("overlapped", None)]


def test_a_mark_from_outside_the_ledger_counts_as_later_unless_the_original_had_it(ledger, key, anns):
    assert ledger.trace(up.mark(anns, NEWER, payload="for Bo"), [key, NEWER]).status == "overlapped"
    archived = up.mark(data.astronaut(), NEWER, payload="archive")
    assert ledger.trace(delivered(ledger, archived, key, "Cy"), [key, NEWER]).recipient == "Cy"


@pytest.mark.parametrize("rework", REWORKS)
def test_a_key_that_may_have_marked_the_copy_again_is_asked_for(ledger, key, anns, rework):
    trace = ledger.trace(leaked(delivered(ledger, rework(anns), NEWER, "Bo")), key)
    assert (trace.status, trace.recipient, trace.needed_keys) == ("key needed", None, (NEWER.fingerprint,))


def test_a_key_that_marked_only_other_things_is_mentioned_but_not_needed(ledger, key, anns, monkeypatch):
    for original in (data.astronaut(), data.chelsea(), data.coffee()):
        delivered(ledger, original, NEWER, "Bo")
    trace = ledger.trace(anns, key)
    assert (trace.recipient, trace.missing_keys, trace.needed_keys) == ("Ann", (NEWER.fingerprint,), ())
    monkeypatch.setattr(tracing, "_MOST_COMPARED", 1)
    assert ledger.trace(anns, key).status == "key needed"


def test_a_crop_among_other_pictures_matches_and_a_moved_mark_there_does_not(ledger, key):
    copy = ledger.mark(data.coffee(), key, recipient="Ann")
    moved = up.mark(Image.fromarray(data.chelsea()).resize((600, 400)), key, payload=copy.record.payload)
    for picture, expected in ((Image.open(io.BytesIO(copy.data)), ("traced", "Ann")), (moved, ("other content", None))):
        page = Image.fromarray(data.astronaut()).resize((700, 560))
        page.paste(picture.crop((150, 0, 450, 400)), (260, 90))
        assert said(ledger.trace_all(leaked(page, 1, 85), key)) == [expected]


@pytest.mark.parametrize("page", ["white", "#0d1117", "#808890"])
def test_a_transparent_copy_matches_on_any_page(ledger, key, page):
    logo = Image.new("RGBA", (460, 320))
    ImageDraw.Draw(logo).text((10, 0), "Ups", "#2496ed", font_size=230, stroke_width=7)
    shown = Image.alpha_composite(Image.new("RGBA", logo.size, page), delivered(ledger, logo, key, "Ann"))
    assert ledger.trace(shown.convert("RGB"), key).recipient == "Ann"


@dataclass
class Copy:
    image: Image.Image
    holder: str


@pytest.mark.parametrize("seed", range(4))
def test_no_history_names_anybody_but_the_last_holder(workspace, seed):
    """Two laptops deliver, rework and deliver again, rotate keys, merge and erase; any copy may leak at any time."""
    draw = random.Random(seed)
    ledgers, keys = [up.Ledger("a.db"), up.Ledger("b.db")], [up.Key(draw.randbytes(32))]
    originals = [Image.fromarray(each[:330, :440]) for each in (data.coffee(), data.astronaut())]
    copies, erased, named = [], set(), 0
    for step in range(9):
        ledger, person = draw.choice(ledgers), f"person {step}"
        if draw.random() < 0.25:
            keys.append(up.Key(draw.randbytes(32)))
        if step < 2 or draw.random() < 0.2:
            copies.append(Copy(delivered(ledger, draw.choice(originals), keys[-1], person), person))
        else:
            source, way = (
                draw.choice(REWORKS)(draw.choice(copies).image),
                draw.choice([{}, {"replace": True}, {"fresh": True}]),
            )
            try:
                copies.append(Copy(delivered(ledger, source, keys[-1], person, **way), person))
            except up.AlreadyMarkedError:
                assert not way
        # A ledger that never heard of a delivery can still see its mark, but only with its key.
        merged = draw.random() < 0.6
        if merged:
            ledgers[0].merge("b.db")
        if draw.random() < 0.15 and ledgers[0].erase(gone := draw.choice(copies).holder):
            erased.add(gone)
        copy, given = draw.choice(copies[-2:]), draw.sample(keys, draw.randint(1, len(keys))) if merged else keys
        names = {
            trace.recipient
            for trace in ledgers[0].trace_all(
                leaked(copy.image, draw.uniform(0.6, 1), draw.randint(55, 90)), given, quick=step % 2 == 0
            )
        }
        assert names - {None} <= {copy.holder} - erased, f"step {step}"
        named += copy.holder in names
    assert named >= 2
