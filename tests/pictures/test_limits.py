"""A small file must not be able to ask for much work."""

import struct
import tracemalloc
import zlib
from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np
import pytest

from underprint.errors import PictureError
from underprint.pictures import boxes, encode, read, read_for_detection
from underprint.pictures.formats import heic
from underprint.pictures.formats.heif_boxes import Container, Item

from .samples import WRITTEN, chunk, tiff, with_chunks

HEIC = (Path(__file__).parent / "fixtures" / "turned.heic").read_bytes()


def refused(data, cause):
    for reader in (read, lambda data: read_for_detection(data, 1)):
        with pytest.raises(PictureError, match=cause):
            reader(data)


def bare_tiff(tags, content):
    tags = {256: 64, 257: 64, 258: 8, 262: 1, 277: 1, 324: 200, 325: len(content)} | tags
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in sorted(tags.items()))
    return (b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries).ljust(200, b"\0") + content


@pytest.mark.parametrize("format", [*WRITTEN, "HEIC"])
def test_the_pixel_limit_is_a_value(photo, format):
    data = HEIC if format == "HEIC" else encode(None, photo, format)
    with pytest.raises(PictureError, match=r"over the limit of 0\.01 megapixels"):
        read(data, max_pixels=10_000)
    with pytest.raises(PictureError, match="over the limit"):
        read_for_detection(data, 1, max_pixels=10_000)
    assert read(data).raster.colour.size > 10_000


def test_a_tiffs_tiles_must_fit_its_picture(photo, written):
    refused(bare_tiff({259: 8, 322: 32768, 323: 32768}, zlib.compress(bytes(99))), "tiles or layers")
    huge = written(photo[..., 0], "JPEG").replace(struct.pack(">BHH", 8, 96, 144), struct.pack(">BHH", 8, 9999, 9999))
    refused(bare_tiff({259: 7, 322: 64, 323: 64}, huge), "tiles or layers")
    refused(bare_tiff({259: 34933, 322: 64, 323: 64}, written(photo, "PNG")), "PNG compression is not read")
    assert read(tiff(photo, tile=(1024, 1024), compression="zlib")).raster.colour.shape == photo.shape


def test_a_tiff_of_many_full_directories_is_refused():
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, 1) for tag in range(1000, 1900))
    directories = (b"\x84\3" + entries + struct.pack("<I", 8 + 10806 * number) for number in range(1, 130))
    refused(b"II*\0\x08\0\0\0" + b"".join(directories), "100,000 tags")


def test_a_jpeg_of_many_scans_or_segments_is_refused(photo, written):
    data = written(photo, "JPEG", progressive=True)
    refused(data[:-2] + data[data.rindex(b"\xff\xda") : -2] * 100 + data[-2:], "64 scans")
    refused(data[:2] + b"\xff\xfe\0\2" * 20_000 + data[2:], "segments")


@pytest.mark.parametrize("kind", [b"iCCP", b"zTXt"])
def test_a_pngs_compressed_chunks_share_one_limit(photo, written, kind):
    data = with_chunks(written(photo, "PNG"), *[(kind, b"x\0\0" + zlib.compress(bytes(2**23)))] * 60)
    with pytest.raises(PictureError, match="bytes of metadata"):
        read(data)
    assert np.array_equal(read_for_detection(data, 1).colour, photo)


def test_nothing_is_inflated_past_a_pngs_last_row(written):
    header = written(np.zeros((8, 8), np.uint8), "PNG")[:33]
    # The stream ends in nonsense, which a decoder would reach only by inflating it all.
    data = header + chunk(b"IDAT", zlib.compress(bytes(2**24))[:-9] + b"\xff" * 9) + chunk(b"IEND", b"")
    read(data)
    tracemalloc.start()
    assert read(data).raster.colour.shape == (8, 8, 1)
    assert tracemalloc.get_traced_memory()[1] < 2**20
    tracemalloc.stop()


def test_an_av1_stream_may_not_be_larger_than_its_item_says():
    data = bytes(imagecodecs.avif_encode(np.zeros((2200, 2200), np.uint8), 50, speed=10))
    refused(data.replace(struct.pack(">II", 2200, 2200), struct.pack(">II", 64, 64)), "tiles or layers")


def as_grid(data, side, size):
    """The file's picture repeated `side` times each way, in a grid that claims the `size`."""
    container = Container.parse(data)
    tile = container.items[container.primary]
    tile = replace(tile, references={}, properties=[box for box in tile.properties if box[0] != b"irot"])
    tiles = dict.fromkeys(range(2, 2 + side**2), tile)
    layout = struct.pack(">2xBBHH", side - 1, side - 1, *size[::-1])
    grid = Item(b"grid", content=layout, properties=[(b"ispe", struct.pack(">4xII", *size[::-1]))])
    return Container([], {1: replace(grid, references={b"dimg": list(tiles)}), **tiles}, 1).to_bytes(b"heicmif1")


def test_a_grid_may_not_hold_far_more_than_it_shows():
    assert read(as_grid(HEIC, 2, (768, 512))).raster.colour.shape == (768, 512, 3)
    refused(as_grid(HEIC, 10, (64, 64)), "tiles or layers")


def test_a_damaged_tile_leaves_the_others_to_search():
    data = as_grid(HEIC, 2, (768, 512))
    for broken in (data[:-2000], data[:-2000] + bytes(2000)):
        with pytest.raises(PictureError, match="damaged"):
            read(broken)
        raster = read_for_detection(broken, 10**6)
        assert "damaged" in raster.caveat
        assert np.array_equal(raster.colour[:300], read(data).raster.colour[:300])


def test_libheif_gets_no_rare_kind_of_item_and_must_be_recent(monkeypatch):
    refused(HEIC.replace(b"hvc1", b"iden"), "'iden' items is not read")
    monkeypatch.setattr(heic, "libheif_version", lambda: "1.23.0")
    refused(HEIC, "not safe.*pi-heif-decoder")


def test_boxes_are_whole_and_counted():
    assert boxes.split(b"\0\0\0\1long" + (18).to_bytes(8) + b"ab\0\0\0\0lastcd") == [(b"long", b"ab"), (b"last", b"cd")]
    for data in (b"\0\0\0\x09free", b"\0\0\0\x04free", b"\0\0", b"\0\0\0\x08free" * 100_001):
        with pytest.raises(PictureError):
            boxes.split(data)
