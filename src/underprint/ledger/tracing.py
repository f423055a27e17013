"""From the marks in a picture to recipients. Wherever somebody else may have held the copy later, nobody is named."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field, replace
from typing import Literal

from underprint.keys import Key
from underprint.ledger.likeness import Likeness, likeness
from underprint.ledger.lookalikes import Features
from underprint.ledger.records import Record
from underprint.ledger.store import RecordStore
from underprint.ledger.thumbnails import likeliest
from underprint.pictures import read
from underprint.watermark.detection import all_marks, search_with
from underprint.watermark.outlines import overlap
from underprint.watermark.results import Detection, Match
from underprint.watermark.suspect import Suspect

Status = Literal[
    "traced", "erased", "key needed", "overlapped", "overwritten", "other content", "unknown id", "no id", "no mark"
]

_ORDER: tuple[Status, ...] = (
    "traced", "erased", "key needed", "no id", "overlapped", "other content", "unknown id", "overwritten", "no mark"
)  # fmt: skip
_MOST_COMPARED = 400  # pairs of thumbnails under one key; if there are more, a later one is taken to be a copy
_IN_THUMBNAIL = 1e-4  # alpha for a mark that is already known, and only has to be dated


@dataclass(frozen=True)
class Trace:
    """What one mark and the ledger say together.

    Attributes:
        detection: what was read from the suspect alone.
        status: where the trail ends.
        record: the ledger's record of that id and key, if the id was read and there is one.
        likeness: how well the marked part matches the recorded picture; None without a record.
        missing_keys: fingerprints of the keys that the ledger has records under, but that were not given.
        needed_keys: those of them without which nobody can be named.
        thumbnail: the record's thumbnail that the marked part is most like.
    """

    detection: Detection
    status: Status
    record: Record | None = None
    likeness: Likeness | None = None
    missing_keys: tuple[str, ...] = ()
    needed_keys: tuple[str, ...] = ()
    thumbnail: bytes | None = field(default=None, repr=False)

    @property
    def content_matches(self) -> bool | None:
        """Whether the suspect shows the recorded picture. If not, the mark may have been moved onto other content."""
        return None if self.likeness is None else self.likeness.matches

    @property
    def recipient(self) -> str | None:
        """Whose copy this is. Nobody is named unless the status is "traced"."""
        return self.record.recipient if self.record and self.status == "traced" else None


def follow(store: RecordStore, matches: list[Match], keys: list[Key]) -> list[Trace]:
    """A trace for each of one file's matches, those that name somebody first."""
    missing = tuple(sorted(set(store.key_fingerprints()) - {key.fingerprint for key in keys}))
    pairs = [(match, replace(_look_up(store, match), missing_keys=missing)) for match in matches]
    traces = []
    for match, trace in pairs:
        if trace.record and trace.content_matches:
            rivals = [
                pair for pair in pairs if pair[0] is not match and _same_place(match.detection, pair[0].detection)
            ]
            trace = _unless_passed_on(store, trace, trace.record, match.crowded, rivals, keys)
        traces.append(trace)
    return sorted(traces, key=lambda trace: _ORDER.index(trace.status))


def _look_up(store: RecordStore, match: Match) -> Trace:
    """Look up the id that was read blind. Candidates are never scored: a near miss would name a bystander."""
    detection = match.detection
    if detection.payload is None:
        return Trace(detection, "no id" if detection.found else "no mark")
    record = store.record(detection.payload.hex()) if isinstance(detection.payload, bytes) else None
    if record is None or record.key_fingerprint != detection.key_fingerprint:
        return Trace(detection, "unknown id")
    assert match.fit is not None, "a key that carries payloads tells where they lie"
    part = match.fit.part()
    compared, thumbnail = max(
        ((likeness(each, part), each) for each in likeliest(store.thumbnails(record), part)),
        key=lambda pair: pair[0].score,
    )
    return Trace(
        detection,
        "other content" if not compared.matches else "erased" if record.erased else "traced",
        record,
        compared,
        thumbnail=thumbnail,
    )


def _same_place(first: Detection, second: Detection) -> bool:
    return (first.place is None or second.place is None or first.place.meets(second.place)) and overlap(
        first.outline, second.outline
    )


def _unless_passed_on(
    store: RecordStore,
    trace: Trace,
    record: Record,
    crowded: frozenset[str],
    rivals: list[tuple[Match, Trace]],
    keys: list[Key],
) -> Trace:
    """`trace`, with another status if the copy may have been marked again for somebody else."""
    if any(
        rival.record and rival.record.id != record.id and rival.record.marked_at >= record.marked_at
        for _, rival in rivals
    ):
        return replace(trace, status="overwritten")
    undated = [match for match, rival in rivals if rival.record is None]
    if not all(_is_earlier(match, trace.thumbnail, keys) for match in undated):
        return replace(trace, status="overlapped")
    # A later mark that was not searched for, or is too faint to find, would still have its record.
    if needed := tuple(key for key in trace.missing_keys if _may_be_reissued(store, record, key)):
        return replace(trace, status="key needed", needed_keys=needed)
    if any(_may_be_reissued(store, record, key) for key in crowded):
        return replace(trace, status="overlapped")
    return trace


def _is_earlier(unrecorded: Match, thumbnail: bytes | None, keys: list[Key]) -> bool:
    """Whether the recorded original had this mark already, as its thumbnail shows."""
    own = [key for key in keys if key.fingerprint == unrecorded.detection.key_fingerprint]
    assert thumbnail is not None, "a record has its picture"
    original = Suspect(read(thumbnail).raster)
    return unrecorded.readable and any(
        match.readable and match.detection.payload == unrecorded.detection.payload
        for match in all_marks(original, own, search_with(own, alpha=_IN_THUMBNAIL))
    )


def _may_be_reissued(store: RecordStore, record: Record, key_fingerprint: str) -> bool:
    """Whether something that was marked later under this key could have been made from `record`'s copy."""
    later = store.later_originals(record, key_fingerprint, _MOST_COMPARED + 1)
    if not 0 < len(later) <= _MOST_COMPARED:
        return bool(later)
    own = store.thumbnails(record)
    others = list(itertools.islice(itertools.chain.from_iterable(map(store.thumbnails, later)), _MOST_COMPARED + 1))
    if len(own) * len(others) > _MOST_COMPARED:
        return True
    return any(features.may_be_in(other) for features in map(Features, own) for other in others)
