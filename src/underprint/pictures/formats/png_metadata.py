"""Metadata to and from a PNG's chunks, including ImageMagick's "raw profiles", where IPTC lives."""

from __future__ import annotations

import struct
import zlib
from dataclasses import replace

from underprint.pictures import colour
from underprint.pictures.limits import MAX_METADATA_BYTES, too_many
from underprint.pictures.metadata import Metadata, dpi_for_aspect, exif, photoshop, previews

Chunk = tuple[bytes, bytes]

TEXTS = (b"tEXt", b"zTXt", b"iTXt")
PICTURE_IN_TEXT = b"picture in text"

_XMP = b"XML:com.adobe.xmp"
_RAW_PROFILE = b"Raw profile type "
_PROFILE_NAMES = (b"icc", b"icm", b"xmp", b"exif", b"app1", b"iptc", b"8bim")
_PIECE_BYTES = 256
_PER_CANDELA = 10_000
_UNSPECIFIED = 2
_INCHES_PER_METRE = 1 / 0.0254


def read(chunks: list[Chunk]) -> tuple[Metadata, list[Chunk]]:
    """The metadata, and the chunks that it does not stand for. Text that held a picture is in both."""
    metadata, others, texts, inflater = Metadata(), [], [], _Inflater()
    for kind, content in chunks:
        keyword, _, rest = content.partition(b"\0")
        if kind == b"iCCP":
            metadata = replace(metadata, icc=inflater.inflated(rest[1:]))
        elif kind == b"eXIf":
            metadata = replace(metadata, exif=content.removeprefix(exif.PREFIX))
        elif kind == b"cICP":
            metadata = replace(metadata, cicp=(content[0], content[1]))
        elif kind == b"cLLI":
            brightest, average = struct.unpack(">II", content)
            metadata = replace(metadata, light_level=(brightest / _PER_CANDELA, average / _PER_CANDELA))
        elif kind == b"mDCV":
            metadata = replace(metadata, mastering_display=content)
        elif kind in TEXTS and keyword == _XMP:
            metadata = replace(metadata, xmp=inflater.text(kind, rest))
        elif kind in TEXTS and keyword.startswith(_RAW_PROFILE):
            name = keyword.removeprefix(_RAW_PROFILE).lower()
            if name in _PROFILE_NAMES:
                _name, _length, digits = inflater.text(kind, rest).strip().split(b"\n", 2)
                metadata = _with_profile(metadata, name, bytes.fromhex(digits.replace(b"\n", b"").decode()))
            else:
                others.append((b"raw profile", content))
        elif kind in TEXTS:
            try:
                text = inflater.text(kind, rest)
            except (zlib.error, ValueError, IndexError):
                others.append((b"unreadable text", content))
                continue
            clean = previews.removed_from_text(text)
            texts.append((kind, content) if clean == text else _text_chunk(kind, keyword, clean))
            others += [(PICTURE_IN_TEXT, content)] * (clean != text)
        else:
            others.append((kind, content))
        if kind == b"pHYs" and len(content) == 9:
            across, down = struct.unpack_from(">II", content)
            density = across / _INCHES_PER_METRE, down / _INCHES_PER_METRE
            metadata = replace(metadata, dpi=density if content[8] else dpi_for_aspect(down, across))
    return replace(metadata, png_text=tuple(texts)), others


def implied_profile(chunks: dict[bytes, bytes], *, grey: bool) -> bytes:
    """The profile that the gAMA and cHRM chunks amount to."""
    if b"sRGB" in chunks:
        return b""
    gamma, points = int.from_bytes(chunks.get(b"gAMA", b"")[:4]), chunks.get(b"cHRM", b"")
    chromaticities = [value / 10**5 for value in struct.unpack(">8I", points)] if len(points) == 32 else None
    return colour.profile_for(chromaticities, 10**5 / gamma if gamma else None, grey=grey)


def write(metadata: Metadata) -> list[Chunk]:
    chunks = []
    if metadata.icc:
        chunks.append((b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc)))
    if metadata.cicp and _UNSPECIFIED not in metadata.cicp:
        chunks.append((b"cICP", bytes([*metadata.cicp, 0, 1])))
    if metadata.light_level:
        chunks.append((b"cLLI", struct.pack(">II", *(round(level * _PER_CANDELA) for level in metadata.light_level))))
    if metadata.mastering_display:
        chunks.append((b"mDCV", metadata.mastering_display))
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
    return [*chunks, *metadata.png_text]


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


def _text_chunk(kind: bytes, keyword: bytes, text: bytes) -> Chunk:
    return (kind, keyword + bytes(5) + text) if kind == b"iTXt" else (b"tEXt", keyword + b"\0" + text)


class _Inflater:
    """Inflates a file's chunks within one limit for them all."""

    def __init__(self) -> None:
        self._bytes_left = MAX_METADATA_BYTES

    def text(self, kind: bytes, after_keyword: bytes) -> bytes:
        if kind == b"tEXt":
            return self._charged(after_keyword)
        if kind == b"zTXt":
            return self.inflated(after_keyword[1:])
        _language, _translated_keyword, text = after_keyword[2:].split(b"\0", 2)
        return self.inflated(text) if after_keyword[0] else self._charged(text)

    def inflated(self, data: bytes) -> bytes:
        inflater, pieces = zlib.decompressobj(), []
        # Piece by piece, so that a stream which fails at its end has been paid for.
        for start in range(0, len(data), _PIECE_BYTES):
            pieces.append(self._charged(inflater.decompress(data[start : start + _PIECE_BYTES])))
            if inflater.eof:
                break
        return b"".join(pieces)

    def _charged(self, data: bytes) -> bytes:
        self._bytes_left -= len(data)
        if self._bytes_left < 0:
            raise too_many("bytes of metadata", MAX_METADATA_BYTES)
        return data
