"""Signing the copies of a delivery, which plans and guards their places as it does for any others."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from underprint.batch import Job, places
from underprint.batch.cores import outcome_of
from underprint.batch.marker import Done, Marker, is_outdated
from underprint.errors import UnderprintError
from underprint.ledger import Ledger
from underprint.pictures import SIGNATURE_BYTES, format_for, format_of, read
from underprint.pictures.storage import already_exists
from underprint.workflows import manifests
from underprint.workflows.ai_origin import AiOrigin
from underprint.workflows.certificates import Certificate
from underprint.workflows.sign import sign_copy


@dataclass(frozen=True, kw_only=True)
class SigningMarker(Marker):
    """A `Marker` whose copies are signed."""

    certificate: Certificate
    ai: AiOrigin | None = None

    def __call__(self, job: Job) -> Done:
        assert self.ledger, "a manifest is kept in a ledger"
        places.check_place(job.destination, True, job.source)
        original = places.content_of(job.source)
        sha256 = hashlib.sha256(original).hexdigest()
        if updating := not self.force and places.is_taken(job.destination):
            existing = places.content_of(job.destination)
            if not is_outdated(job, self.stamp(job, sha256, existing)):
                done = super().__call__(job)  # which refuses a file that is not this job's marked copy
                self._check_signed(job, existing, self.ledger)
                return done
        format = None if self.keep_format else format_for(job.destination.name)
        how: dict[str, Any] = {"recipient": job.recipient, "name": job.name, "format": format, "ai": self.ai}
        copy = sign_copy(read(original), self.key, self.ledger, self.certificate, **how, **self.options)
        self.store(job, sha256, copy.data, replace=self.force or updating)
        return Done(copy.detection, copy.psnr, copy.left_out, copy.replaced, updating)

    def mark_together(self, jobs: Sequence[Job]) -> list[Done | UnderprintError]:
        return [outcome_of(self, job) for job in jobs]

    def _check_signed(self, job: Job, existing: bytes, ledger: Ledger) -> None:
        """An earlier run's copy will do only if it is untouched, signed, and declares the same origin."""
        try:
            actions = manifests.actions_in(manifests.active_manifest(existing, format_of(existing[:SIGNATURE_BYTES])))
        except manifests.ManifestError:
            raise already_exists(job.destination) from None
        origins = [action for action in actions if "digitalSourceType" in action]
        untouched = ledger.record_of_file(hashlib.sha256(existing).hexdigest())
        if not untouched or origins != ([self.ai.action] if self.ai else []):
            raise already_exists(job.destination)
