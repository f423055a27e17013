"""Marks beside each other and on top of each other, and keeping a second one from being made."""

import numpy as np
import pytest
from PIL import Image, ImageOps
from skimage import data
from skimage.metrics import peak_signal_noise_ratio

import underprint as up

REWORKS = {
    "as it is": lambda image: image,
    "trimmed a little": lambda image: ImageOps.crop(image, 14),
    "trimmed": lambda image: image.crop((70, 20, image.width - 30, image.height - 50)),
    "framed": lambda image: ImageOps.expand(image, 30, "white"),
    "mirrored": ImageOps.mirror,
    "upside down": lambda image: image.rotate(180),
    "turned": lambda image: image.rotate(12, Image.BICUBIC),
    "enlarged": lambda image: image.resize((image.width * 2, image.height * 2), Image.LANCZOS),
}


def payloads(picture, key):
    return sorted(found.payload for found in up.detect_all(picture, key))


def sheet(pictures, columns, gap):
    """The pictures in rows, and the rectangle of each."""
    height, width = pictures[0].shape[:2]
    page = np.full(
        (-(-len(pictures) // columns) * (height + gap) + gap, columns * (width + gap) + gap, 3), 255, np.uint8
    )
    boxes = [(gap + n % columns * (width + gap), gap + n // columns * (height + gap)) for n in range(len(pictures))]
    for picture, (x, y) in zip(pictures, boxes, strict=True):
        page[y : y + height, x : x + width] = picture
    return page, [(x, y, x + width, y + height) for x, y in boxes]


def shared_area(outline, box):
    (left, top), (right, bottom) = np.min(outline, 0), np.max(outline, 0)
    both = max(0, min(right, box[2]) - max(left, box[0])) * max(0, min(bottom, box[3]) - max(top, box[1]))
    return both / ((right - left) * (bottom - top) + (box[2] - box[0]) * (box[3] - box[1]) - both)


@pytest.fixture(scope="module")
def photos(photo):
    return [each[:380, :450] for each in (photo, data.astronaut(), photo[::-1, ::-1], data.rocket()[40:, 100:])]


@pytest.mark.parametrize("gap", [0, 16])
def test_each_copy_on_a_sheet_is_found_in_its_own_place(photos, key, gap):
    copies = [up.mark(each, key, payload=number) for number, each in enumerate(photos)]
    page, boxes = sheet([*copies[:2], photos[0][:, ::-1], *copies[2:], photos[1][::-1]], 3, gap)
    found = sorted(up.detect_all(page, key), key=lambda each: each.payload)
    assert [each.payload for each in found] == [0, 1, 2, 3]
    assert min(shared_area(each.outline, boxes[n]) for each, n in zip(found, (0, 1, 3, 4), strict=True)) > 0.7


def test_copies_of_one_photo_side_by_side_are_told_apart(photos, key):
    page, _ = sheet([up.mark(photos[0], key, payload=name) for name in ("Ann", "Bo", "Cy")], 3, 4)
    assert payloads(page, key) == ["Ann", "Bo", "Cy"]


def test_an_unmarked_picture_has_no_marks_and_a_whole_copy_fills_its_outline(photo, marked, key):
    assert up.detect_all(photo, key) == []
    (found,) = up.detect_all(marked, key)
    assert (found, found.outline, found.place) == (
        up.detect(marked, key),
        ((0, 0), (600, 0), (600, 400), (0, 400)),
        None,
    )


@pytest.mark.parametrize("name", REWORKS)
def test_a_reworked_copy_is_refused_or_replaced_and_a_forced_mark_hides_neither(photo, marked, key, name):
    rework = REWORKS[name]
    source = rework(Image.fromarray(marked))
    with pytest.raises(up.AlreadyMarkedError, match="'replace'") as refusal:
        up.mark(source, key, payload="order-43")
    assert [found.payload for found in refusal.value.detections] == ["order-42"]

    replaced = up.mark(source, key, payload="order-43", replace=True)
    assert payloads(replaced.resize((replaced.width * 4 // 5, replaced.height * 4 // 5)), key) == ["order-43"]
    assert peak_signal_noise_ratio(np.asarray(rework(Image.fromarray(photo))), np.asarray(replaced)) > 40

    assert payloads(up.mark(source, key, payload="order-43", fresh=True), key) == ["order-42", "order-43"]


def test_replacing_takes_out_both_layers_of_a_strong_mark(photo, key):
    replaced = up.mark(up.mark(photo, key, payload="old", strong=True), key, payload="new", replace=True)
    assert payloads(replaced, key) == ["new"]
    assert "old" not in payloads(Image.fromarray(replaced).resize((240, 160), Image.LANCZOS), key)


def test_a_copy_on_a_page_is_refused_and_replaced_too(photos, key):
    page, _ = sheet([photos[1], up.mark(photos[0], key, payload="old"), photos[2], photos[3]], 2, 60)
    with pytest.raises(up.AlreadyMarkedError):
        up.mark(page, key)
    assert payloads(up.mark(page, key, payload="new", replace=True), key) == ["new"]


def test_replacing_nothing_is_plain_marking(photo, marked, key):
    assert np.array_equal(up.mark(photo, key, payload="order-42", replace=True), marked)
    with pytest.raises(up.OptionError, match="only one of 'replace' and 'fresh'"):
        up.mark(photo, key, replace=True, fresh=True)
