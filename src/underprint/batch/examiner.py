"""The work on one suspect of a batch."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from underprint.batch.places import as_source
from underprint.keys import Key
from underprint.pictures import encode, read
from underprint.watermark.detection import all_marks, search_with, suspect_raster
from underprint.watermark.evidence_map import draw_map
from underprint.watermark.results import Detection
from underprint.watermark.suspect import Suspect

if TYPE_CHECKING:
    from underprint.ledger import Ledger, Trace


@dataclass(frozen=True)
class Verdict:
    """A detection, with whichever of a trace, a map's file and a report's page were asked for."""

    detection: Detection
    trace: Trace | None = None
    map: bytes | None = field(default=None, repr=False)
    report: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Examiner:
    """Called with a suspect's path, searches it once, and makes all else from what that found."""

    keys: list[Key]
    alpha: float | None = None
    ledger: Ledger | None = None
    map_format: str | None = None
    with_report: bool = False

    def __call__(self, path: Path) -> Verdict:
        source = as_source(path)
        raster = suspect_raster(source, self.keys)
        matches = all_marks(Suspect(raster), self.keys, search_with(self.keys, alpha=self.alpha))
        trace = self.ledger.follow(raster, matches, self.keys)[0] if self.ledger else None
        detection = (trace or matches[0]).detection
        if not (self.map_format or self.with_report):
            return Verdict(detection, trace)

        picture, page = read(source), None
        # Only a key that tells the geometry tells where its mark is; a report does without.
        drawing = draw_map(picture.raster, matches) if self.map_format or detection.geometry else None
        if self.with_report:
            from underprint.report import Case, render

            thumbnail = self.ledger.thumbnail(trace.record) if self.ledger and trace and trace.record else None
            page = render(Case(path.name, picture, self.keys, self.alpha, detection, drawing, trace, thumbnail))
        map_file = encode(None, drawing, self.map_format) if self.map_format and drawing is not None else None
        return Verdict(detection, trace, map_file, page)
