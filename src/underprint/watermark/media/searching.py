"""The one place where a file of any kind is searched. Alpha is for the whole file."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from underprint.errors import PictureError
from underprint.keys import Key
from underprint.pictures import MAX_PIXELS, Picture, Raster, Source, as_raster
from underprint.watermark.detection import all_marks, first_mark
from underprint.watermark.media.kinds import naming
from underprint.watermark.media.parts import Part, caveat_about, in_one_line, inside, parts_of, place_in_words
from underprint.watermark.networks import default_alpha, pixels_needed
from underprint.watermark.options import Scope, Search
from underprint.watermark.results import Detection, Match, Place
from underprint.watermark.suspect import Suspect

if TYPE_CHECKING:
    from underprint.watermark.media.frames import FrameSearch
    from underprint.watermark.video import VideoSearch


class PartialSearchWarning(UserWarning):
    """Only a part of a file could be searched."""


@dataclass(frozen=True)
class Searched:
    """What was found in one still, animation or video of a file. It can be used only until the next is asked for.

    Attributes:
        matches: as `all_marks` gives them, with their places.
        raster_of: the picture or frame to which a match's outline refers.
    """

    part: Part
    matches: list[Match]
    raster_of: Callable[[Match], Raster]

    @property
    def found(self) -> list[Match]:
        return [match for match in self.matches if match.detection.found]


class FileSearch:
    """Iterating searches each part in turn. With `first_only`, a still's search ends at the first mark that is read."""

    def __init__(
        self,
        source: Source | Raster | list[Part],
        keys: list[Key],
        search: Search,
        *,
        first_only: bool = False,
        max_pixels: int = MAX_PIXELS,
    ) -> None:
        self._source, self._keys, self._search = source, keys, search
        self._first_only, self._max_pixels = first_only, max_pixels
        self._caveats: dict[str, None] = {}

    @property
    def caveat(self) -> str | None:
        """Once the search has ended, why it covered only a part of the file, if that is so."""
        return in_one_line(self._caveats)

    def __iter__(self) -> Iterator[Searched]:
        source = self._source
        if isinstance(source, Raster | list):
            yield from self._each([Part(source)] if isinstance(source, Raster) else source)
            return
        with naming(source):
            yield from self._each(parts_of(source, pixels_needed(self._keys), self._max_pixels))

    def matches(self) -> Iterator[Match]:
        """Those of every part, found or not. At the end, a caveat is given as a `PartialSearchWarning`."""
        for searched in self:
            yield from searched.matches
        self.warn()

    def warn(self) -> None:
        if self.caveat:
            warnings.warn(f"only partly searched: {self.caveat}", PartialSearchWarning, stacklevel=4)

    def _each(self, parts: Iterable[Part]) -> Iterator[Searched]:
        failure, any_searched, seen = None, False, set[object]()
        for part in parts:
            try:
                searched, caveat = self._searched(part)
            except PictureError as error:
                failure = failure or (error.about(place_in_words(part.place)) if part.place else error)
                self._caveats[caveat_about(part.place, error)] = None
                continue
            if caveat:
                self._caveats[caveat_about(part.place, caveat)] = None
            marks = {(part.place, each.detection.key_fingerprint, each.detection.payload) for each in searched.found}
            # A second view of a page may show less than the first: the mark on top may be missing from it.
            unread = {(place, key, None) for place, key, _ in marks}
            if not (part.repeats and marks and marks <= seen):
                yield searched
            any_searched = True
            seen |= marks | unread
        if failure and not any_searched:
            raise failure

    def _searched(self, part: Part) -> tuple[Searched, str | None]:
        content, search = part.content, replace(self._search, pictures=self._search.pictures * part.share)
        if isinstance(content, PictureError):
            raise content
        if isinstance(content, Raster):
            suspect = Suspect(content)
            found = (
                [first_mark(suspect, self._keys, search)]
                if self._first_only
                else all_marks(suspect, self._keys, search)
            )
            return Searched(part, _placed(found, part.place), lambda _: content), content.caveat
        moving: VideoSearch | FrameSearch
        if isinstance(content, Path):
            from underprint.watermark.video import video_marks

            moving = video_marks(content, self._keys, search, max_pixels=self._max_pixels)
        else:
            from underprint.watermark.media.frames import FrameSearch

            moving = FrameSearch(content, self._keys, search)
        placed = _placed(moving.matches, part.place)
        own = {match.detection: inner for match, inner in zip(placed, moving.matches, strict=True)}
        return Searched(part, placed, lambda match: moving.frame(own[match.detection])), moving.caveat


def searchable(picture: Picture | Source) -> Source | Raster:
    """What a user gave, as `FileSearch` takes it."""
    if isinstance(picture, io.IOBase):
        raise PictureError("give a file's path or its bytes, not the open file")
    return picture if isinstance(picture, str | bytes | os.PathLike) else as_raster(picture)


def first_of(matches: Iterable[Match]) -> Match:
    """The first mark that is read, without asking for any further match; failing that, the strongest evidence."""
    best = Match(Detection(False, 0.0))
    for match in matches:
        if match.readable:
            return match
        best = min(match, best, key=lambda each: each.detection.log10_p)
    return best


def read_back_file(source: Source, key: Key, alpha: float | None) -> Match:
    """The mark of a copy whose geometry is as it was marked."""
    search = FileSearch(source, [key], Search(alpha or default_alpha([key]), Scope.UNEDITED), first_only=True)
    return first_of(match for searched in search for match in searched.matches)


def _placed(matches: list[Match], place: Place | None) -> list[Match]:
    """A search that finds nothing has no place."""
    return [
        replace(match, detection=replace(match.detection, place=inside(place, match.detection.place)))
        if match.detection.found and place
        else match
        for match in matches
    ]
