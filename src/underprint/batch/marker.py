"""The work on one picture of a batch, which is the same on one core, on many, and on Ray."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from underprint.batch import places
from underprint.batch.copier import Copier, copier
from underprint.batch.copies import Job
from underprint.batch.stamps import Stamp, add_stamp, stamp_for
from underprint.errors import AlreadyMarkedError, DiskFullError, LedgerError, OptionError, PictureError, UnderprintError
from underprint.keys import Key
from underprint.pictures.storage import already_exists
from underprint.watermark.media.copies import Draft, FileOptions, MarkedCopy
from underprint.watermark.media.kinds import format_for
from underprint.watermark.media.medium import Medium
from underprint.watermark.media.searching import read_back_file
from underprint.watermark.payload import Payload, packed
from underprint.watermark.results import Detection

if TYPE_CHECKING:
    from underprint.ledger import Ledger


@dataclass(frozen=True)
class Done:
    """A job whose copy is in place.

    Attributes:
        psnr: None if an earlier run made the copy.
        updated: whether it took the place of the copy of an earlier version of the original.
        detection, left_out, replaced, marked_share: as in `MarkedCopy`.
    """

    detection: Detection
    psnr: float | None = None
    left_out: list[str] = field(default_factory=list)
    replaced: list[Detection] = field(default_factory=list)
    updated: bool = False
    marked_share: float | None = None


@dataclass(frozen=True)
class Marker:
    """Called with a job, makes its copy.

    Attributes:
        payload: what every copy carries, if there is no `ledger` to give each an id.
        force: replace a file that is in the way.
        resume: accept a file that is in the way if it is this very copy, and update it if its original was edited.
        keep_format: write the source's format, whatever the extension.
        progress: is told now and then what share of a long job is done.
    """

    key: Key
    payload: Payload | None = None
    ledger: Ledger | None = None
    options: FileOptions = field(default_factory=FileOptions)
    force: bool = False
    resume: bool = True
    keep_format: bool = True
    progress: Callable[[Job, float], None] | None = None

    def __post_init__(self) -> None:
        if self.payload is not None and self.ledger:
            raise OptionError("with a ledger the payload is the copy's id, so no other can be given")

    def __call__(self, job: Job) -> Done:
        return self._do(job, _Source(self, job))

    def mark_together(self, jobs: Sequence[Job]) -> list[Done | UnderprintError]:
        """The outcomes of jobs that share a source, which is read once. Only one copy is held at a time."""
        source = _Source(self, jobs[0])
        outcomes: list[Done | UnderprintError] = []
        for job in jobs:
            try:
                outcomes.append(self._do(job, source))
            except (DiskFullError, LedgerError) as error:
                return outcomes + [error] * (len(jobs) - len(outcomes))
            except UnderprintError as error:
                outcomes.append(error)
        return outcomes

    def stamp(self, job: Job, original_sha256: str, copy: bytes | Draft | Path) -> Stamp:
        """The stamp that `copy` has if this marker made it for `job`."""
        # With a ledger, a copy that carries the right id is done at whatever strength.
        options = {"strong": bool(self.options.get("strong"))} | {
            name: None if self.ledger else self.options.get(name) for name in ("psnr", "effort")
        }
        payload = packed(self.payload)
        return stamp_for(
            self.key,
            job.copy_name,
            job.recipient,
            payload=payload and (payload.kind.value, payload.data),
            copy_sha256=_sha256_of(copy),
            source=job.source,
            original_sha256=original_sha256,
            options=options,
        )

    def store(self, job: Job, original_sha256: str, copy: bytes | Draft, *, replace: bool) -> None:
        """Write a copy after its stamp, so that no interruption leaves one that a later run would not know."""
        if job.folder:
            add_stamp(job.folder, self.stamp(job, original_sha256, copy))
        places.store(job.destination, copy, replace)

    def _do(self, job: Job, source: _Source) -> Done:
        if job.recipient is not None and not self.ledger:
            raise OptionError("a recipient can be recorded only in a ledger")
        places.check_place(job.destination, self.force or self.resume, job.source)
        updating = not self.force and places.is_taken(job.destination)
        if updating:
            stamp = self.stamp(job, source.sha256, job.destination)
            if not is_outdated(job, stamp):
                return Done(self._earlier_copy(job, source, stamp))
        copy = source.copy_for(job)
        self.store(job, source.sha256, copy.content, replace=self.force or updating)
        return Done(copy.detection, copy.psnr, copy.left_out, copy.replaced, updating, copy.marked_share)

    def _earlier_copy(self, job: Job, source: _Source, stamp: Stamp) -> Detection:
        """What the file at the destination reads as, once it is known to be this job's copy."""
        try:
            match = read_back_file(places.as_source(job.destination), self.key, self.options.get("alpha"))
        except PictureError:
            raise already_exists(job.destination) from None
        stamps = [each for each in job.stamps if (each.copy, each.original) == (stamp.copy, stamp.original)]
        same_options = any(each.options == stamp.options for each in stamps)
        if self.ledger:  # an id stands for one original and recipient
            records = self.ledger.records_of(source.sha256, self.key.fingerprint, job.recipient)
            done = any(match.reads(packed(record.payload)) for record in records) and (same_options or not stamps)
        else:  # any other payload may be on the copy of another picture
            done = match.reads(packed(self.payload)) and (
                same_options or source.copy_for(job).sha256 == _sha256_of(job.destination)
            )
        if not done:
            raise already_exists(job.destination)
        if job.folder and not job.stamps:
            # Its owner may have retouched it, so it gets a stamp that will never let it be replaced unasked.
            add_stamp(job.folder, stamp._replace(copy=stamp.holder) if self.ledger else stamp)
        return match.detection


def is_outdated(job: Job, stamp: Stamp) -> bool:
    """Whether the file with this `stamp` is untouched since it was made from an earlier version of the job's source."""
    earlier = [each for each in job.stamps if (each.copy, each.source) == (stamp.copy, stamp.source)]
    return bool(earlier) and all(each.original != stamp.original for each in earlier)


def _sha256_of(file: bytes | Draft | Path) -> str:
    if isinstance(file, bytes):
        return hashlib.sha256(file).hexdigest()
    return file.sha256 if isinstance(file, Draft) else places.sha256_of(file)


class _Source:
    """A job's original. It is decoded only if a copy has to be made, and then only once, even if that fails."""

    def __init__(self, marker: Marker, job: Job) -> None:
        self._marker, self._job = marker, job

    @functools.cached_property
    def sha256(self) -> str:
        return places.sha256_of(self._job.source)

    def copy_for(self, job: Job) -> MarkedCopy:
        if isinstance(self._copier, UnderprintError):
            raise self._copier
        near = job.destination if places.is_local(job.destination) else None
        return self._copier(
            job.recipient, near=near, progress=(tell := self._marker.progress) and functools.partial(tell, job)
        )

    @functools.cached_property
    def _copier(self) -> Copier | UnderprintError:
        marker, job = self._marker, self._job
        try:
            format = None if marker.keep_format else format_for(job.destination.name)
            medium = Medium(places.as_source(job.source))
            self.sha256 = medium.sha256
            if job.must_be_original and not marker.options.get("replace"):
                self._refuse_a_known_copy()
            return copier(medium, marker.key, marker.ledger, marker.payload, job.name, format, **marker.options)
        except UnderprintError as error:
            return error

    def _refuse_a_known_copy(self) -> None:
        """The key finds only its own marks, but the ledger knows the files that were made under any key."""
        if self._marker.ledger and (record := self._marker.ledger.record_of_file(self.sha256)):
            raise AlreadyMarkedError(
                f"this is no original: it was already marked for {record.holder} (id {record.id})",
                hint="mark the original instead, or go ahead with {replace}",
            )
