"""Everything in a document that may show a picture, however deeply it is packed."""

from __future__ import annotations

import base64
import functools
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from underprint import documents, video
from underprint.documents import archives
from underprint.documents.limits import Budget, LimitError, check_nesting
from underprint.documents.members import Item, Member
from underprint.errors import PictureError
from underprint.pictures import MAX_PIXELS, SIGNATURE_BYTES, has_picture_extension, is_picture

_MARKUP = {".svg", ".html", ".htm", ".xhtml", ".css"}
_PICTURE_IN_MARKUP = re.compile(rb"data:image/(?!svg)[\w.+-]+;base64,((?:[\w+/\s]|&#\w+;)++)")
# Drawings and archives that may hold a photo, and that nothing here opens.
_UNREAD = {
    *(".emf", ".wmf", ".emz", ".wmz", ".svm", ".svgz", ".eps", ".ps", ".pict", ".pct", ".wdp", ".jxr", ".rtf"),
    *(".7z", ".rar", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".eml", ".mht"),
}


def count_items(file: BinaryIO) -> int:
    """How many `items` there are. No picture is decoded, so a file that is past a limit is refused quickly."""
    return sum(1 for _ in items(file))


def items(file: BinaryIO, max_pixels: int = MAX_PIXELS) -> Iterator[Item]:
    """The pictures and videos in a document. A part that cannot be read is an item that raises the reason."""
    budget = Budget()
    for item in _items(file, budget, max_pixels, 1):
        budget.spend(1, "pictures")
        yield item


def _items(file: BinaryIO, budget: Budget, max_pixels: int, depth: int) -> Iterator[Item]:
    check_nesting(depth)
    file.seek(0)
    format = documents.format_of(file.read(SIGNATURE_BYTES))
    file.seek(0)
    parts: Iterator[Item | Member]
    if format == "PDF":
        from underprint.documents.pdf.contents import pdf_contents

        parts = pdf_contents(file, budget, max_pixels)
    elif format == "ZIP":
        parts = archives.members(file, budget)
    else:
        raise archives.refusal_of_ole(file)
    for part in parts:
        if isinstance(part, Item):
            yield part
            continue
        try:
            for item in _in_member(part, budget, max_pixels, depth):
                yield replace(item, member="/".join(filter(None, (part.name, item.member))))
        except LimitError:
            raise
        except PictureError as error:
            yield Item.unreadable(str(error), part.name)


def _in_member(member: Member, budget: Budget, max_pixels: int, depth: int) -> Iterator[Item]:
    path = Path(member.name)
    if path.name.startswith("._") or path.name == "Thumbs.db":  # what macOS and Windows leave beside files
        return
    start, extension = member.read(SIGNATURE_BYTES), path.suffix.lower()
    if documents.format_of(start):
        yield from _items(io.BytesIO(member.read(None)), budget, max_pixels, depth + 1)
    elif is_picture(start) or video.is_video(start) or has_picture_extension(path):
        yield Item(functools.partial(member.read, None))
    elif extension in _MARKUP:
        for found in _PICTURE_IN_MARKUP.finditer(member.read(None)):
            yield Item(functools.partial(_from_base64, found[1]))
    elif extension in _UNREAD or extension in video.EXTENSIONS or extension in documents.EXTENSIONS:
        raise PictureError("its format is not read")


def _from_base64(text: bytes) -> bytes:
    letters = re.sub(rb"&#\w+;|[\s_]", b"", text)
    return base64.b64decode(letters[: len(letters) - (len(letters) % 4 == 1)] + b"==")
