"""Examining a suspect file: every mark in it, whose copy each is, and pictures that show where."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from underprint.errors import PictureError
from underprint.keys import Key
from underprint.pictures import MAX_PIXELS, Raster, Source, encode, read, read_for_detection
from underprint.watermark.detection import all_marks
from underprint.watermark.evidence_map import draw_map
from underprint.watermark.networks import pixels_needed
from underprint.watermark.options import Search, checked_corners
from underprint.watermark.results import Detection, Match, Outline, Place
from underprint.watermark.suspect import Suspect

if TYPE_CHECKING:
    from underprint.ledger import Ledger, Trace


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
        size: the height and width to which the outlines refer.
        caveat: why less was searched than the file holds.
        preview, map: image files, if they were asked for.
    """

    marks: list[Mark]
    size: tuple[int, int]
    caveat: str | None = None
    preview: bytes | None = field(default=None, repr=False)
    map: bytes | None = field(default=None, repr=False)

    @property
    def found(self) -> list[Mark]:
        return [mark for mark in self.marks if mark.detection.found]


@dataclass(frozen=True)
class Examination:
    """What was found in the pictures of one file. There is at least one picture."""

    pictures: list[SearchedPicture]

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
    def caveat(self) -> str | None:
        """Why only a part of the file was searched, if that is so."""
        return "; ".join(dict.fromkeys(picture.caveat for picture in self.pictures if picture.caveat)) or None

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
    """

    keys: list[Key]
    search: Search
    ledger: Ledger | None = None
    preview_side: int | None = None
    map_format: str | None = None
    max_pixels: int = MAX_PIXELS

    def examine(self, source: Source) -> Examination:
        """Decode a file, and search it."""
        raster = read_for_detection(source, pixels_needed(self.keys), max_pixels=self.max_pixels)
        is_shown = self.preview_side or self.map_format
        return Examination([self.search_picture(raster, shown=self._in_colour(source) if is_shown else None)])

    def search_picture(
        self, raster: Raster, *, shown: Raster | None = None, place: Place | None = None, pictures: int = 1
    ) -> SearchedPicture:
        """Search one of a file's `pictures`, which share alpha. It is drawn from `shown`, if that looks better."""
        matches = all_marks(Suspect(raster), self.keys, replace(self.search, pictures=pictures))
        placed = [replace(match, detection=replace(match.detection, place=place)) for match in matches]
        return self.follow(raster, placed, shown=shown)

    def follow(self, raster: Raster, matches: list[Match], *, shown: Raster | None = None) -> SearchedPicture:
        """Trace and draw the `matches` that a search of `raster` gave."""
        marks = [Mark(match.detection) for match in matches]
        if ledger := self.ledger:
            marks = [
                Mark(trace.detection, trace, ledger.thumbnail(trace.record) if trace.record else None)
                for trace in ledger.follow(raster, matches, self.keys)
            ]
        shown = shown or raster
        preview = preview_of(shown, self.preview_side) if self.preview_side else None
        drawing = encode(None, draw_map(shown, matches), self.map_format) if self.map_format else None
        return SearchedPicture(marks, raster.full_size, raster.caveat, preview, drawing)

    def _in_colour(self, source: Source) -> Raster | None:
        try:
            return read(source, max_pixels=self.max_pixels).raster
        except PictureError:  # a damaged file is searched as far as it decodes, and shown as it was searched
            return None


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
