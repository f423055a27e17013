"""Whole payloads after edits, on several photos and keys."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps
from skimage import data

import underprint as up

PHOTOS = ("coffee", "astronaut", "chelsea", "rocket")
PAYLOAD = b"order-42"


def saved(image, quality, format="JPEG"):
    file = io.BytesIO()
    image.save(file, format, quality=quality)
    return Image.open(file).convert("RGB")


def resized(image, x, y=None):
    return image.resize((round(image.width * x), round(image.height * (y or x))), Image.LANCZOS)


def cropped(image, area):
    width, height = (round(n * area**0.5) for n in image.size)
    left, top = (image.width - width) // 3, (image.height - height) // 2
    return image.crop((left, top, left + width, top + height))


def on_page(image, times):
    page = Image.new("RGB", (round(image.width * times), round(image.height * times)), "#f0f0f0")
    for y in range(4, page.height, 24):
        ImageDraw.Draw(page).text(
            (6, y), "Words that fill a page, line after line. "[y % 17 :] * 9, "black", font_size=16
        )
    page.paste(image, (page.width - image.width - 20, image.height // 7))
    return page


def skewed(image, corners, size):
    """The image's corners, clockwise from its top left, moved to `corners` on a grey ground."""
    own = np.float32([(0, 0), (image.width, 0), image.size, (0, image.height)])
    matrix = cv2.getPerspectiveTransform(own, np.float32(corners))
    return Image.fromarray(cv2.warpPerspective(np.asarray(image), matrix, size, None, cv2.INTER_CUBIC, 0, (70, 70, 70)))


def photographed(image, corners=((250, 130), (1010, 220), (960, 720), (190, 800))):
    photo = skewed(ImageOps.fit(image, (720, 540), Image.LANCZOS), corners, (1200, 900))
    return saved(photo.filter(ImageFilter.GaussianBlur(1)), 85)


def under_a_headline(image):
    banner = ImageEnhance.Brightness(ImageOps.fit(image, (1200, 640))).enhance(0.6)
    ImageDraw.Draw(banner).text((600, 320), "BIG NEWS\nTODAY", "white", anchor="mm", font_size=170, stroke_width=3)
    return saved(banner, 85)


EDITS = {
    "JPEG 30": lambda image: saved(image, 30),
    "WebP 75": lambda image: saved(image, 75, "WEBP"),
    "half size": lambda image: resized(image, 0.5),
    "stretched": lambda image: resized(image, 1.35, 1),
    "crop to 30%": lambda image: cropped(image, 0.3),
    "mirrored and turned": lambda image: ImageOps.mirror(image).rotate(33, Image.BICUBIC),
    "upside down": lambda image: image.rotate(180),
    "contrast": lambda image: ImageEnhance.Contrast(image).enhance(1.5),
    "blur": lambda image: image.filter(ImageFilter.GaussianBlur(1.5)),
    "screenshot": lambda image: saved(on_page(resized(image, 0.8), 1.6), 80),
    "turn, crop, resize, JPEG": lambda image: saved(resized(cropped(image.rotate(7, Image.BICUBIC), 0.6), 0.8), 70),
    "headline": under_a_headline,
    "photo": photographed,
    "photo that cuts it off": lambda image: photographed(image, ((-160, -140), (1330, -30), (1260, 930), (-110, 1100))),
}
FOR_QUICK = list(EDITS)[:10]


@pytest.fixture(scope="module", params=PHOTOS)
def copy(request):
    key = up.Key(request.param.encode().ljust(32))
    return up.mark(Image.fromarray(getattr(data, request.param)()), key, payload=PAYLOAD), key


def test_the_payload_outlasts_each_edit(copy):
    image, key = copy
    read = {name: up.detect(edit(image), key, quick=name in FOR_QUICK).payload for name, edit in EDITS.items()}
    assert read == dict.fromkeys(EDITS, PAYLOAD)


def test_a_picture_that_fills_a_ninth_of_a_page_is_outlined(marked, key):
    found = up.detect(saved(on_page(Image.fromarray(marked), 3), 85), key)
    assert found.payload == "order-42"
    assert np.array(found.outline) == pytest.approx(
        np.array([(1180, 57), (1780, 57), (1780, 457), (1180, 457)]), abs=12
    )


def test_given_corners_undo_what_the_search_cannot(marked, key):
    corners = [(560, 90), (760, 60), (1380, 640), (20, 700)]
    photo = skewed(Image.fromarray(marked), corners, (1400, 720))
    assert not up.detect(photo, key, quick=True).found
    assert up.detect(photo, key, quick=True, corners=corners[::-1]).payload == "order-42"


@pytest.mark.parametrize("corners", [[(0, 0)] * 4, [(0, 0), (9, 0), (9, 9)], [(0, 0), (9, 0), (2, 2), (0, 9)], "abcd"])
def test_corners_that_make_no_shape_are_refused(marked, key, corners):
    with pytest.raises(up.OptionError, match="corners"):
        up.detect(marked, key, corners=corners)


@pytest.mark.parametrize("name", PHOTOS[:2])
def test_a_strong_mark_outlasts_a_thumbnail_and_counts_once(key, name):
    strong = up.mark(Image.fromarray(getattr(data, name)()), key, payload=PAYLOAD, strong=True)
    thumbnail = up.detect(saved(ImageOps.contain(strong, (200, 200), Image.LANCZOS), 85), key)
    assert (thumbnail.payload, thumbnail.geometry.scale) == (PAYLOAD, pytest.approx(1, abs=0.02))
    assert [found.payload for found in up.detect_all(strong, key)] == [PAYLOAD]


def test_the_longest_payload_outlasts_compression_and_a_longer_one_points_to_the_ledger(key):
    image, payload = Image.fromarray(data.astronaut()).resize((1024, 1024), Image.LANCZOS), bytes(range(64))
    assert up.detect(saved(resized(up.mark(image, key, payload=payload), 0.5), 75), key).payload == payload
    with pytest.raises(up.PayloadError, match=r"at most 64.*ledger"):
        up.mark(image, key, payload=payload + b"!")


def test_the_evidence_falls_steadily_with_the_crop(marked, key):
    areas = (1, 0.96, 0.92, 0.9, 0.8, 0.6, 0.4, 0.25)
    evidence = np.array([-up.detect(cropped(Image.fromarray(marked), area), key).log10_p for area in areas])
    assert evidence[-1] < 0.8 * evidence[0]
    assert (np.diff(evidence) < 0.04 * evidence[0]).all()
    assert (np.diff(evidence[:5]) > -0.12 * evidence[0]).all()
