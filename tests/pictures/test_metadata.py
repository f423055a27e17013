import base64
import hashlib
import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, IptcImagePlugin, PngImagePlugin

from underprint.errors import PictureError
from underprint.pictures import as_raster, check_losses, read, to_same_kind

from .samples import rewritten

EXIF_TAGS, GPS_TAGS, ARTIST, MAKER_NOTE = 34665, 34853, 315, 37500
IPTC = b"\x1c\x02\x74\x00\x08(c) Anna"
XMP_NAME = b"http://ns.adobe.com/xap/1.0/\0"
EXTENSION_NAME = b"http://ns.adobe.com/xmp/extension/\0"


def packet(attributes=b"", elements=b"<dc:rights>Anna</dc:rights>"):
    return (
        b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        b"<rdf:Description %s>%s</rdf:Description></rdf:RDF></x:xmpmeta>" % (attributes, elements)
    )


def resource(code, content):
    return b"8BIM" + struct.pack(">HHI", code, 0, len(content)) + content + bytes(len(content) % 2)


def with_segments(jpeg, *segments):
    parts = [struct.pack(">BBH", 255, 0xE0 + number, len(content) + 2) + content for number, content in segments]
    return jpeg[:2] + b"".join(parts) + jpeg[2:]


def exif_with_thumbnail(thumbnail, start_tag=513, length_tag=514):
    first = struct.pack("<HHHI4sI", 1, ARTIST, 2, 4, b"Ann\0", 26)
    second = struct.pack("<HHHIIHHIII", 2, start_tag, 4, 1, 56, length_tag, 4, 1, len(thumbnail), 0)
    return b"Exif\0\0II*\0\x08\0\0\0" + first + second + thumbnail


def exif_with_maker_note(note):
    exif = Image.Exif()
    exif[ARTIST] = "Anna"
    exif.get_ifd(EXIF_TAGS)[MAKER_NOTE] = note
    exif.get_ifd(GPS_TAGS)[1] = "N"
    return exif.tobytes()


@pytest.fixture(scope="module")
def plain(photo, written):
    return written(photo, "JPEG")


@pytest.fixture(scope="module")
def preview(photo, written):
    return written(photo[::2, ::2], "JPEG")


@pytest.fixture(scope="module")
def described(photo, written, profile):
    data = written(photo, "JPEG", exif=exif_with_maker_note(b"maker's own"), icc_profile=profile, xmp=packet())
    return with_segments(data, (13, b"Photoshop 3.0\0" + resource(1028, IPTC)))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF"])
def test_profile_exif_and_xmp_are_kept(described, profile, format):
    with Image.open(io.BytesIO(rewritten(rewritten(described, format)))) as copy:
        exif = copy.getexif()
        assert (exif[ARTIST], exif.get_ifd(GPS_TAGS)[1]) == ("Anna", "N")
        assert exif.get_ifd(EXIF_TAGS)[MAKER_NOTE] == b"maker's own"
        assert (copy.info["icc_profile"], copy.info["xmp"]) == (profile, packet())


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF"])
def test_a_maker_note_keeps_its_offset(described, format):
    copy, original = rewritten(described, format), read(described).metadata.exif
    exif = copy if format == "TIFF" else read(copy).metadata.exif
    assert exif.index(b"maker's own") == original.index(b"maker's own")


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
def test_iptc_is_kept(described, format):
    copy = rewritten(rewritten(rewritten(described, format)), "JPEG")
    assert IptcImagePlugin.getiptcinfo(Image.open(io.BytesIO(copy))) == {(2, 116): b"(c) Anna"}


def test_gif_and_bmp_keep_what_they_can_and_name_the_rest(described, profile):
    gif, bmp = (read(rewritten(rewritten(described, format))).metadata for format in ("GIF", "BMP"))
    assert (gif.icc, gif.xmp, bmp.icc) == (profile, packet(), profile)
    assert [loss.split(",")[0] for loss in check_losses(read(described), "BMP")] == [
        "its EXIF",
        "its XMP",
        "its IPTC and Photoshop data",
    ]


def test_png_text_and_density_are_kept(photo, written):
    text = PngImagePlugin.PngInfo()
    text.add_text("parameters", "a cup of coffee", zip=True)
    text.add_itxt("Author", "Änna")
    with Image.open(io.BytesIO(rewritten(written(photo, "PNG", pnginfo=text, dpi=(300, 300))))) as copy:
        assert copy.text == {"parameters": "a cup of coffee", "Author": "Änna"}
        assert copy.info["dpi"] == pytest.approx((300, 300), abs=0.01)


def test_metadata_too_large_for_one_segment_is_kept(photo, written, profile):
    long_xmp, long_profile = packet(elements=b"<dc:title>%s</dc:title>" % (b"word " * 30000)), profile + bytes(99999)
    copy = rewritten(written(photo, "WEBP", xmp=long_xmp, icc_profile=long_profile), "JPEG")
    assert Image.open(io.BytesIO(copy)).info["icc_profile"] == long_profile
    assert b"word " * 30000 in read(copy).metadata.whole_xmp


def hiding_places(preview):
    encoded = base64.encodebytes(preview).replace(b"\n", b"&#xA;")
    extension = packet(b'GImage:Data="%s"' % base64.b64encode(preview))
    digest = hashlib.md5(extension).hexdigest().upper().encode()
    return {
        "exif": [(1, exif_with_thumbnail(preview))],
        "exif strips": [(1, exif_with_thumbnail(preview[100:], 273, 279))],
        "maker note": [(1, exif_with_maker_note(b"OLYMP\0" + preview + b"rest"))],
        "spoilt maker note": [(1, exif_with_maker_note(b"\2" + preview[1:]))],
        "photoshop": [(13, b"Photoshop 3.0\0" + resource(1036, bytes(28) + preview) + resource(1028, IPTC))],
        "iptc": [(13, b"Photoshop 3.0\0" + resource(1028, b"\x1c\2\xca" + len(preview).to_bytes(2) + preview))],
        "xmp": [(1, XMP_NAME + packet(elements=b"<xmp:Thumbnails><g:image>%s</g:image></xmp:Thumbnails>" % encoded))],
        "extended xmp": [
            (1, XMP_NAME + packet(b'xmpNote:HasExtendedXMP="%s"' % digest)),
            (1, EXTENSION_NAME + digest + struct.pack(">II", len(extension), 0) + extension),
        ],
        "jfxx": [(0, b"JFXX\0\x10" + preview)],
        "flashpix": [(2, b"FPXR\0" + preview[:300]), (2, b"FPXR\0" + preview[300:])],
        "trailer": [],
    }


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("place", hiding_places(b""))
def test_no_preview_is_copied(plain, preview, place, format):
    data = with_segments(plain, *hiding_places(preview)[place]) + (preview if place == "trailer" else b"")
    copy = rewritten(data, format)
    everything = copy + b"".join(value for value in vars(read(copy).metadata).values() if isinstance(value, bytes))
    traces = [preview[-60:-20], base64.b64encode(preview)[-40:-10], base64.encodebytes(preview)[1540:1600]]
    assert any(trace in data for trace in traces)
    assert not any(trace in everything for trace in traces)
    assert "unmarked" in " ".join(check_losses(read(data), format))


def test_no_preview_is_copied_from_a_png_profile(photo, written, preview):
    text, exif = PngImagePlugin.PngInfo(), exif_with_thumbnail(preview)
    text.add_text("Raw profile type APP1", f"\ngeneric profile\n{len(exif):8}\n{exif.hex()}\n", zip=True)
    copy = rewritten(written(photo, "PNG", pnginfo=text))
    with Image.open(io.BytesIO(copy)) as image:
        assert (image.text, image.getexif()[ARTIST]) == ({}, "Ann")
    assert preview[-60:] not in copy


def test_no_preview_stays_in_an_images_info(plain, preview):
    places = hiding_places(preview)
    image = Image.open(io.BytesIO(with_segments(plain, *places["exif"], *places["photoshop"], *places["xmp"])))
    raster = as_raster(image)
    info = to_same_kind(image, raster, raster.colour).info
    assert preview[-60:] not in info["exif"]
    assert b"/9j/" not in info["xmp"]
    assert list(info["photoshop"]) == [1028]


def ultra_hdr(photo, written, *more_items):
    gain_map = written(photo[::4, ::4, 1], "JPEG", xmp=packet(b'hdrgm:GainMapMax="2.6"'))
    items = b"".join(
        b'<rdf:li rdf:parseType="Resource"><Container:Item Item:Semantic="%s"/></rdf:li>' % item
        for item in (b"Primary", b"GainMap", *more_items)
    )
    directory = b"<Container:Directory><rdf:Seq>%s</rdf:Seq></Container:Directory>" % items
    attributes = b'hdrgm:Version="1.0"' + b' GCamera:MotionPhoto="1"' * len(more_items)
    return written(photo, "JPEG", xmp=packet(attributes, directory)) + gain_map, gain_map


def test_a_gain_map_is_kept_and_indexed(photo, written):
    data, gain_map = ultra_hdr(photo, written)
    assert check_losses(read(data), "JPEG") == []
    copy = rewritten(rewritten(data))
    with Image.open(io.BytesIO(copy)) as image:
        primary, second = image._getmp()[0xB002]
        start = image.info["mpoffset"] + second["DataOffset"]
        assert image.info["xmp"] == read(data).metadata.xmp
    assert (copy[start:], second["Size"], primary["Size"]) == (gain_map, len(gain_map), start)
    with pytest.raises(PictureError, match="truncated"):
        read(copy[:-20])


def test_an_iso_gain_map_is_told_from_a_preview_of_the_photo(plain, preview):
    version = (2, b"urn:iso:std:iso:ts:21496:-1\0" + bytes(4))
    gain_map = with_segments(plain, (2, version[1] + bytes(57)))
    copy = rewritten(with_segments(plain, version) + with_segments(preview, version) + gain_map)
    assert copy.endswith(gain_map)
    assert version[1] in copy[: -len(gain_map)]
    assert preview[-60:] not in copy


def test_another_format_neither_has_nor_claims_the_gain_map(photo, written):
    data, _ = ultra_hdr(photo, written)
    assert check_losses(read(data), "PNG") == ["its HDR gain map, which PNG cannot hold"]
    assert b"GainMap" not in read(rewritten(data, "PNG")).metadata.xmp


def test_a_motion_photos_video_needs_consent(photo, written):
    data, gain_map = ultra_hdr(photo, written, b"MotionPhoto")
    data += b"\0\0\0\x18ftypmp42" + bytes(range(200))
    with pytest.raises(PictureError, match="video"):
        check_losses(read(data), "JPEG")
    copy = rewritten(data)
    assert copy.endswith(gain_map)
    assert b"MotionPhoto" not in copy
    assert b'Item:Semantic="GainMap"' in copy


def signed(format, photo, written):
    manifest = b"\0\0\0\x30jumb\0\0\0\x1ejumdc2pa" + bytes(12) + b"\3c2pa\0"
    if format == "TIFF":
        return written(photo, format, tiffinfo={52545: manifest})
    data = written(photo, format)
    if format == "JPEG":
        return with_segments(data, (11, b"JP\0\1\0\0\0\1" + manifest))
    if format == "PNG":
        chunk = b"caBX" + manifest
        return data[:33] + len(manifest).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + data[33:]
    if format == "WEBP":
        content = data[8:] + b"C2PA" + struct.pack("<I", len(manifest)) + manifest
        return b"RIFF" + struct.pack("<I", len(content)) + content
    if format == "GIF":
        return data[:-1] + b"!\xff\x0bC2PA_GIF\1\0\0" + bytes([len(manifest)]) + manifest + b"\0;"
    return (
        data + (24 + len(manifest)).to_bytes(4) + b"uuid" + bytes.fromhex("d8fec3d61b0e483c92975828877ec481") + manifest
    )


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "GIF"])
def test_a_c2pa_signature_needs_consent_and_is_not_left_broken(photo, written, format):
    data = signed(format, photo, written)
    with pytest.raises(PictureError, match="C2PA"):
        check_losses(read(data), format)
    assert b"c2pa" not in rewritten(data)


def test_broken_exif_does_not_stop_a_picture(plain):
    data = with_segments(plain, (1, b"Exif\0\0II*\0\x08\0\0\0" + np.random.default_rng(0).bytes(300)))
    assert read(rewritten(data)).raster.colour.shape == (96, 144, 3)
