"""From a document to the pictures in it."""

import base64
import contextlib
import io
import zipfile

import numpy as np
import pikepdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pikepdf import Array, Dictionary, Name

from underprint.documents import limits
from underprint.documents.contents import count_items, items
from underprint.errors import PictureError
from underprint.pictures import read


def listed(data):
    """Each item's member and page, with its pixels or the reason why it has none."""
    found = []
    for item in items(io.BytesIO(data)):
        try:
            loaded = item.load()
            found.append(
                (item.member, item.page, (read(loaded).raster if isinstance(loaded, bytes) else loaded).colour)
            )
        except PictureError as error:
            found.append((item.member, item.page, str(error)))
    assert count_items(io.BytesIO(data)) == len(found)
    return found


def error_between(first, second):
    return np.abs(first[: len(second), : second.shape[1]].astype(int) - second[: len(first), : first.shape[1]]).mean()


def test_members_are_known_by_content_and_named_through_every_level(make, pdf, photo):
    make.page(pdf)
    make.page(pdf, (make.image(pdf, photo), 50, 50, 360, 240))
    png = make.file(photo, "PNG")
    svg = b'<svg><image href="data:image/png;base64,' + base64.encodebytes(png) + b'"/></svg>'
    slides = make.zip({"ppt/media/image1.bin": png, "ppt/slides/slide1.xml": b"<p/>"})
    members = {"a/talk.pptx": slides, "b.pdf": make.saved(pdf), "c.svg": svg, "__MACOSX/._d.jpg": b"\0\5\x16\7"}
    found = listed(make.zip(members))
    assert [each[:2] for each in found] == [("a/talk.pptx/ppt/media/image1.bin", None), ("b.pdf", 2), ("c.svg", None)]
    assert all(np.array_equal(pixels, photo) for *_, pixels in found)


def test_a_member_that_cannot_be_read_gives_its_reason(make, pdf, photo):
    make.page(pdf)
    locked = make.saved(pdf, encryption=pikepdf.Encryption(user="secret", owner="secret"))
    members = {"a.emf": b"\1\0\0\0", "b.pdf": locked, "c.jpg": b"<html>", "d.zip": b"PK\3\4 and no more"}
    reasons = [reason for *_, reason in listed(make.zip(members))]
    for reason, words in zip(reasons, ("format is not read", "password", "not a picture", "damaged"), strict=True):
        assert words in reason
    assert "Deflate" in listed(make.zip({"a.png": make.file(photo, "PNG")}, zipfile.ZIP_BZIP2))[0][2]


def test_a_locked_or_damaged_file_is_refused_with_its_reason(make, pdf):
    make.page(pdf)
    plain = make.zip({"a.jpg": b"x"})
    flags = plain.index(b"PK\1\2") + 8
    ole = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504)
    for data, words in (
        (make.saved(pdf, encryption=pikepdf.Encryption(user="secret", owner="secret")), "locked with a password"),
        (plain[:flags] + b"\1" + plain[flags + 1 :], "locked with a password"),
        (ole + "EncryptedPackage".encode("utf-16-le"), "locked with a password"),
        (make.zip({"META-INF/manifest.xml": b"<manifest:encryption-data/>"}), "locked with a password"),
        (make.zip({"META-INF/encryption.xml": b"x", "META-INF/rights.xml": b"x"}), "copy protection"),
        (ole, "Office 2003"),
        (plain[:-30], "damaged or truncated"),
        (b"%PDF-1.7\nnothing more", "damaged or truncated"),
    ):
        with pytest.raises(PictureError, match=words):
            count_items(io.BytesIO(data))


@pytest.mark.parametrize("what", limits.LIMITS)
def test_limits_count_all_that_is_nested(make, pdf, photo, monkeypatch, what):
    make.page(pdf, (make.image(pdf, photo, jpeg=True), 50, 50, 360, 240))
    inner = make.zip({"a.pdf": make.saved(pdf), "zeros": bytes(10**6)})
    enough = {"pages": 1, "members": 3, "pictures": 1, "pixels": 360 * 240, "bytes when unpacked": 1_500_000}
    monkeypatch.setitem(limits.LIMITS, what, enough[what])
    assert count_items(io.BytesIO(make.zip({"a.zip": inner}))) == 1
    with pytest.raises(PictureError, match=f"{what}, which is over the limit"):
        count_items(io.BytesIO(make.zip({"a.zip": inner, "b.zip": inner})))


def test_nesting_is_limited(make, photo):
    data = make.file(photo)
    for _ in range(limits.MAX_NESTING):
        data = make.zip({"a": data})
    assert count_items(io.BytesIO(data)) == 1
    with pytest.raises(PictureError, match="deep"):
        count_items(io.BytesIO(make.zip({"a": data})))


def test_an_image_belongs_to_the_first_page_that_draws_it(make, pdf, photo, second_photo):
    first, second = make.image(pdf, photo), make.image(pdf, second_photo)
    unused = make.image(pdf, photo[::-1])
    shared = make.page(pdf, (first, 0, 0, 90, 60), (second, 200, 0, 90, 90), (unused, 0, 0, 1, 1)).Resources
    pdf.pages[0].Contents = pdf.make_stream(b"/I1 Do")
    make.page(pdf, (first, 0, 0, 90, 60), (second, 200, 0, 90, 90)).Resources = shared
    found = listed(make.saved(pdf))
    assert [page for _, page, _ in found] == [1, 2, None]
    assert np.array_equal(found[0][2], second_photo)


@pytest.mark.parametrize("way", ["form", "pattern", "annotation", "inline", "attachment"])
def test_images_are_found_however_they_are_drawn(make, pdf, photo, way):
    resources = Dictionary(XObject=Dictionary(I=make.image(pdf, photo)))
    drawing = {"Resources": resources, "BBox": [0, 0, 360, 240]}
    form = pdf.make_stream(b"/Self Do 360 0 0 240 0 0 cm /I Do", Type=Name.XObject, Subtype=Name.Form, **drawing)
    form.Resources.XObject.Self = form
    if way == "form":
        make.page(pdf, (form, 0, 0, 1, 1))
    elif way == "pattern":
        page = make.page(pdf, content=b"/Pattern cs /P scn 0 0 360 240 re f")
        page.Resources.Pattern = Dictionary(P=pdf.make_stream(b"360 0 0 240 0 0 cm /I Do", PatternType=1, **drawing))
    elif way == "annotation":
        make.page(pdf).Annots = Array([Dictionary(Subtype=Name.Stamp, Rect=[0, 0, 360, 240], AP=Dictionary(N=form))])
    elif way == "inline":
        digits = photo.tobytes().hex().encode()
        make.page(pdf, content=b"BI /W 360 /H 240 /BPC 8 /CS /RGB /F /AHx ID " + digits + b"> EI")
    else:
        make.page(pdf)
        pdf.attachments["a.png"] = make.file(photo, "PNG")
    ((member, page, pixels),) = listed(make.saved(pdf))
    assert (member, page) == (("a.png", None) if way == "attachment" else (None, 1))
    assert np.array_equal(pixels, photo)


def test_a_sliced_picture_is_rendered_whole(make, pdf, photo):
    make.page(pdf, *make.strips(pdf, photo, 8)).MediaBox = [20, 30, 612, 792]
    ((_, page, pixels),) = listed(make.saved(pdf))
    assert page == 1 and np.abs(np.subtract(pixels.shape, photo.shape)).max() <= 1
    assert error_between(pixels, photo) < 3


def test_a_masked_picture_is_given_as_stored_and_as_shown(make, pdf, photo):
    mask = np.zeros((240, 360), np.uint8)
    mask[:, 180:] = 255
    make.page(pdf, (make.image(pdf, photo, SMask=make.image(pdf, mask)), 50, 50, 180, 120))
    (*_, stored), (*_, shown) = listed(make.saved(pdf))
    assert np.array_equal(stored, photo)
    assert shown[:, :170].min() == 255 and error_between(shown[:, 190:], photo[:, 190:]) < 3


def test_spot_colours_are_rendered_and_damage_is_told(make, pdf, photo):
    tint = Dictionary(FunctionType=2, Domain=[0, 1], C0=[0], C1=[1], N=1)
    spot = make.image(pdf, photo[..., 1], ColorSpace=Array([Name.Separation, Name.Grey, Name.DeviceGray, tint]))
    broken = make.image(pdf, photo)
    broken.write(b"not deflated", filter=Name.FlateDecode)
    make.page(pdf, (spot, 50, 50, 360, 240), (broken, 50, 400, 360, 240))
    data = make.saved(pdf)
    (*_, pixels), (*_, reason) = listed(data)
    assert error_between(pixels[..., 0], photo[..., 1]) < 3 and "damaged" in reason
    assert "truncated" in listed(data[: data.rindex(b"startxref")])[0][2]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.booleans(), st.lists(st.tuples(st.floats(0.02, 0.999), st.binary(max_size=6)), min_size=1, max_size=4))
def test_a_corrupted_document_gives_only_our_errors(make, photo, zipped, changes):
    pdf = pikepdf.new()
    make.page(pdf, *make.strips(pdf, photo[:50, :160] // 128, 25), (make.image(pdf, photo[:48, :48] * 0), 0, 0, 9, 9))
    data = make.saved(pdf, compress_streams=False, deterministic_id=True)
    data = bytearray(make.zip({"a.pdf": data}, zipfile.ZIP_STORED) if zipped else data)
    for share, junk in changes:
        data[int(share * len(data)) : int(share * len(data)) + 3] = junk
    with contextlib.suppress(PictureError):
        assert all(len(content) for *_, content in listed(bytes(data)))
