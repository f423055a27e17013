"""JPEG, with its gain map if it is Ultra HDR."""

from __future__ import annotations

import io
import math
import struct
from dataclasses import dataclass, field, replace

from PIL import JpegImagePlugin

from underprint.errors import PictureError
from underprint.pictures.formats import jpeg_coding, jpeg_metadata, jpeg_stream, jpeg_trailer
from underprint.pictures.formats.jpeg_stream import START, Segment, Stream
from underprint.pictures.inks import Inks
from underprint.pictures.metadata import Metadata, exif, xmp
from underprint.pictures.picture_file import DecodeOptions, EncodeOptions, PictureFile, truncated
from underprint.pictures.pillow_images import from_image, to_image
from underprint.pictures.raster import Raster, check_size

MAX_GROWTH = 1.25

_LOSSY_FRAMES = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA)


@dataclass(frozen=True)
class Encoding:
    """How a JPEG was written, and what it holds that only a JPEG can."""

    settings: jpeg_coding.Settings = field(default_factory=jpeg_coding.Settings)
    budget: float = math.inf
    has_jfif: bool = True
    segments: list[Segment] = field(default_factory=list)
    gain_map: bytes = b""

    @property
    def extras(self) -> list[str]:
        return ["its HDR gain map"] if self.gain_map else ["its vendor data"] if self.segments else []


def decode(data: bytes, options: DecodeOptions) -> PictureFile:
    stream = _checked_stream(data, options)
    bare = _without_metadata(data, stream)
    image = JpegImagePlugin.JpegImageFile(io.BytesIO(bare))
    settings = jpeg_coding.Settings.of(image)
    if image.mode == "RGB":
        import imagecodecs

        # Straight into an array: by way of Pillow there would be three copies.
        raster = Raster(imagecodecs.jpeg8_decode(bare))
    else:
        raster = from_image(image)

    segments, losses = jpeg_metadata.vendor_segments(stream)
    gain_map, trailer_losses = jpeg_trailer.read(stream, data[stream.end :])
    if gain_map:
        kind = jpeg_metadata.ISO_GAIN_MAP
        segments += [jpeg_metadata.segment(kind, content) for content in stream.contents(*kind)]
    metadata = jpeg_metadata.read(stream)
    metadata = replace(metadata, xmp=xmp.without_attachments(metadata.xmp, keep_gain_map=bool(gain_map)))
    has_jfif = bool(stream.contents(*jpeg_metadata.JFIF))
    encoding = Encoding(settings, MAX_GROWTH * len(data), has_jfif, segments, gain_map)
    return PictureFile(raster, "JPEG", metadata, losses + trailer_losses, exif.orientation(metadata.exif), encoding)


def decode_luma(data: bytes, min_pixels: int, options: DecodeOptions) -> PictureFile:
    """Only the pixels and orientation; libjpeg skips the chroma, and scales by up to 8 for next to nothing."""
    stream = _checked_stream(data, options)
    image = JpegImagePlugin.JpegImageFile(io.BytesIO(_without_metadata(data, stream)))
    width, height = image.size
    reduction = next((r for r in (8, 4, 2) if (width // r) * (height // r) >= max(min_pixels, 1)), 1)
    image.draft("L", (width // reduction, height // reduction))
    raster = replace(from_image(image), reduced_from=(height, width) if image.size != (width, height) else None)
    return PictureFile(raster, "JPEG", orientation=exif.orientation(b"".join(stream.contents(*jpeg_metadata.EXIF))))


def encode(raster: Raster, metadata: Metadata, options: EncodeOptions) -> bytes:
    encoding: Encoding = options.encoding or Encoding()
    segments = jpeg_metadata.write(metadata) + encoding.segments
    # JFIF would tell some readers that four components are not inks.
    if encoding.has_jfif and not isinstance(raster.native, Inks):
        segments.insert(0, jpeg_metadata.jfif(metadata.dpi))
    head = START + b"".join(map(bytes, segments))

    def index(bytes_after: int) -> bytes:
        return bytes(jpeg_trailer.index(len(head), bytes_after, encoding.gain_map)) if encoding.gain_map else b""

    budget = encoding.budget - len(head) - len(index(0)) - len(encoding.gain_map)
    coded = jpeg_coding.compress_within(to_image(raster), encoding.settings, budget)
    return b"".join([head, index(len(coded)), coded, encoding.gain_map])


def _checked_stream(data: bytes, options: DecodeOptions) -> Stream:
    stream = jpeg_stream.parse(data)
    if stream.frame is None or stream.scans is None:
        raise truncated()
    bits, height, width = struct.unpack_from(">BHH", stream.frame.content)
    check_size(height, width, options.max_pixels)
    if not stream.complete:
        raise truncated()
    if bits != 8 or stream.frame.marker not in _LOSSY_FRAMES:
        raise PictureError("12-bit, lossless and hierarchical JPEGs are not read; convert it to PNG or TIFF")
    return stream


def _without_metadata(data: bytes, stream: Stream) -> bytes:
    """Decoders get only what tells them how to decode, so that a flaw in the metadata cannot upset them."""
    needed = (jpeg_metadata.JFIF[1], jpeg_metadata.ADOBE[1])
    segments = [bytes(s) for s in stream.segments if not s.is_metadata or s.content.startswith(needed)]
    return b"".join([START, *segments, memoryview(data)[stream.scans : stream.end]])
