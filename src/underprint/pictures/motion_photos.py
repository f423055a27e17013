"""The short video that a phone puts after a photo, in the same file."""

from __future__ import annotations

import re
import struct
from dataclasses import replace

from underprint.errors import PictureError
from underprint.pictures.limits import counted
from underprint.pictures.metadata import xmp
from underprint.pictures.picture_file import PictureFile

_START = re.compile(rb"\0\0\0[\x10-\x40]ftyp")
_BOXES = {b"ftyp", b"moov", b"mdat", b"free", b"skip", b"wide", b"uuid", b"meta", b"udta", b"moof", b"sidx", b"mfra"}
_MOST_STARTS = 100
_MOMENT = re.compile(rb"(?:MotionPhoto|MicroVideo)PresentationTimestampUs(?:\s*=\s*[\"']|>)(-?\d{1,18})")

# Android's Motion Photo format 1.0, which the galleries of Google and Samsung both play.
_EMPTY_PACKET = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b"</rdf:RDF></x:xmpmeta>"
)
_DESCRIPTION = (
    b'<rdf:Description rdf:about="" xmlns:GCamera="http://ns.google.com/photos/1.0/camera/"'
    b' xmlns:Container="http://ns.google.com/photos/1.0/container/"'
    b' xmlns:Item="http://ns.google.com/photos/1.0/container/item/"%s'
    b' GCamera:MotionPhoto="1" GCamera:MotionPhotoVersion="1" GCamera:MotionPhotoPresentationTimestampUs="%s">'
    b"<Container:Directory><rdf:Seq>%s</rdf:Seq></Container:Directory></rdf:Description>"
)
_ULTRA_HDR = b' xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" hdrgm:Version="1.0"'
_ITEM = (
    b'<rdf:li rdf:parseType="Resource">'
    b'<Container:Item Item:Mime="%s" Item:Semantic="%s" Item:Length="%d" Item:Padding="0"/></rdf:li>'
)


def video_in(data: bytes) -> bytes:
    """The longest whole MP4 within a file. Editors leave stale offsets, so those in the metadata are not used."""
    starts = (found.start() for found in counted(_START.finditer(data, 1), "videos", _MOST_STARTS))
    start, end = max(((start, _end_of(data, start)) for start in starts), key=lambda s: s[1] - s[0], default=(0, 0))
    if start == end:
        raise PictureError("its video is damaged or truncated")
    return data[start:end]


def announcing(picture: PictureFile, video_bytes: int) -> PictureFile:
    """`picture` with the metadata of a JPEG that is followed by an MP4 of this length."""
    metadata, moment = picture.metadata, _MOMENT.search(picture.data)
    items = [(b"image/jpeg", b"Primary", 0)]
    items += [(b"image/jpeg", b"GainMap", len(metadata.gain_map))] * bool(metadata.gain_map)
    items += [(b"video/mp4", b"MotionPhoto", video_bytes)]
    ultra_hdr = _ULTRA_HDR if metadata.gain_map and b"hdrgm:Version" in metadata.xmp else b""
    description = _DESCRIPTION % (ultra_hdr, moment[1] if moment else b"-1", b"".join(_ITEM % item for item in items))
    packet = xmp.without_attachments(metadata.xmp, keep_gain_map=False)
    packet = packet if b"</rdf:RDF>" in packet else _EMPTY_PACKET
    packet = packet.replace(b"</rdf:RDF>", description + b"</rdf:RDF>", 1)
    return replace(picture, metadata=replace(metadata, xmp=packet))


def _end_of(data: bytes, start: int) -> int:
    """Where the MP4 that begins at `start` ends; `start` itself if it is not whole."""
    position, kinds = start, set[bytes]()
    while position + 16 <= len(data):
        size, kind, long_size = struct.unpack_from(">I4sQ", data, position)
        size = {0: len(data) - position, 1: long_size}.get(size, size)
        if kind not in _BOXES or not 8 <= size <= len(data) - position or (kind == b"ftyp" and kinds):
            break
        position += size
        kinds.add(kind)
    return position if {b"moov", b"mdat"} <= kinds else start
