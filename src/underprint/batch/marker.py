"""The work on one picture of a batch, which is the same on one core, on many, and on Ray."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from underprint.batch import places
from underprint.batch.copies import Job
from underprint.batch.stamps import has_stamp, put_stamp, stamp_of
from underprint.errors import OptionError, PictureError
from underprint.keys import Key
from underprint.pictures import format_for, read
from underprint.pictures.storage import already_exists
from underprint.watermark.detection import read_back, suspect_raster
from underprint.watermark.files import FileOptions, MarkedCopy, OriginalFile
from underprint.watermark.payload import Payload, pack
from underprint.watermark.results import Detection

if TYPE_CHECKING:
    from underprint.ledger import Ledger


@dataclass(frozen=True)
class Done:
    """A job whose copy is in place. `psnr` is None if an earlier run made it; the rest is as in `MarkedCopy`."""

    detection: Detection
    psnr: float | None = None
    left_out: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Marker:
    """Called with a job, makes its copy.

    Attributes:
        payload: what every copy carries, if there is no `ledger` to give each an id.
        force: replace a file that is in the way.
        resume: accept a file that is in the way if it is this very copy.
        keep_format: write the source's format, whatever the extension.
    """

    key: Key
    payload: Payload | None = None
    ledger: Ledger | None = None
    options: FileOptions = field(default_factory=FileOptions)
    force: bool = False
    resume: bool = True
    keep_format: bool = True

    def __post_init__(self) -> None:
        if self.payload is not None and self.ledger:
            raise OptionError("with a ledger the payload is the copy's id, so no other can be given")

    def __call__(self, job: Job) -> Done:
        if job.recipient is not None and not self.ledger:
            raise OptionError("a recipient can be recorded only in a ledger")
        places.check_place(job.destination, self.force or self.resume, job.source)
        if not self.force and places.is_taken(job.destination):
            return Done(self._earlier_copy(job))
        copy, stamp = self._copy(job)
        places.store(job.destination, copy.data, self.force)
        if stamp:
            put_stamp(job.destination, stamp)
        return Done(copy.detection, copy.psnr, copy.left_out)

    def _copy(self, job: Job) -> tuple[MarkedCopy, bytes | None]:
        format = None if self.keep_format else format_for(job.destination.name)
        source = places.as_source(job.source)
        if self.ledger:
            whose = {"recipient": job.recipient, "name": job.name}
            return self.ledger.mark(source, self.key, format=format, **whose, **self.options), None
        picture = read(source)
        copy = OriginalFile(picture, self.key, format, **self.options).copy(self.payload)
        return copy, self._stamp(picture.data, copy.data)

    def _earlier_copy(self, job: Job) -> Detection:
        """What the file at the destination reads as, once it is known to be this job's copy."""
        original, existing = places.content_of(job.source), places.content_of(job.destination)
        payload = self.payload
        if self.ledger:
            sha256 = hashlib.sha256(original).hexdigest()
            record = next(iter(self.ledger.records_of(sha256, self.key.fingerprint, job.recipient)), None)
            if record is None:
                raise already_exists(job.destination)
            payload = record.payload
        try:
            match = read_back(suspect_raster(existing, [self.key]), self.key, self.options.get("alpha"))
        except PictureError:
            raise already_exists(job.destination) from None
        # An id stands for one original and recipient. Any other payload may be on the copy of another picture.
        if match.reads(None if payload is None else pack(payload)) and (
            self.ledger
            or has_stamp(job.destination, self._stamp(original, existing))
            or self._copy(job)[0].data == existing
        ):
            return match.detection
        raise already_exists(job.destination)

    def _stamp(self, original: bytes, copy: bytes) -> bytes:
        return stamp_of(self.key, (self.options.get("psnr"), self.options.get("effort")), original, copy)
