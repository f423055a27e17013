"""What a document is made of: files that are packed in it, and pictures to search."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

from underprint.errors import PictureError
from underprint.pictures import Raster


@dataclass(frozen=True)
class Member:
    """A file in an archive, or one that is attached to a PDF. `read(length)` gives its start, or all of it for None."""

    name: str
    read: Callable[[int | None], bytes]


@dataclass(frozen=True)
class Item:
    """Something to search. It can be loaded only until the next item is asked for.

    Attributes:
        load: gives pixels, or the bytes of a picture or a video. It raises the reason if there are none.
        member: its path in the document. Nested paths are joined by slashes.
        repeats: whether it shows pictures that earlier items of its page gave one by one.
    """

    load: Callable[[], Raster | bytes]
    member: str | None = None
    page: int | None = None
    repeats: bool = False

    @classmethod
    def unreadable(cls, reason: str, member: str | None = None, page: int | None = None) -> Item:
        def load() -> NoReturn:
            raise PictureError(reason)

        return cls(load, member, page)
