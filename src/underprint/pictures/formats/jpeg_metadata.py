"""Metadata to and from a JPEG's application segments."""

from __future__ import annotations

import hashlib
import struct
from collections import defaultdict

from underprint.pictures.formats.jpeg_stream import APP0, COMMENT, MAX_CONTENT, START, Segment, Stream
from underprint.pictures.metadata import Metadata, dpi_for_aspect, exif, previews, xmp
from underprint.pictures.picture_file import PREVIEWS, SIGNATURE, Loss, lost_private_data

JFIF = APP0, b"JFIF\0"
EXIF = APP0 + 1, exif.PREFIX
ADOBE = APP0 + 14, b"Adobe"
MPF = APP0 + 2, b"MPF\0"
ISO_GAIN_MAP = APP0 + 2, b"urn:iso:std:iso:ts:21496:-1\0"
_JFIF_THUMBNAIL = APP0, b"JFXX\0"
XMP = APP0 + 1, b"http://ns.adobe.com/xap/1.0/\0"
_EXTENDED_XMP = APP0 + 1, b"http://ns.adobe.com/xmp/extension/\0"
_ICC = APP0 + 2, b"ICC_PROFILE\0"
_PHOTOSHOP = APP0 + 13, b"Photoshop 3.0\0"
_COMMENT = COMMENT, b""
_JUMBF = APP0 + 11
_KNOWN = (JFIF, EXIF, ADOBE, MPF, ISO_GAIN_MAP, _JFIF_THUMBNAIL, XMP, _EXTENDED_XMP, _ICC, _PHOTOSHOP, _COMMENT)

_JFIF_BYTES = 9
_EXTENSION_HEADER = struct.Struct(">32sII")
# More vendor data than this could be a preview in some private coding.
_MAX_VENDOR_BYTES = 4096


def read(stream: Stream) -> Metadata:
    packet = next(iter(stream.contents(*XMP)), b"")
    extension = sorted(part[36:] for part in stream.contents(*_EXTENDED_XMP) if part[:32] in packet)
    return Metadata(
        icc=b"".join(part[2:] for part in sorted(stream.contents(*_ICC))),
        exif=b"".join(stream.contents(*EXIF)),
        xmp=packet,
        extended_xmp=b"".join(part[4:] for part in extension),
        photoshop=b"".join(stream.contents(*_PHOTOSHOP)),
        comment=b"\n".join(stream.contents(*_COMMENT)),
        dpi=_dpi(stream),
    )


def vendor_segments(stream: Stream) -> tuple[list[Segment], list[Loss]]:
    """The segments of other kinds that are safe to copy, and the losses among those that `read` does not cover."""
    by_marker = defaultdict(list)
    for segment in stream.segments:
        if segment.is_metadata and not any(segment.marker == m and segment.content.startswith(p) for m, p in _KNOWN):
            by_marker[segment.marker].append(segment)
    has_thumbnail = stream.contents(*_JFIF_THUMBNAIL) or any(len(c) > _JFIF_BYTES + 2 for c in stream.contents(*JFIF))
    kept, losses = [], [PREVIEWS] if has_thumbnail else []
    for marker, segments in by_marker.items():
        content = b"".join(segment.content for segment in segments)
        if marker == _JUMBF and b"c2pa" in content:
            losses.append(SIGNATURE)
        elif len(content) > _MAX_VENDOR_BYTES or START + b"\xff" in content or previews.blanked(content) != content:
            losses.append(lost_private_data(f"its APP{marker - APP0} vendor data"))
        else:
            kept += segments
    return kept, losses


def write(metadata: Metadata) -> list[Segment]:
    profile = _pieces(metadata.icc, MAX_CONTENT - len(_ICC[1]) - 2)
    return [
        *_spread(EXIF, metadata.exif),
        *_xmp_segments(metadata),
        *(segment(_ICC, bytes([number, len(profile)]) + piece) for number, piece in enumerate(profile, 1)),
        *_spread(_PHOTOSHOP, metadata.photoshop),
        *_spread(_COMMENT, metadata.comment),
    ]


def jfif(dpi: tuple[float, float] | None) -> Segment:
    """The segment that says how dense the pixels are, with no thumbnail."""
    density = (1, *(min(max(round(dots), 1), 65535) for dots in dpi)) if dpi else (0, 1, 1)
    return segment(JFIF, struct.pack(">BBBHHBB", 1, 1, *density, 0, 0))


def segment(kind: tuple[int, bytes], content: bytes) -> Segment:
    return Segment(kind[0], kind[1] + content)


def _dpi(stream: Stream) -> tuple[float, float] | None:
    for content in stream.contents(*JFIF):
        if len(content) >= 7 and content[2] == 0:
            return dpi_for_aspect(int.from_bytes(content[5:7]), int.from_bytes(content[3:5]))
        if len(content) >= 7 and content[2] in (1, 2):
            per_inch = 2.54 if content[2] == 2 else 1
            return int.from_bytes(content[3:5]) * per_inch, int.from_bytes(content[5:7]) * per_inch
    return None


def _xmp_segments(metadata: Metadata) -> list[Segment]:
    packet, extension = metadata.xmp, metadata.extended_xmp
    if len(packet) > MAX_CONTENT - len(XMP[1]):
        packet, extension = b"", metadata.whole_xmp
    if not extension:
        return _spread(XMP, packet)
    digest = hashlib.md5(extension, usedforsecurity=False).hexdigest().upper().encode()
    size = MAX_CONTENT - len(_EXTENDED_XMP[1]) - _EXTENSION_HEADER.size
    return [segment(XMP, xmp.pointing_to_extension(packet, digest))] + [
        segment(_EXTENDED_XMP, _EXTENSION_HEADER.pack(digest, len(extension), number * size) + piece)
        for number, piece in enumerate(_pieces(extension, size))
    ]


def _spread(kind: tuple[int, bytes], content: bytes) -> list[Segment]:
    return [segment(kind, piece) for piece in _pieces(content, MAX_CONTENT - len(kind[1]))]


def _pieces(content: bytes, size: int) -> list[bytes]:
    return [content[start : start + size] for start in range(0, len(content), size)]
