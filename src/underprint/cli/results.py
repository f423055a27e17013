"""A detection in words, and as JSON."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING

from underprint.stats.paper_tests import PaperTests
from underprint.watermark.media.parts import place_in_words
from underprint.watermark.payload import as_text
from underprint.watermark.results import Detection, Geometry, Outline
from underprint.workflows.trace import Examination, Mark, SearchedPicture

if TYPE_CHECKING:
    from underprint.ledger import Record, Trace

_NEARLY_ALL = 0.8  # of a picture's area; the outline of a lone mark that covers more would say nothing
_DOUBTS = {
    "other content": "CONTENT DOES NOT MATCH, so nobody is named",
    "overwritten": "A LATER COPY'S MARK LIES OVER IT, so it names nobody",
    "overlapped": "ANOTHER MARK LIES IN THE SAME PLACE and may be the later one, so nobody is named",
    "key needed": "A LATER COPY MAY HAVE BEEN MADE FROM IT, so nobody is named until you add the key {keys}",
}


def detection_record(path: Path, detection: Detection) -> dict[str, object]:
    return {"path": str(path)} | detection.as_json()


def examination_record(path: Path, examination: Examination) -> dict[str, object]:
    """The first mark's fields, and then those of the whole file."""
    whole: dict[str, object] = {"marks": list(map(_mark_record, examination.marks)), "caveat": examination.caveat}
    if examination.first.trace:
        whole["missing_keys"] = list(examination.missing_keys)
    return {"path": str(path)} | _mark_record(examination.first) | whole


def examination_lines(examination: Examination, *, name_key: bool) -> list[str]:
    """A line for each mark, or one that says that there is none."""
    if not (marks := examination.marks):
        heading = "no mark found in the part that was searched" if examination.caveat else None
        return [verdict(examination.first.detection, heading=heading)]
    pictures = {id(mark): picture for picture in examination.pictures for mark in picture.found}
    return [
        verdict(
            mark.detection,
            heading=f"mark {number} of {len(marks)} found" if marks[1:] else None,
            name_key=name_key,
            with_outline=_needs_outline(mark, pictures[id(mark)]),
            ending=trace_phrase(mark.trace) if mark.trace else None,
        )
        for number, mark in enumerate(marks, 1)
    ]


def verdict(
    detection: Detection,
    *,
    heading: str | None = None,
    name_key: bool = False,
    with_outline: bool = False,
    ending: str | None = None,
) -> str:
    """One line for a person. The payload, which its author chose, comes last so that it cannot pose as the rest."""
    tests = [tests_phrase(detection.tests)] if detection.tests else []
    if not detection.found:
        return "; ".join([heading or "no mark found", *tests])
    parts = [f"{heading or 'mark found'}, {p_value_phrase(detection)}"]
    if name_key:
        parts.append(f"key {detection.key_fingerprint}")
    if detection.place:
        parts.append(place_in_words(detection.place))
    if with_outline and detection.outline:
        parts.append("outline " + " ".join(f"{round(x)},{round(y)}" for x, y in detection.outline))
    if detection.geometry:
        parts.append(geometry_phrase(detection.geometry))
    return "; ".join([*parts, *(tests or [ending or payload_phrase(detection)])])


def _needs_outline(mark: Mark, picture: SearchedPicture) -> bool:
    return len(picture.found) > 1 or _area(mark.detection.outline or ()) < _NEARLY_ALL * math.prod(picture.size)


def _area(outline: Outline) -> float:
    edges = zip(outline, outline[1:] + outline[:1], strict=True)
    return abs(sum(x * next_y - next_x * y for (x, y), (next_x, next_y) in edges)) / 2


def _mark_record(mark: Mark) -> dict[str, object]:
    if (trace := mark.trace) is None:
        return mark.detection.as_json()
    record = trace.record.as_json() if trace.record else {}
    return mark.detection.as_json() | {
        "ledger": trace.status,
        "recipient": trace.recipient,
        "picture": record.get("picture_name"),
        "picture_sha256": record.get("picture_sha256"),
        "marked_at": record.get("marked_at"),
        "content_matches": trace.content_matches,
        "likeness": trace.likeness and round(trace.likeness.score, 3),
        "needed_keys": list(trace.needed_keys),
    }


def trace_phrase(trace: Trace) -> str:
    """In place of the payload. Names come last, for the same reason."""
    if (record := trace.record) is None:
        unreadable = trace.detection.payload is None
        return f"{'nobody is named' if unreadable else 'not in this ledger'}; {payload_phrase(trace.detection)}"
    recorded = f"id {record.id}, marked {record.marked_at:%Y-%m-%d %H:%M} UTC"
    if doubt := _DOUBTS.get(trace.status):
        doubt = doubt.format(keys=", ".join(trace.needed_keys))
        return f"{recorded}; {doubt}; the mark was made for {record.picture_name}"
    recipient = trace.recipient or _nobody(record)
    return f"{recorded}; content matches; picture: {record.picture_name}; recipient: {recipient}"


def recipient_phrase(record: Record) -> str:
    """For listing the ledger. A suspect's recipient is only ever `Trace.recipient`."""
    return record.recipient or _nobody(record)


def _nobody(record: Record) -> str:
    return "(erased)" if record.erased else "(nobody named)"


def tests_phrase(tests: PaperTests) -> str:
    return (
        f"log10 p: length {tests.log10_length:.1f}, angle {tests.log10_angle:.1f}, combined {tests.log10_combined:.1f}"
    )


def p_value_phrase(detection: Detection) -> str:
    return f"p <= 1e{math.ceil(detection.log10_p)}"


def geometry_phrase(geometry: Geometry) -> str:
    parts = [f"scale {geometry.scale:.2f}", f"rotation {round(geometry.rotation, 1) + 0.0:g} degrees"]
    if geometry.mirrored:
        parts.append("mirrored")
    if abs(geometry.aspect - 1) > 0.02:
        parts.append(f"stretched {geometry.aspect:.2f}")
    return ", ".join(parts)


def payload_phrase(detection: Detection) -> str:
    payload = detection.payload
    if payload is None:
        return "no payload (bare or unreadable)"
    return f"payload{' in hexadecimal' if isinstance(payload, bytes) else ''}: {as_text(payload)}"
