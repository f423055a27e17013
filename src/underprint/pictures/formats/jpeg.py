"""JPEG, with its gain map if it is Ultra HDR."""

from __future__ import annotations

import io
import math
import struct
from dataclasses import dataclass, field, replace

import numpy as np
from PIL import JpegImagePlugin

from underprint.errors import PictureError
from underprint.pictures import colour
from underprint.pictures.formats import jpeg_coding, jpeg_metadata, jpeg_stream, jpeg_trailer
from underprint.pictures.formats.jpeg_damage import is_damaged
from underprint.pictures.formats.jpeg_stream import MAX_SCANS, START, Segment, Stream
from underprint.pictures.inks import Inks
from underprint.pictures.limits import too_many
from underprint.pictures.metadata import Metadata, exif, xmp
from underprint.pictures.picture_file import DecodeOptions, EncodeOptions, PictureFile, truncated
from underprint.pictures.pillow_images import to_image
from underprint.pictures.raster import Pixels, Raster, check_size
from underprint.pictures.size_bound import best_within

_LOSSY_FRAMES = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA)
_END = b"\xff\xd9"
_QUALITIES = range(70, jpeg_coding.NEW_QUALITY + 1)


@dataclass(frozen=True)
class Encoding:
    """How a JPEG was written, and what it holds that only a JPEG can."""

    settings: jpeg_coding.Settings = field(default_factory=jpeg_coding.Settings)
    has_jfif: bool = True
    segments: list[Segment] = field(default_factory=list)

    @property
    def extras(self) -> list[str]:
        is_vendors = (not segment.content.startswith(jpeg_metadata.ISO_GAIN_MAP[1]) for segment in self.segments)
        return ["its vendor data"] if any(is_vendors) else []


def decode(data: bytes, options: DecodeOptions) -> PictureFile:
    stream = checked_stream(data, options)
    image = _opened(_without_metadata(data, stream))

    def decoded(content: bytes) -> Pixels:
        bare = _without_metadata(content, stream, len(content) - len(data))
        if image.mode != "RGB":
            return np.atleast_3d(np.asarray(_opened(bare)))
        import imagecodecs

        return imagecodecs.jpeg8_decode(bare)  # by way of Pillow there would be three copies

    pixels = decoded(data)
    segments, losses = jpeg_metadata.vendor_segments(stream)
    gain_map, trailer_losses = jpeg_trailer.read(stream, data)
    if gain_map:
        kind = jpeg_metadata.ISO_GAIN_MAP
        segments += [jpeg_metadata.segment(kind, content) for content in stream.contents(*kind)]
    metadata = jpeg_metadata.read(stream)
    metadata = replace(metadata, xmp=xmp.without_attachments(metadata.xmp, keep_gain_map=bool(gain_map)))
    if image.mode == "RGB" and not metadata.icc and exif.is_adobe_rgb(metadata.exif):
        metadata = replace(metadata, implied_icc=colour.profile_for(colour.ADOBE_RGB, colour.ADOBE_GAMMA))
    return PictureFile(
        _raster(pixels),
        "JPEG",
        replace(metadata, gain_map=gain_map),
        losses + trailer_losses,
        exif.orientation(metadata.exif),
        Encoding(jpeg_coding.Settings.of(image), bool(stream.contents(*jpeg_metadata.JFIF)), segments),
        lossy=True,
        damaged=is_damaged(data, stream, pixels, decoded, thorough=True),
    )


def decode_luma(data: bytes, min_pixels: int, options: DecodeOptions) -> PictureFile:
    """Only the pixels and orientation; libjpeg skips the chroma, and scales by up to 8 for next to nothing."""
    stream = checked_stream(data, options)
    assert stream.frame is not None
    height, width = struct.unpack_from(">xHH", stream.frame.content)
    reduction = next((r for r in (8, 4, 2) if (width // r) * (height // r) >= max(min_pixels, 1)), 1)

    def decoded(content: bytes) -> Pixels:
        image = _opened(_without_metadata(content, stream, len(content) - len(data)))
        image.draft("L", (width // reduction, height // reduction))
        return np.atleast_3d(np.asarray(image))

    pixels = decoded(data)
    return PictureFile(
        replace(_raster(pixels), reduced_from=(height, width) if pixels.shape[:2] != (height, width) else None),
        "JPEG",
        losses=jpeg_trailer.lost_views(stream) + jpeg_trailer.lost_video(stream, data),
        orientation=exif.orientation(b"".join(stream.contents(*jpeg_metadata.EXIF))),
        damaged=is_damaged(data, stream, pixels, decoded, thorough=False),
    )


def encode(raster: Raster, metadata: Metadata, options: EncodeOptions) -> bytes:
    encoding: Encoding = options.encoding or Encoding()
    segments, gain_map = jpeg_metadata.write(metadata) + encoding.segments, metadata.gain_map
    # JFIF would tell some readers that four components are not inks.
    if encoding.has_jfif and not isinstance(raster.native, Inks):
        segments.insert(0, jpeg_metadata.jfif(metadata.dpi))
    head = START + b"".join(map(bytes, segments))

    def index(bytes_after: int) -> bytes:
        return bytes(jpeg_trailer.index(len(head), bytes_after, gain_map)) if gain_map else b""

    def at_quality(part: Raster, quality: int) -> bytes:
        return jpeg_coding.compress_within(to_image(part), jpeg_coding.Settings.at_quality(quality), math.inf)

    budget = options.budget - len(head) - len(index(0)) - len(gain_map)
    if options.encoding:
        coded = jpeg_coding.compress_within(to_image(raster), encoding.settings, budget)
    else:
        coded = best_within(budget, raster, options.before, _QUALITIES, at_quality, _decoded_again)
    return b"".join([head, index(len(coded)), coded, gain_map])


def checked_stream(data: bytes, options: DecodeOptions) -> Stream:
    """The stream of a JPEG that can be decoded within the limits."""
    stream = jpeg_stream.parse(data)
    if stream.frame is None or not stream.scans:
        raise truncated()
    bits, height, width = struct.unpack_from(">BHH", stream.frame.content)
    check_size(height, width, options.max_pixels)
    if len(stream.scans) > MAX_SCANS:
        raise too_many("scans", MAX_SCANS)
    if bits != 8 or stream.frame.marker not in _LOSSY_FRAMES:
        raise PictureError("12-bit, lossless and hierarchical JPEGs are not read; convert it to PNG or TIFF")
    return stream


def _opened(data: bytes) -> JpegImagePlugin.JpegImageFile:
    return JpegImagePlugin.JpegImageFile(io.BytesIO(data))


def _decoded_again(coded: bytes) -> Pixels:
    return np.asarray(_opened(START + coded))


def _raster(pixels: Pixels) -> Raster:
    return Inks(pixels).raster() if pixels.shape[2] == 4 else Raster(pixels)


def _without_metadata(data: bytes, stream: Stream, growth: int = 0) -> bytes:
    """Decoders get only what tells them how to decode, so that a flaw in the metadata cannot upset them.

    `growth` is how much longer the scans in `data` are than those in `stream`.
    """
    needed = (jpeg_metadata.JFIF[1], jpeg_metadata.ADOBE[1])
    segments = [bytes(s) for s in stream.segments if not s.is_metadata or s.content.startswith(needed)]
    return b"".join([START, *segments, memoryview(data)[stream.first_scan : stream.scans[-1].end + growth], _END])
