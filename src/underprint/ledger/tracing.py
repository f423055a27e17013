"""From a detection to a recipient."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from underprint.keys import Key
from underprint.ledger.likeness import Likeness, likeness
from underprint.ledger.records import Record
from underprint.ledger.store import RecordStore
from underprint.pictures import Raster
from underprint.watermark.results import Detection, Match

Status = Literal[
    "no mark", "no id", "unknown id", "other content", "overwritten", "overlapped", "key needed", "erased", "traced"
]


@dataclass(frozen=True)
class Trace:
    """What a suspect's mark and the ledger say together.

    Attributes:
        detection: what was read from the suspect alone.
        record: the ledger's record of that id and key, if the id was read and there is one.
        likeness: how well the suspect matches the recorded picture; None without a record.
        missing_keys: fingerprints of the keys that the ledger has records under, but that were not given.
        needed_keys: those of them without which nobody can be named.
    """

    detection: Detection
    record: Record | None = None
    likeness: Likeness | None = None
    missing_keys: tuple[str, ...] = ()
    needed_keys: tuple[str, ...] = ()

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


def follow(book: RecordStore, suspect: Raster, matches: list[Match], keys: list[Key]) -> list[Trace]:
    """A trace for each match, the one that says most first."""
    traces = [_look_up(book, suspect, match.detection) for match in matches]
    unread = [trace for trace, match in zip(traces, matches, strict=True) if not match.readable]
    return unread or [max(traces, key=_recency)]


def _recency(trace: Trace) -> tuple[bool, float]:
    return bool(trace.content_matches), trace.record.marked_at.timestamp() if trace.record else 0


def _look_up(book: RecordStore, suspect: Raster, detection: Detection) -> Trace:
    """Look up the id that was read blind. Candidates are never scored: a near miss would name a bystander."""
    record = book.record(detection.payload.hex()) if isinstance(detection.payload, bytes) else None
    if record is None or record.key_fingerprint != detection.key_fingerprint:
        return Trace(detection)
    thumbnail = book.thumbnail(record)
    assert thumbnail is not None and detection.geometry is not None, "a record has its picture; a mark, its geometry"
    return Trace(detection, record, likeness(thumbnail, suspect, detection.geometry))
