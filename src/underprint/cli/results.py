"""A detection in words, and as JSON."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING

from underprint.stats.paper_tests import PaperTests
from underprint.watermark.payload import as_text
from underprint.watermark.results import Detection, Geometry

if TYPE_CHECKING:
    from underprint.ledger import Record, Trace


def detection_record(path: Path, detection: Detection) -> dict[str, object]:
    return {"path": str(path)} | detection.as_json()


def verdict(detection: Detection, *, name_key: bool = False, ending: str | None = None) -> str:
    """One line for a person. The payload, which its author chose, comes last so that it cannot pose as the rest."""
    tests = [tests_phrase(detection.tests)] if detection.tests else []
    if not detection.found:
        return "; ".join(["no mark found", *tests])
    parts = [f"mark found, {p_value_phrase(detection)}"]
    if name_key:
        parts.append(f"key {detection.key_fingerprint}")
    if detection.geometry:
        parts.append(geometry_phrase(detection.geometry))
    return "; ".join([*parts, *(tests or [ending or payload_phrase(detection)])])


def trace_record(trace: Trace) -> dict[str, object]:
    """What a ledger adds to `detection_record`."""
    record = trace.record.as_json() if trace.record else {}
    return {
        "ledger": trace.status,
        "recipient": trace.recipient,
        "picture": record.get("picture_name"),
        "picture_sha256": record.get("picture_sha256"),
        "marked_at": record.get("marked_at"),
        "content_matches": trace.content_matches,
        "likeness": trace.likeness and round(trace.likeness.score, 3),
    }


def trace_phrase(trace: Trace) -> str:
    """In place of the payload. Names come last, for the same reason."""
    if (record := trace.record) is None:
        unreadable = trace.detection.payload is None
        return f"{'nobody is named' if unreadable else 'not in this ledger'}; {payload_phrase(trace.detection)}"
    recorded = f"id {record.id}, marked {record.marked_at:%Y-%m-%d %H:%M} UTC"
    if not trace.content_matches:
        return f"{recorded}; CONTENT DOES NOT MATCH, so nobody is named; the mark was made for {record.picture_name}"
    return f"{recorded}; content matches; picture: {record.picture_name}; recipient: {recipient_phrase(record)}"


def recipient_phrase(record: Record) -> str:
    return record.recipient or ("(erased)" if record.erased else "(nobody named)")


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
