"""Searching a video file."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from underprint.keys import Key
from underprint.pictures import Raster, StrPath
from underprint.video.decoding import Samples, frame_at
from underprint.video.probe import MAX_FRAME_PIXELS
from underprint.watermark.options import Search
from underprint.watermark.results import Match
from underprint.watermark.video.search import search_samples
from underprint.watermark.video.stretch import RATE


@dataclass(frozen=True)
class VideoSearch:
    """What was found in a video.

    Attributes:
        matches: a match for each mark and span of seconds, the strongest first; or one that says how near it came.
        caveat: why only a part of the file was searched, if so.
    """

    matches: list[Match]
    caveat: str | None
    _path: Path = field(repr=False)
    _moments: list[tuple[float, int]] = field(repr=False)

    def frame(self, match: Match) -> Raster:
        """The frame to which a match's outline and fit refer; or if it is not found, the first."""
        moments = zip(self.matches, self._moments, strict=False)
        return frame_at(self._path, *next((each for own, each in moments if own.detection == match.detection), (0, 0)))


def video_marks(
    path: StrPath, keys: Iterable[Key], search: Search, *, max_pixels: int = MAX_FRAME_PIXELS
) -> VideoSearch:
    """Every mark of every key in a video file. `search.alpha` is for the whole file."""
    samples = Samples(Path(path), RATE, max_pixels)
    findings = search_samples(samples, list(keys), search)
    damage = samples.damage and f"the video is damaged or cut off, so parts were not searched ({samples.damage})"
    moments = [(each.best, each.track) for each in findings.sightings]
    return VideoSearch(findings.matches, findings.caveat or damage or None, Path(path), moments)
