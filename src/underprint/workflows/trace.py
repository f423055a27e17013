"""Examining a suspect file: every mark in it, whose copy each is, and pictures that show where."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from underprint.keys import Key
from underprint.pictures import MAX_PIXELS, Raster, Source, encode
from underprint.watermark.evidence_map import draw_map
from underprint.watermark.media.parts import Part
from underprint.watermark.media.searching import FileSearch, Searched
from underprint.watermark.options import Search, checked_corners
from underprint.watermark.results import Detection, Match, Outline

if TYPE_CHECKING:
    from underprint.ledger import Ledger, Trace

_BLANK = Raster(np.full((1, 1, 1), 255, np.uint8))
_NO_PICTURE = Searched(Part(_BLANK), [Match(Detection(False, 0.0))], lambda _: _BLANK)  # stands for a document of text


@dataclass(frozen=True)
class Mark:
    """A detection, and what a ledger says of it if one was asked. `thumbnail` is a JPEG of the recorded original."""

    detection: Detection
    trace: Trace | None = None
    thumbnail: bytes | None = field(default=None, repr=False)

    @property
    def recipient(self) -> str | None:
        return self.trace.recipient if self.trace else None


@dataclass(frozen=True)
class SearchedPicture:
    """One picture of a file, such as a page or a frame.

    Attributes:
        marks: those that were found; or else one that says how near the search came.
        size: the height and width to which the outlines refer; zeros for a frame that was not decoded again.
        preview, map: image files, if they were asked for.
    """

    marks: list[Mark]
    size: tuple[int, int]
    preview: bytes | None = field(default=None, repr=False)
    map: bytes | None = field(default=None, repr=False)

    @property
    def found(self) -> list[Mark]:
        return [mark for mark in self.marks if mark.detection.found]


@dataclass(frozen=True)
class Examination:
    """What was found in one file.

    Attributes:
        pictures: those that carry a mark; or else the one that came nearest.
        caveat: why only a part of the file was searched, if that is so.
    """

    pictures: list[SearchedPicture]
    caveat: str | None = None

    @property
    def marks(self) -> list[Mark]:
        """Every mark that was found, those that name somebody first."""
        found = [mark for picture in self.pictures for mark in picture.found]
        return sorted(found, key=lambda mark: mark.recipient is None)

    @property
    def first(self) -> Mark:
        """The first of `marks`, or else the nearest miss."""
        misses = (picture.marks[0] for picture in self.pictures)
        return next(iter(self.marks), None) or min(misses, key=lambda mark: mark.detection.log10_p)

    @property
    def main_picture(self) -> SearchedPicture:
        """The one that holds `first`."""
        first = self.first
        return next(picture for picture in self.pictures if any(mark is first for mark in picture.marks))

    @property
    def missing_keys(self) -> tuple[str, ...]:
        """Fingerprints of the keys that the ledger has records under, but that were not given."""
        trace = self.first.trace
        return trace.missing_keys if trace else ()


@dataclass(frozen=True)
class Examiner:
    """How to examine suspects. Each is searched once, and all else is made from what that found.

    Attributes:
        search: from `search_with`.
        preview_side: the longest side of each picture's preview; by default there is none.
        map_format: the format of each picture's map, such as "PNG"; by default there is none.
        frame_sizes: whether to decode a frame again just to give its size.
    """

    keys: list[Key]
    search: Search
    ledger: Ledger | None = None
    preview_side: int | None = None
    map_format: str | None = None
    max_pixels: int = MAX_PIXELS
    frame_sizes: bool = False

    def examine(self, source: Source | list[Part]) -> Examination:
        """Search a file of any kind, or the parts that another process took from it."""
        search = FileSearch(source, self.keys, self.search, max_pixels=self.max_pixels)
        marked: list[SearchedPicture] = []
        nearest, least = [], math.inf
        for searched in search:
            if searched.found:
                marked += self._pictures(searched)
            elif not marked and (log10_p := searched.matches[0].detection.log10_p) < least:
                nearest, least = self._pictures(searched), log10_p
        return Examination(marked or nearest or self._pictures(_NO_PICTURE), search.caveat)

    def _pictures(self, searched: Searched) -> list[SearchedPicture]:
        """A still with all of its marks, or for each mark in a video the frame that shows it best."""
        marks = [Mark(match.detection) for match in searched.matches]
        if self.ledger:
            traces = self.ledger.follow(searched.matches, self.keys)
            marks = [Mark(trace.detection, trace, trace.thumbnail) for trace in traces]
        if isinstance(searched.part.content, Raster):
            return [self._drawn(searched, searched.matches, marks)]
        matches = {match.detection: match for match in searched.matches}
        return [self._drawn(searched, [matches[mark.detection]], [mark]) for mark in marks]

    def _drawn(self, searched: Searched, matches: list[Match], marks: list[Mark]) -> SearchedPicture:
        is_shown = self.preview_side or self.map_format
        if not (is_shown or self.frame_sizes or isinstance(searched.part.content, Raster)):
            return SearchedPicture(marks, (0, 0))
        raster = searched.raster_of(matches[0])
        shown = (is_shown and searched.part.in_colour(self.max_pixels)) or raster
        preview = preview_of(shown, self.preview_side) if self.preview_side else None
        drawing = encode(None, draw_map(shown, matches), self.map_format) if self.map_format else None
        return SearchedPicture(marks, raster.full_size, preview, drawing)


def preview_of(raster: Raster, longest_side: int) -> bytes:
    """A JPEG for people to look at."""
    from underprint.ledger.thumbnails import thumbnail_of

    return thumbnail_of(raster, longest_side)


def parse_corners(text: str) -> Outline | None:
    """Four points as people type them.

    >>> parse_corners("0,0 9,0 9,6 0,6")
    ((0.0, 0.0), (9.0, 0.0), (9.0, 6.0), (0.0, 6.0))
    """
    return checked_corners(text.replace(",", " ").split())
