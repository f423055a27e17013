"""Metadata to and from a PNG's chunks, including ImageMagick's "raw profiles", where IPTC lives."""

from __future__ import annotations

import struct
import zlib
from dataclasses import replace

from underprint.pictures.metadata import Metadata, exif, photoshop

Chunk = tuple[bytes, bytes]

TEXTS = (b"tEXt", b"zTXt", b"iTXt")

_XMP = b"XML:com.adobe.xmp"
_RAW_PROFILE = b"Raw profile type "
_PROFILE_NAMES = (b"icc", b"icm", b"xmp", b"exif", b"app1", b"iptc", b"8bim")
_MAX_INFLATED_BYTES = 2**26
_UNSPECIFIED = 2
_INCHES_PER_METRE = 1 / 0.0254


def read(chunks: list[Chunk]) -> tuple[Metadata, list[Chunk]]:
    """The metadata, and the chunks that it does not stand for."""
    metadata, others = Metadata(), []
    for kind, content in chunks:
        keyword, _, rest = content.partition(b"\0")
        if kind == b"iCCP":
            metadata = replace(metadata, icc=_inflate(rest[1:]))
        elif kind == b"eXIf":
            metadata = replace(metadata, exif=content.removeprefix(exif.PREFIX))
        elif kind == b"cICP":
            metadata = replace(metadata, cicp=(content[0], content[1]))
        elif kind in TEXTS and keyword == _XMP:
            metadata = replace(metadata, xmp=_text(kind, rest))
        elif kind in TEXTS and keyword.startswith(_RAW_PROFILE):
            name = keyword.removeprefix(_RAW_PROFILE).lower()
            if name in _PROFILE_NAMES:
                _name, _length, *digits = _text(kind, rest).strip().split(b"\n")
                metadata = _with_profile(metadata, name, bytes.fromhex(b"".join(digits).decode()))
            else:
                others.append((b"raw profile", content))
        else:
            others.append((kind, content))
        if kind == b"pHYs" and content[8:] == b"\1":
            across, down = struct.unpack_from(">II", content)
            metadata = replace(metadata, dpi=(across / _INCHES_PER_METRE, down / _INCHES_PER_METRE))
    return metadata, others


def write(metadata: Metadata) -> list[Chunk]:
    chunks = []
    if metadata.icc:
        chunks.append((b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc)))
    if metadata.cicp and _UNSPECIFIED not in metadata.cicp:
        chunks.append((b"cICP", bytes([*metadata.cicp, 0, 1])))
    if metadata.dpi:
        chunks.append((b"pHYs", struct.pack(">IIB", *(round(dots * _INCHES_PER_METRE) for dots in metadata.dpi), 1)))
    if metadata.exif:
        chunks.append((b"eXIf", metadata.exif))
    if metadata.xmp:
        chunks.append((b"iTXt", _XMP + bytes(5) + metadata.whole_xmp))
    if metadata.photoshop:
        text = f"\niptc\n{len(metadata.photoshop):8}\n{metadata.photoshop.hex(chr(10), -36)}\n"
        chunks.append((b"zTXt", _RAW_PROFILE + b"iptc\0\0" + zlib.compress(text.encode())))
    if metadata.comment:
        chunks.append((b"tEXt", b"Comment\0" + metadata.comment.replace(b"\0", b"")))
    return chunks


def _with_profile(metadata: Metadata, name: bytes, profile: bytes) -> Metadata:
    if name in (b"icc", b"icm"):
        return replace(metadata, icc=profile)
    if name == b"xmp" or profile.startswith(b"http://ns.adobe.com/xap/"):
        return replace(metadata, xmp=profile[profile.find(b"<") :])
    if name in (b"exif", b"app1"):
        return replace(metadata, exif=profile.removeprefix(exif.PREFIX))
    if profile.startswith(b"8BIM"):
        record = photoshop.iptc(profile) or photoshop.iptc(metadata.photoshop)
        return replace(metadata, photoshop=photoshop.with_iptc(profile, record))
    return replace(metadata, photoshop=photoshop.with_iptc(metadata.photoshop, profile))


def _text(kind: bytes, after_keyword: bytes) -> bytes:
    if kind == b"tEXt":
        return after_keyword
    if kind == b"zTXt":
        return _inflate(after_keyword[1:])
    _language, _translated_keyword, text = after_keyword[2:].split(b"\0", 2)
    return _inflate(text) if after_keyword[0] else text


def _inflate(data: bytes) -> bytes:
    inflater = zlib.decompressobj()
    inflated = inflater.decompress(data, _MAX_INFLATED_BYTES)
    if inflater.unconsumed_tail:
        raise ValueError("a metadata chunk inflates to more than 64 MiB")
    return inflated
