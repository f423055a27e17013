"""What follows a JPEG's end marker: a gain map, which is kept, or previews, frames and video, which are not."""

from __future__ import annotations

import re
import struct

from underprint.pictures.formats import jpeg_metadata
from underprint.pictures.formats.jpeg_stream import START, Segment, Stream, embedded
from underprint.pictures.metadata import ifd
from underprint.pictures.picture_file import PREVIEWS, VIDEO, Loss, lost_frames, lost_private_data, truncated

# What Ultra HDR, Apple and ISO 21496-1 put in a gain map's header, and not in that of a photo which merely has one.
_GAIN_MAP_HEADER = re.compile(rb"GainMapMax|aux:hdrgainmap|^urn:iso:std:iso:ts:21496:-1\0.{5}", re.DOTALL)
_VIDEO = re.compile(rb"\0\0\0[\x10-\x40]ftyp")

# CIPA DC-007, the Multi-Picture Format.
_VERSION, _COUNT, _ENTRIES = 0xB000, 0xB001, 0xB002
_ENTRY = "IIIHH"
_THUMBNAIL, _FRAME, _PRIMARY = 1, 2, 3


def read(main: Stream, data: bytes) -> tuple[bytes, list[Loss]]:
    """The gain map, as a JPEG or empty, and the loss of the rest. Editors leave stale offsets, so none is trusted."""
    classes, trailer = _picture_classes(main), data[main.end :]
    pictures = list(embedded(trailer))
    if len(classes) > 1 and trailer.lstrip(b"\0").startswith(START) and not (pictures and pictures[0][1].complete):
        raise truncated()

    gain_map = b""
    for start, stream in pictures:
        if stream.complete and _is_gain_map(stream):
            gain_map, trailer = trailer[start : stream.end], trailer[:start] + trailer[stream.end :]
            pictures.remove((start, stream))
            break

    losses = lost_video(main, data)
    if pictures:
        losses += lost_views(main)
    if pictures and _THUMBNAIL in classes:
        losses.append(PREVIEWS)
    if not losses and not main.complete:
        losses.append(lost_private_data("any data after the picture"))
    if not losses and trailer.strip(b"\0\xff"):
        losses.append(lost_private_data(f"{len(trailer)} bytes after the picture"))
    return gain_map, losses


def lost_video(main: Stream, data: bytes) -> list[Loss]:
    # With no end marker, nothing tells where the last row stops and a phone's own data starts.
    return [VIDEO] if _VIDEO.search(data, main.end if main.complete else main.scans[-1].start) else []


def lost_views(main: Stream) -> list[Loss]:
    return lost_frames(1 + _picture_classes(main)[1:].count(_FRAME), "views")


def index(position: int, bytes_after: int, gain_map: bytes) -> Segment:
    """The MPF segment, to lie at `position`, of a picture that goes on for `bytes_after` it, then has `gain_map`."""
    # Offsets count from the TIFF header, which follows the marker, the length and the name.
    lead = len(bytes(jpeg_metadata.segment(jpeg_metadata.MPF, b"")))
    origin = position + lead

    def sized(own_size: int) -> Segment:
        end = position + own_size + bytes_after
        listing = struct.pack(">" + 2 * _ENTRY, _PRIMARY << 16, end, 0, 0, 0, 0, len(gain_map), end - origin, 0, 0)
        entries = [
            ifd.Entry(_VERSION, ifd.UNDEFINED, b"0100", ">"),
            ifd.Entry.of_integers(_COUNT, ifd.LONG, [2], ">"),
            ifd.Entry(_ENTRIES, ifd.UNDEFINED, listing, ">"),
        ]
        return jpeg_metadata.segment(jpeg_metadata.MPF, ifd.finish(bytearray(8), entries, ">"))

    return sized(len(bytes(sized(lead))))


def _picture_classes(stream: Stream) -> list[int]:
    content = next(iter(stream.contents(*jpeg_metadata.MPF)), b"")
    listing, layout = ifd.read_first(content).value(_ENTRIES), struct.Struct(ifd.byte_order(content) + _ENTRY)
    whole = listing[: len(listing) // layout.size * layout.size]
    return [attributes >> 16 & 0xFF for attributes, *_ in layout.iter_unpack(whole)]


def _is_gain_map(stream: Stream) -> bool:
    return any(_GAIN_MAP_HEADER.search(segment.content) for segment in stream.segments if segment.is_metadata)
