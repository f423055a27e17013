"""What an owner is told about a suspect."""

import dataclasses

from pydantic import BaseModel, Field

from underprint.ledger.records import timestamp
from underprint.ledger.tracing import Status
from underprint.receipts import AttestedCopy
from underprint.report import Exhibit
from underprint.service.routes.shared import Copy
from underprint.watermark.results import Geometry, Place
from underprint.workflows.trace import Examination, Mark

CAVEAT = "Why only a part of the file was searched, if that is so."
RECEIPT = "Null if nothing was found, but there is a `caveat` or the search was narrowed."


class Traced(BaseModel):
    """The copy whose id was read. Its recipient is given only if `status` is "traced"."""

    status: Status
    matches: bool = Field(description="Whether the suspect shows the recorded picture.")
    needed_keys: list[str] = Field(description="The keys without which nobody can be named.")
    record: Copy


class FoundMark(BaseModel):
    found: bool
    log10_p: float
    payload: str | None
    payload_type: str | None
    geometry: Geometry | None
    key_fingerprint: str | None
    outline: list[tuple[float, float]] | None = Field(description="Its corners, in pixels of the upright picture.")
    place: Place | None
    trace: Traced | None

    @classmethod
    def of(cls, mark: Mark) -> "FoundMark":
        traced = None
        if (trace := mark.trace) and trace.record:
            traced = Traced(
                status=trace.status,
                matches=bool(trace.content_matches),
                needed_keys=list(trace.needed_keys),
                record=Copy.of(dataclasses.replace(trace.record, recipient=trace.recipient), mark.thumbnail),
            )
        return cls.model_validate(mark.detection.as_json() | {"trace": traced})


class Detected(FoundMark):
    """The first mark's fields, and then those of the whole file."""

    marks: list[FoundMark] = Field(description="Every mark, those that name somebody first.")
    alpha: float
    width: int
    height: int
    caveat: str | None = Field(description=CAVEAT)
    missing_keys: list[str] = Field(description="Keys that your ledger has records under, but that were not tried.")
    map: str | None = Field(description="A JPEG, as a data URL.")
    exhibit: Exhibit | None = Field(description="This file's part of a report, for /v1/report.")
    receipt: str | None = Field(description=RECEIPT)


def attested_copies(examination: Examination) -> list[AttestedCopy]:
    """The copies that the suspect was traced to, beyond any doubt that the ledger could raise."""
    traces = [mark.trace for mark in examination.marks if mark.trace and mark.trace.status in ("traced", "erased")]
    return [
        AttestedCopy(
            record.id, trace.recipient, timestamp(record.marked_at), record.key_fingerprint, record.picture_sha256
        )
        for trace in traces
        if (record := trace.record)
    ]
