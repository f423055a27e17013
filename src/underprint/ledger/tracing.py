"""From a detection to a recipient."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from underprint.ledger.book import Book
from underprint.ledger.likeness import Likeness, likeness
from underprint.ledger.records import Record
from underprint.pictures import Raster
from underprint.watermark.results import Detection

Status = Literal["no mark", "no id", "unknown id", "other content", "erased", "traced"]


@dataclass(frozen=True)
class Trace:
    """What a suspect's mark and the ledger say together.

    Attributes:
        detection: what was read from the suspect alone.
        record: the ledger's record of that id and key, if the id was read and there is one.
        likeness: how well the suspect matches the recorded picture; None without a record.
    """

    detection: Detection
    record: Record | None = None
    likeness: Likeness | None = None

    @property
    def content_matches(self) -> bool | None:
        """Whether the suspect shows the recorded picture. If not, the mark may have been moved onto other content."""
        return None if self.likeness is None else self.likeness.matches

    @property
    def status(self) -> Status:
        """Where the trail ends."""
        if not self.detection.found:
            return "no mark"
        if self.record is None:
            return "no id" if self.detection.payload is None else "unknown id"
        if not self.content_matches:
            return "other content"
        return "erased" if self.record.erased else "traced"

    @property
    def recipient(self) -> str | None:
        """Whose copy this is. Nobody is named unless the content matches."""
        return self.record.recipient if self.record and self.content_matches else None


def trace(book: Book, suspect: Raster, detection: Detection) -> Trace:
    """Look up the id that was read blind. Candidates are never scored: a near miss would name a bystander."""
    record = book.record(detection.payload.hex()) if isinstance(detection.payload, bytes) else None
    if record is None or record.key_fingerprint != detection.key_fingerprint:
        return Trace(detection)
    thumbnail = book.thumbnail(record)
    assert thumbnail is not None and detection.geometry is not None, "a record has its picture; a mark, its geometry"
    return Trace(detection, record, likeness(thumbnail, suspect, detection.geometry))
