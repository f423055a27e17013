"""Taking a file apart into what is searched one at a time. No key is needed for this."""

from __future__ import annotations

import contextlib
import functools
import io
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from underprint.errors import PictureError
from underprint.pictures import MAX_PIXELS, PictureFile, Raster, Source, read
from underprint.pictures.catalogue import ANIMATED
from underprint.pictures.files import read_cheaply, with_caveat
from underprint.pictures.picture_file import VIDEO
from underprint.watermark.media.kinds import kind_of_file, on_disk
from underprint.watermark.results import Place

if TYPE_CHECKING:
    from underprint.pictures.animations import Animation

_MOST_CAVEATS = 5


@dataclass(frozen=True)
class Part:
    """A still, an animation, the path of a video, or the reason why something cannot be searched.

    It can be used only until the next part is asked for.

    Attributes:
        share: it may have one part in so many of the whole file's alpha. This never depends on a key.
        repeats: whether it shows pictures that earlier parts of its page gave one by one.
        file: the picture file that a still was cheaply decoded from.
    """

    content: Raster | Animation | Path | PictureError
    place: Place | None = None
    share: int = 1
    repeats: bool = False
    file: bytes | None = None

    def in_colour(self, max_pixels: int = MAX_PIXELS) -> Raster | None:
        """A better rendering of a still, if there is one. A damaged file is shown as it was searched."""
        with contextlib.suppress(PictureError):
            return read(self.file, max_pixels=max_pixels).raster if self.file else None
        return None


def parts_of(source: Source, min_pixels: int, max_pixels: int = MAX_PIXELS) -> Generator[Part]:
    """Everything in a file that could show a mark. A file that is locked or past a limit is refused at the start."""
    return _Splitter(min_pixels, max_pixels).parts(source)


@dataclass(frozen=True)
class _Splitter:
    min_pixels: int
    max_pixels: int

    def parts(self, source: Source) -> Generator[Part]:
        kind = kind_of_file(source)
        if kind == "video":
            with on_disk(source) as path:
                yield Part(path)
        elif kind == "document":
            with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
                yield from self._of_document(file)
        else:
            yield from self._of_picture(read_cheaply(source, self.min_pixels, max_pixels=self.max_pixels))

    def _of_document(self, file: BinaryIO) -> Iterator[Part]:
        from underprint.documents.contents import count_items, items

        count = count_items(file)
        for item in items(file, self.max_pixels):
            place = Place(item.member, item.page) if item.member or item.page else None
            yield from (replace(part, repeats=item.repeats) for part in self._within(item.load, place, count))

    def _of_picture(self, picture: PictureFile) -> Iterator[Part]:
        if VIDEO in picture.losses:
            from underprint.pictures.motion_photos import video_in

            still = replace(picture, losses=[loss for loss in picture.losses if loss != VIDEO])
            yield from (replace(part, share=2 * part.share) for part in self._of_picture(still))
            yield from self._within(lambda: video_in(picture.data), Place("its video"), 2)
        elif not picture.has_more or picture.damaged or picture.format not in ("TIFF", *ANIMATED):
            yield Part(with_caveat(picture), file=picture.data)
        elif picture.format == "TIFF":
            from underprint.pictures.pages import TiffPages

            pages = TiffPages(picture.data, self.max_pixels)
            for index in range(len(pages)):
                yield from self._within(functools.partial(pages.file_of, index), Place(page=index + 1), len(pages))
        else:
            from underprint.pictures.animations import Animation

            yield Part(Animation(picture, self.max_pixels))

    def _within(self, load: Callable[[], Raster | bytes], outer: Place | None, count: int) -> Iterator[Part]:
        """The parts of one of a file's `count` pictures, which lies at `outer`."""
        try:
            loaded = load()
            if isinstance(loaded, bytes) and kind_of_file(loaded) == "document":  # it would escape the limits
                raise PictureError("it is a document where a picture belongs")
            for part in self.parts(loaded) if isinstance(loaded, bytes) else [Part(loaded)]:
                yield replace(part, place=inside(outer, part.place), share=count * part.share)
        except PictureError as error:
            yield Part(error, outer)


def inside(outer: Place | None, inner: Place | None) -> Place | None:
    """`inner`, which is a place in the file that lies at `outer`, as a place in the whole.

    >>> inside(Place("a.zip/b.gif"), Place(frame=3))
    Place(member='a.zip/b.gif', page=None, frame=3, seconds=None)
    """
    if outer is None or inner is None:
        return outer or inner
    member = "/".join(filter(None, (outer.member, inner.member))) or None
    return replace(inner, member=member, page=inner.page or outer.page)


def place_in_words(place: Place | None) -> str:
    """
    >>> place_in_words(Place(member="a.pdf", page=2))
    'page 2, in a.pdf'
    """
    if place is None:
        return ""
    parts = [
        place.page and f"page {place.page}",
        place.frame and f"frame {place.frame}",
        place.seconds and f"{place.seconds[0]:.1f} to {place.seconds[1]:.1f} seconds",
        place.member and f"in {place.member}",
    ]
    return ", ".join(str(part) for part in parts if part)


def caveat_about(place: Place | None, trouble: str | PictureError) -> str:
    return f"{place_in_words(place)}: {trouble}" if place else str(trouble)


def in_one_line(caveats: Iterable[str]) -> str | None:
    every = list(dict.fromkeys(caveats))
    more = [f"and {len(every) - _MOST_CAVEATS} more"] * (len(every) > _MOST_CAVEATS)
    return "; ".join(every[:_MOST_CAVEATS] + more) or None
