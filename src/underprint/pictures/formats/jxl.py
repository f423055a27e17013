"""JPEG XL. imagecodecs can neither read nor write its ICC profile, so it is written in sRGB."""

from __future__ import annotations

from dataclasses import dataclass, replace

import imagecodecs
import numpy as np

from underprint.errors import PictureError
from underprint.pictures import boxes
from underprint.pictures.arrays import checked_samples
from underprint.pictures.formats import jpeg, jpeg_metadata, jxl_header
from underprint.pictures.limits import MAX_METADATA_BYTES, too_many
from underprint.pictures.metadata import Metadata, exif
from underprint.pictures.picture_file import (
    SIGNATURE,
    DecodeOptions,
    EncodeOptions,
    Loss,
    PictureFile,
    lost_low_depth,
    lost_private_data,
)
from underprint.pictures.raster import Raster, check_size, from_bits
from underprint.pictures.size_bound import best_within
from underprint.pictures.transparency import unpremultiplied

_CODESTREAM = b"\xff\x0a"
_START = [(b"JXL ", b"\r\n\x87\n"), (b"ftyp", b"jxl \0\0\0\0jxl ")]
_KNOWN = (b"JXL ", b"ftyp", b"jxll", b"jxli", b"jxlc", b"jxlp", b"jbrd", b"Exif", b"xml ", b"free")
_LOST = {b"jumb": SIGNATURE, b"jhgm": Loss("its HDR gain map")}
_ANIMATION = Loss("all but the first of its frames", True, "only the first of its frames was searched")
_PROFILE = Loss("its ICC profile, which cannot be read from JPEG XL", serious=True)
_LINEAR_SRGB = (1, 8)
_QUALITIES, _EFFORT = range(50, 96), 4


@dataclass(frozen=True)
class Encoding:
    lossless: bool


def decode(data: bytes, options: DecodeOptions) -> PictureFile:
    contents = [(b"jxlc", data)] if data.startswith(_CODESTREAM) else boxes.split(data)
    codestream = b"".join(content[4 * (kind == b"jxlp") :] for kind, content in contents if kind in (b"jxlc", b"jxlp"))
    header = jxl_header.parse(codestream)
    check_size(header.height, header.width, options.max_pixels)
    if jxl_header.BLACK in header.extra_channels:
        raise PictureError("a JPEG XL in CMYK is not read; convert it to TIFF")
    named = {content[:4] if kind == b"brob" else kind: (kind, content) for kind, content in reversed(contents)}
    block, xmp = (b"" if options.salvage else _content(*named.get(name, (name, b""))) for name in (b"Exif", b"xml "))
    metadata = Metadata(
        icc=header.profile,
        exif=block[4 + int.from_bytes(block[:4]) :].removeprefix(exif.PREFIX),
        xmp=xmp,
        cicp=header.cicp,
    )
    losses = lost_low_depth(header.bits) + [_ANIMATION] * header.animated
    losses += [_LOST.get(kind) or lost_private_data(f"its {kind!r} box") for kind in named if kind not in _KNOWN]
    losses += [Loss("its extra channels", serious=True)] * (header.extra_channels not in ([], [jxl_header.ALPHA]))
    from_jpeg = b"jbrd" in named
    if header.has_icc and not options.salvage:
        if from_jpeg:
            original = jpeg.checked_stream(bytes(imagecodecs.jpegxl_decode_jpeg(data, numthreads=1)), options)
            metadata = replace(metadata, icc=jpeg_metadata.read(original).icc)
        else:
            # What libjxl cannot give in the profile's colours, it gives in linear sRGB.
            metadata = replace(metadata, cicp=_LINEAR_SRGB if header.lossy else None)
            losses.append(_PROFILE)
    lossy = header.lossy or from_jpeg
    raster = _raster(codestream, header)
    return PictureFile(raster, "JXL", metadata, losses, header.orientation, Encoding(not lossy), lossy=lossy)


def encode(raster: Raster, metadata: Metadata, options: EncodeOptions) -> bytes:
    described = [(b"Exif", metadata.exif and bytes(4) + metadata.exif), (b"xml ", metadata.whole_xmp)]

    def at_quality(part: Raster, quality: int | None) -> bytes:
        distance = None if quality is None else 0.1 + (100 - quality) * 0.09  # as libjxl's own command counts
        data = imagecodecs.jpegxl_encode(
            np.ascontiguousarray(part.channels()),
            distance=distance,
            lossless=quality is None,
            effort=_EFFORT,
            photometric="rgb" if part.colour.shape[2] == 3 else "gray",
        )
        # Deep pictures need a higher level of the standard, and then libjxl makes a container to say so.
        coded = [(b"jxlc", bytes(data))] if data.startswith(_CODESTREAM) else boxes.split(bytes(data))[len(_START) :]
        level = [box for box in coded if box[0] == b"jxll"]
        own = [box for box in described if box[1] and part is raster]
        return boxes.join([*_START, *level, *own, *coded[len(level) :]])

    if options.exact or (options.encoding and options.encoding.lossless):
        return at_quality(raster, None)
    overhead = sum(len(content) for _, content in described)
    return best_within(
        options.budget, raster, options.before, _QUALITIES, at_quality, imagecodecs.jpegxl_decode, overhead
    )


def _raster(codestream: bytes, header: jxl_header.Header) -> Raster:
    samples = imagecodecs.jpegxl_decode(codestream, 0, keeporientation=True)
    if samples.shape[:2] != (header.height, header.width):  # extra channels come as planes, after the colours
        colours = len(samples) - len(header.extra_channels)
        alphas = [colours + number for number, kind in enumerate(header.extra_channels) if kind == jxl_header.ALPHA]
        samples = np.moveaxis(samples[[*range(colours), *alphas[:1]]], 0, -1)
    samples = samples.reshape(header.height, header.width, -1)
    if samples.dtype.kind == "f":
        samples = checked_samples(samples.clip(0, 1) if samples.max() < 1.5 else samples)  # lossy coding overshoots
    raster = Raster.from_channels(samples if samples.dtype.kind == "f" else from_bits(samples, header.bits))
    if raster.alpha is not None and header.premultiplied:
        return Raster(unpremultiplied(raster.colour, raster.alpha), raster.alpha)
    return raster


def _content(kind: bytes, content: bytes) -> bytes:
    if kind != b"brob":
        return content
    inflated = imagecodecs.brotli_decode(content[4:], out=MAX_METADATA_BYTES)
    if len(inflated) == MAX_METADATA_BYTES:
        raise too_many("bytes of metadata", MAX_METADATA_BYTES)
    return bytes(inflated)
