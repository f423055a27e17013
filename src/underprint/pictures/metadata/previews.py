"""Finding pictures inside metadata, where they would leave unmarked."""

from __future__ import annotations

import re

from underprint.pictures.formats import jpeg_stream

# Where another kind of picture starts, and what ends it. One with no end takes the rest of the data.
_OTHER_PICTURE = re.compile(
    rb"\x89PNG\r\n\x1a\n(?:.*?IEND|.*)|GIF8[79]a.{7,}|RIFF....WEBP.*|\0\0\0.ftyp(?:avi[fs]|hei[cx]|mif1).*", re.DOTALL
)
# How JPEG, PNG, GIF, WebP, TIFF, BMP, HEIF, JPEG XL and JPEG 2000 start in base 64, and the first two in hexadecimal.
_ENCODED_START = (
    rb"(?:\\?/|%2[fF])9j(?:\\?/|%2[fF])|iVBORw0KGgo|R0lGOD|UklGR|SUkqA|TU0AK|Qk[\w+/]{6}AAAA"
    rb"|AAAA.GZ0eXA|AAAADEpYTC|AAAADGpQ|(?i:ffd8ff[de]|89504e47)"
)
# Lines are broken, and characters escaped, in the ways of XML, JSON and URLs.
_ENCODED_PICTURE = re.compile(
    rb"(?:(?<![\w+/])|(?<=%2[cC]))(?:" + _ENCODED_START + rb")(?:[\w+/=\s]|&#x?\w{1,4};|\\[/nr]|%\w\w)*+"
)
# No language has words so long. It is a file of some kind, and perhaps a compressed picture.
_LONG_CODE = re.compile(rb"(?<![A-Za-z0-9+/\r\n])[A-Za-z0-9+/\r\n]{4096,}+")


def blanked(data: bytes) -> bytes:
    """Binary `data` with zeros in place of each picture in it, so that every offset stays true."""
    data = _OTHER_PICTURE.sub(lambda found: bytes(len(found[0])), jpeg_stream.blank_embedded(data))
    return _ENCODED_PICTURE.sub(lambda found: b" " * len(found[0]) if _is_long(found) else found[0], data)


def removed_from_markup(markup: bytes) -> bytes:
    return _ENCODED_PICTURE.sub(lambda found: b"" if _is_long(found) else found[0], markup)


def removed_from_text(text: bytes) -> bytes:
    """Free text without the pictures in it, or anything else that is encoded and long enough to be one."""
    text = _LONG_CODE.sub(b"", removed_from_markup(text))
    return text if (clean := blanked(text)) == text else clean.replace(b"\0", b"")


def _is_long(found: re.Match[bytes]) -> bool:
    """Whether it is more than a word that starts like a picture. Text has spaces, and an encoded picture hardly any."""
    return len(found[0]) > 68 and b" " not in found[0][:32]
