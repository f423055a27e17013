"""Searching one picture with one key or several."""

from __future__ import annotations

import dataclasses
import io
import itertools
import os
from collections.abc import Iterable

from underprint.errors import PictureError
from underprint.keys import Key
from underprint.pictures import Picture, Raster, Source, as_raster, read_for_detection
from underprint.watermark.networks import default_alpha, network_for, pixels_needed
from underprint.watermark.options import Scope, Search, check_alpha, checked_corners
from underprint.watermark.outlines import overlap
from underprint.watermark.results import Match, Outline
from underprint.watermark.suspect import Suspect


def search_with(
    keys: list[Key], *, alpha: float | None = None, quick: bool = False, corners: Outline | None = None
) -> Search:
    """A user's options, checked."""
    check_alpha(alpha)
    scope = Scope.QUICK if quick else Scope.FULL
    return Search(float(alpha or default_alpha(keys)), scope, len(keys), checked_corners(corners))


def suspect_raster(picture: Picture | Source, keys: list[Key]) -> Raster:
    """The picture's pixels, as far as these keys need them."""
    if isinstance(picture, str | bytes | os.PathLike):
        return read_for_detection(picture, pixels_needed(keys))
    if isinstance(picture, io.IOBase):
        raise PictureError("give a file's path or its bytes, not the open file")
    return as_raster(picture)


def first_mark(suspect: Suspect, keys: list[Key], search: Search) -> Match:
    """Let the keys look in turns, until one has read a whole mark. Failing that, give the strongest evidence."""
    searches = (network_for(key).matches(suspect, search) for key in keys)
    seen = []
    for match in filter(None, itertools.chain.from_iterable(itertools.zip_longest(*searches))):
        if match.readable:
            return match
        seen.append(match)
    return _by_strength(seen)[0]


def all_marks(suspect: Suspect, keys: list[Key], search: Search) -> list[Match]:
    """Every mark of every key, the strongest first. If there is none, the one match says how near the search came."""
    matches = [(key, match) for key in keys for match in network_for(key).matches(suspect, search)]

    def with_crowding(found: Match) -> Match:
        near = (key.fingerprint for key, other in matches if overlap(found.detection.outline, other.suspected))
        return dataclasses.replace(found, crowded=frozenset(near))

    ranked = _by_strength(match for _, match in matches)
    return [with_crowding(match) for match in ranked if match.detection.found] or ranked[:1]


def read_back(raster: Raster, key: Key, alpha: float | None = None) -> Match:
    """The mark of a copy whose geometry is as it was marked."""
    return first_mark(Suspect(raster), [key], Search(alpha or default_alpha([key]), Scope.UNEDITED))


def _by_strength(matches: Iterable[Match]) -> list[Match]:
    return sorted(matches, key=lambda match: match.detection.log10_p)
