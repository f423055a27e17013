"""Detection and reports for owners, and checking for the public."""

from functools import partial
from typing import Annotated

from fastapi import File, HTTPException, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from underprint.errors import OptionError
from underprint.report import CASE_PREVIEW_SIDE, Exhibit, case_page
from underprint.service import jobs
from underprint.service.gate import Caller, Running, gated_router
from underprint.service.routes.shared import (
    Fields,
    Fingerprint,
    attachment,
    data_url,
    name_of,
    own_keys,
    refuse_repeats,
    sha256_of,
)
from underprint.service.routes.verdicts import CAVEAT, RECEIPT, Detected, FoundMark, attested_copies
from underprint.service.vault import MAX_KEYS
from underprint.watermark.detection import search_with
from underprint.watermark.instant.network import InstantNetwork
from underprint.workflows.trace import Examiner, parse_corners

ALPHA = InstantNetwork.default_alpha
LOOSEST_ALPHA = 1e-4  # the host signs every verdict, and will not sign one that is likely to be wrong

_MOST_EXHIBITS = 10_000

for_owners = gated_router("owners", "Watermarks", refuse_repeats, heavy=True)
for_public = gated_router("public", "Watermarks", refuse_repeats, heavy=True)
reports = gated_router("owners", "Watermarks", heavy=True)


class DetectForm(Fields):
    picture: UploadFile
    key: Fingerprint | None = Field(None, description="By default all of yours.")
    alpha: float = Field(ALPHA, gt=0, le=LOOSEST_ALPHA, description="The false-positive rate, over all the keys.")
    quick: bool = Field(False, description="Search faster, and miss marks that were attacked.")
    corners: str | None = Field(None, description="Where a print or a screen lies in the photo: 'x,y x,y x,y x,y'.")
    map: bool = Field(False, description="Also draw where the marks are.")
    exhibit: bool = Field(False, description="Also give this file's part of a report.")
    attest: bool = Field(False, description="Put each traced copy's id, recipient and date in the receipt.")


class CheckForm(Fields):
    picture: UploadFile
    key: Fingerprint | None = Field(None, description="By default all that are open to the public.")


class Checked(BaseModel):
    """All that the public is told. A score would steer an attacker, and a payload would tell copies apart."""

    found: bool
    owners: list[str]
    caveat: str | None = Field(description=CAVEAT)
    receipt: str | None = Field(description=RECEIPT)


class Case(Fields):
    exhibits: list[Exhibit] = Field(
        min_length=1,
        max_length=_MOST_EXHIBITS,
        description="As /v1/detect gave them. For a file that it refused, give a `name` and the `error`.",
    )


@for_owners.post("/detect")
async def detect(form: Annotated[DetectForm, File()], caller: Caller, service: Running) -> Detected:
    """Look for your marks, and trace each in your ledger."""
    await service.workers.check_pixels(form.picture)
    tried = await own_keys(service, caller, form.key)
    keys, corners = [hosted.key for hosted in tried], parse_corners(form.corners) if form.corners else None
    examiner = Examiner(
        keys,
        search_with(keys, alpha=form.alpha, quick=form.quick, corners=corners),
        preview_side=CASE_PREVIEW_SIDE if form.exhibit else None,
        map_format="JPEG" if form.map else None,
        max_pixels=service.settings.limits.pixels,
        frame_sizes=True,
    )
    job = partial(jobs.examine, examiner=examiner, ledger=service.host.ledger_address(caller.owner))
    examination = await service.workers.run(job, form.picture)
    sha256, picture, caveat = await sha256_of(form.picture), examination.main_picture, examination.caveat
    fingerprints = {mark.detection.key_fingerprint for mark in examination.marks}
    found = [hosted for hosted in tried if hosted.fingerprint in fingerprints]
    copies = attested_copies(examination) if form.attest else None
    is_complete = not (caveat or form.quick or corners)
    return Detected(
        **dict(FoundMark.of(examination.first)),
        marks=list(map(FoundMark.of, examination.marks)),
        alpha=form.alpha,
        width=picture.size[1],
        height=picture.size[0],
        caveat=caveat,
        missing_keys=list(examination.missing_keys),
        map=data_url(picture.map) if found else None,
        exhibit=Exhibit.of(name_of(form.picture).name, sha256, examination, examiner) if form.exhibit else None,
        receipt=service.host.receipt(sha256, tried, found, form.alpha, is_complete=is_complete, copies=copies),
    )


@reports.post("/report", response_class=Response, responses={200: {"content": {"text/html": {}}}})
def report(case: Case, _: Caller) -> Response:
    """One printable page about several checked files. It says what it is sent; only receipts are signed."""
    return Response(case_page(case.exhibits), headers=attachment("report.html"), media_type="text/html")


@for_public.post("/check")
async def check(form: Annotated[CheckForm, File()], service: Running) -> Checked:
    """Ask whose mark a picture carries, among the keys that their owners have opened to the public."""
    await service.workers.check_pixels(form.picture)
    tried = await run_in_threadpool(service.host.vault.public_keys, form.key)
    if not tried:
        raise HTTPException(404, f"no {'such ' if form.key else ''}key is open to public checks on this host")
    if len(tried) > MAX_KEYS:
        raise OptionError(
            "this host has too many public keys to try them all", hint="name one by its fingerprint, with {key}"
        )
    keys = [hosted.key for hosted in tried]
    # The caller cannot choose alpha: varying it would measure the score.
    job = partial(jobs.keys_found, keys=keys, alpha=ALPHA)
    fingerprints, caveat = await service.workers.run_on_pixels(job, form.picture, keys)
    found = [hosted for hosted in tried if hosted.fingerprint in fingerprints][::-1]
    receipt = service.host.receipt(await sha256_of(form.picture), tried, found, ALPHA, is_complete=not caveat)
    owners = list(dict.fromkeys(hosted.owner_name for hosted in found))
    return Checked(found=bool(found), owners=owners, caveat=caveat, receipt=receipt)
