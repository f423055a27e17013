from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import UUID

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage import data
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from threadpoolctl import threadpool_info, threadpool_limits

import underprint as up
from underprint.pictures import as_raster
from underprint.watermark.instant.format.fields import Filters
from underprint.watermark.instant.format.signatures import Signatures
from underprint.watermark.instant.looks import Look
from underprint.watermark.instant.search.pyramid import Pyramid
from underprint.watermark.instant.views import CLEAN
from underprint.watermark.marking import prepare
from underprint.watermark.options import Marking


@pytest.mark.parametrize("payload", [None, "é", 0, 2**64, UUID(int=7), bytes(32)])
def test_the_payload_comes_back_as_it_went_in(photo, key, payload):
    result = up.detect(up.mark(photo, key, payload=payload), key)
    assert (result.found, result.payload, type(result.payload)) == (True, payload, type(payload))
    assert 0 < result.p_value < 1e-9
    assert result.key_fingerprint == key.fingerprint


def test_the_default_mark_is_faint(photo, marked):
    assert peak_signal_noise_ratio(photo, marked) > 42
    assert structural_similarity(photo, marked, channel_axis=2) > 0.988


@pytest.mark.parametrize("psnr", [36, 42, 48])
def test_a_given_psnr_holds_after_rounding_and_clipping(photo, key, psnr):
    bright = cv2.add(photo, (70,) * 3)
    assert psnr <= peak_signal_noise_ratio(bright, up.mark(bright, key, psnr=psnr)) < psnr + 0.3


def test_flat_colour_beside_edges_hardly_changes(key):
    chart = np.full((400, 600, 3), 230, np.uint8)
    for n in range(6):
        cv2.circle(chart, (60 + 95 * n, 100 + 40 * n), 45, (40 * n, 90, 160), -1)
    edges = cv2.dilate(cv2.Canny(chart, 20, 40), np.ones((13, 13)))
    assert np.abs(up.mark(chart, key).astype(int) - chart)[edges == 0].max() <= 3


def test_grey_stays_grey(key):
    marked = up.mark(np.dstack([data.camera()] * 3), key)
    assert (marked == marked[..., :1]).all()


@pytest.mark.parametrize(
    "convert",
    [lambda p: p.astype(np.uint16) * 257, lambda p: p / 255, lambda p: p[..., 1], lambda p: p[::-1, ::-1]],
    ids=["16 bits", "floats", "grey", "a view"],
)
def test_an_array_comes_back_as_the_same_kind(photo, key, convert):
    picture = convert(photo)
    marked = up.mark(picture, key, payload=9)
    assert (marked.dtype, marked.shape) == (picture.dtype, picture.shape)
    assert up.detect(marked, key).payload == 9


@pytest.mark.parametrize("size", [(200, 150), (480, 330), (1200, 800), (2700, 1800), (3000, 200)])
def test_every_size_is_marked_and_found_after_resizing(photo, key, size):
    marked = up.mark(Image.fromarray(photo).resize(size, Image.LANCZOS), key, payload=77)
    result = up.detect(marked.resize((size[0] * 4 // 5, size[1] * 4 // 5), Image.LANCZOS), key)
    assert result.payload == 77
    assert result.geometry.scale == pytest.approx(1, abs=0.02)


def test_threads_that_share_a_key_get_the_same_pixels(photo, key, marked):
    with ThreadPoolExecutor(4) as pool:
        copies = list(pool.map(lambda _: up.mark(photo, key, payload="order-42"), range(4)))
    assert all(np.array_equal(copy, marked) for copy in copies)


def test_effort_helps_against_compression(photo, key):
    def evidence(effort):
        marked = up.mark(photo, key, psnr=44, effort=effort)
        return -up.detect(cv2.imdecode(cv2.imencode(".jpg", marked, [1, 25])[1], 1), key).log10_p

    assert evidence(4) > evidence(1)


@pytest.mark.parametrize("payload", [None, "other"])
def test_a_marked_picture_is_refused_for_its_own_key_only(marked, key, stranger, payload):
    with pytest.raises(up.AlreadyMarkedError):
        up.mark(marked, key, payload=payload)
    twice = up.mark(marked, stranger, payload="second")
    assert (up.detect(twice, key).payload, up.detect(twice, stranger).payload) == ("order-42", "second")


@pytest.mark.parametrize(
    ("shape", "reason"),
    [((32, 32), "too small"), ((1, 500), "too small"), ((50, 5000), "too narrow"), ((400, 400), "too flat")],
)
def test_a_picture_that_holds_nothing_is_refused_and_shows_nothing(key, shape, reason):
    picture = np.full(shape, 128, np.uint8)
    with pytest.raises(up.CapacityError, match=reason):
        up.mark(picture, key)
    assert up.detect(picture, key) == up.Detection(False, 0.0)


def test_a_refusal_says_what_would_fit(photo, key):
    small = cv2.resize(photo, (84, 56), interpolation=cv2.INTER_AREA)
    with pytest.raises(up.CapacityError, match=r"32 bytes; \d+ bytes? would fit") as refusal:
        up.mark(small, key, payload=bytes(32))
    fitting = bytes(int(str(refusal.value).split("; ")[1].split()[0]))
    assert up.detect(up.mark(small, key, payload=fitting), key).payload == fitting


def test_marking_tries_harder_until_the_stored_copy_reads(photo, key):
    tries = []

    def lossy_store(colour):
        tries.append(colour)
        return colour, as_raster(colour if len(tries) == 3 else photo)

    stored = prepare(as_raster(photo), key, Marking()).mark(None, lossy_store).stored
    assert stored is tries[2]
    assert 40 <= peak_signal_noise_ratio(photo, stored) < peak_signal_noise_ratio(photo, tries[0])


@pytest.mark.parametrize(
    "options", [{"psnr": 5}, {"psnr": np.nan}, {"psnr": "42"}, {"alpha": 0}, {"alpha": 1}, {"effort": 0}]
)
def test_an_option_out_of_range_is_refused(photo, key, options):
    with pytest.raises(up.OptionError, match=next(iter(options))):
        up.mark(photo, key, **options)


def test_the_pixels_do_not_depend_on_the_callers_blas_threads(photo, key, marked):
    for threads in (1, 2):
        with threadpool_limits(threads):
            before = threadpool_info()
            assert np.array_equal(up.mark(photo, key, payload="order-42"), marked)
            assert threadpool_info() == before


@pytest.mark.parametrize("page", ["white", "#0d1117"])
def test_a_cut_out_is_found_on_a_light_page_and_on_a_dark_one(key, page):
    logo = Image.new("RGBA", (300, 300))
    ImageDraw.Draw(logo).text((10, 0), "Up", "#2496ed", font_size=230, stroke_width=7)
    shown = Image.alpha_composite(Image.new("RGBA", logo.size, page), up.mark(logo, key, payload="order-42"))
    assert up.detect(shown.convert("RGB"), key).payload == "order-42"


def test_a_list_takes_a_payload_for_each_picture(photo, key):
    copies = up.mark_many([photo, photo[:300]], key, payload=["first", None])
    assert [(found.found, found.payload) for found in (up.detect(copy, key) for copy in copies)] == [
        (True, "first"),
        (True, None),
    ]


@pytest.mark.parametrize("seed", range(8))
def test_a_small_unedited_copy_is_reported_as_unedited(seed):
    key, small = up.Key(bytes([seed]) * 32), cv2.resize(data.camera(), (96, 96), interpolation=cv2.INTER_AREA)
    geometry = up.detect(up.mark(small, key, payload="order-42"), key).geometry
    assert (geometry.scale, geometry.rotation, geometry.aspect) == pytest.approx((1, 0, 1), abs=0.01)


def test_pictures_get_either_polarity_and_copies_the_same(photo, key):
    def polarity(picture):
        look = Look(Pyramid.of(as_raster(up.mark(picture, key, fresh=True))).unedited, Filters(key), CLEAN)
        return np.sign(look.output @ Signatures(key).of(None, 2))

    pictures = [np.rot90(p, n) for p in (photo, data.astronaut()) for n in range(4)]
    assert {polarity(picture) for picture in pictures} == {1, -1}
    assert polarity(cv2.resize(photo, None, fx=1.3, fy=1.3)) == polarity(photo)


def test_a_path_or_a_files_bytes_give_a_marked_file(workspace, key):
    copies = [up.mark(source, key, payload=3) for source in ("photo.jpg", Path("photo.jpg").read_bytes())]
    assert copies[0] == copies[1]
    assert (copies[0][:2], up.detect(copies[0], key).payload) == (b"\xff\xd8", 3)


def test_the_host_programs_threads_are_left_alone_meanwhile(photo, key):
    def store(colour):
        assert threadpool_info() == before
        return colour, as_raster(colour)

    with threadpool_limits(2):
        before = threadpool_info()
        prepare(as_raster(photo), key, Marking()).mark(None, store)
