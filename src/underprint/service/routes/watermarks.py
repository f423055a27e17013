"""Marking and detection for owners, and checking for the public."""

import dataclasses
from functools import partial
from typing import Annotated

from fastapi import File, HTTPException, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from underprint.errors import OptionError
from underprint.service import jobs
from underprint.service.gate import Caller, Running, gated_router
from underprint.service.routes.shared import (
    Copy,
    Fields,
    Fingerprint,
    data_url,
    describes_file,
    file_answer,
    name_of,
    own_keys,
    refuse_repeats,
)
from underprint.service.vault import MAX_KEYS
from underprint.watermark.files import FileOptions
from underprint.watermark.instant.network import InstantNetwork
from underprint.watermark.options import EFFORT_RANGE, PSNR_RANGE
from underprint.watermark.results import Geometry

ALPHA = InstantNetwork.default_alpha
LOOSEST_ALPHA = 1e-4  # the host signs every verdict, and will not sign one that is likely to be wrong

for_owners = gated_router("owners", "Watermarks", refuse_repeats, heavy=True)
for_public = gated_router("public", "Watermarks", refuse_repeats, heavy=True)


class MarkForm(Fields):
    picture: UploadFile
    recipient: str | None = Field(None, description="Who the copy is for.")
    payload: str | None = Field(None, description="Your own payload, in place of a ledger's id. Nothing is recorded.")
    key: Fingerprint | None = Field(None, description="By default your newest.")
    format: str | None = Field(None, pattern="^[A-Za-z]{3,4}$", description="Such as PNG; by default the picture's.")
    psnr: float | None = Field(None, ge=PSNR_RANGE[0], le=PSNR_RANGE[1], description="By default, by visibility.")
    effort: int | None = Field(None, ge=EFFORT_RANGE[0], le=EFFORT_RANGE[1])
    allow_loss: bool = Field(False, description="Go on if frames, transparency or a C2PA signature would be lost.")


class DetectForm(Fields):
    picture: UploadFile
    key: Fingerprint | None = Field(None, description="By default all of yours.")
    alpha: float = Field(ALPHA, gt=0, le=LOOSEST_ALPHA, description="The false-positive rate, over all the keys.")
    map: bool = Field(False, description="Also draw where the mark is.")


class CheckForm(Fields):
    picture: UploadFile
    key: Fingerprint | None = Field(None, description="By default all that are open to the public.")


class Traced(BaseModel):
    """The copy whose id was read. Unless the picture `matches` the recorded one, no recipient is given."""

    matches: bool
    record: Copy


class Detected(BaseModel):
    found: bool
    log10_p: float
    alpha: float
    payload: str | None
    payload_type: str | None
    geometry: Geometry | None
    key_fingerprint: str | None
    trace: Traced | None
    map: str | None = Field(description="A JPEG, as a data URL.")
    receipt: str


class Checked(BaseModel):
    """All that the public is told. A score would steer an attacker, and a payload would tell copies apart."""

    found: bool
    owners: list[str]
    receipt: str


@for_owners.post("/mark", **describes_file("The marked copy.", "`id`, `key`, `psnr` and `left_out`"))
async def mark(form: Annotated[MarkForm, File()], request: Request, caller: Caller, service: Running) -> Response:
    """Mark a picture. Its record is on the disk before the answer starts."""
    if (await request.form()).get("recipient") == "":  # FastAPI would take it as left out, and trace to nobody
        raise OptionError("the recipient is empty; leave the field out if the copy is for nobody in particular")
    if form.payload is not None and form.recipient is not None:
        raise OptionError("give a recipient or a payload, not both: a recipient's copy carries the ledger's id")
    await service.workers.check_pixels(form.picture)
    name = name_of(form.picture)
    job = partial(
        jobs.mark,
        ledger=service.host.ledger_address(caller.owner),
        key=(await own_keys(service, caller, form.key))[0].key,
        name=name.name,
        recipient=form.recipient,
        payload=form.payload,
        format=form.format,
        options=FileOptions(psnr=form.psnr, effort=form.effort, allow_loss=form.allow_loss),
    )
    return file_answer(await service.workers.run(job, form.picture), name)


@for_owners.post("/detect")
async def detect(form: Annotated[DetectForm, File()], caller: Caller, service: Running) -> Detected:
    """Look for your mark, and trace it in your ledger."""
    await service.workers.check_pixels(form.picture)
    tried = await own_keys(service, caller, form.key)
    ledger, keys = service.host.ledger_address(caller.owner), [hosted.key for hosted in tried]
    job = partial(jobs.trace, ledger=ledger, keys=keys, alpha=form.alpha, with_map=form.map)
    examined = await service.workers.run(job, form.picture)
    trace, traced = examined.trace, None
    if trace.record:
        record = dataclasses.replace(trace.record, recipient=trace.recipient)
        traced = Traced(matches=bool(trace.content_matches), record=Copy.of(record, examined.thumbnail))
    found = [hosted for hosted in tried if hosted.fingerprint == trace.detection.key_fingerprint]
    receipt = service.host.receipt(examined.sha256, tried, found, form.alpha)
    more = {"alpha": form.alpha, "trace": traced, "map": data_url(examined.where), "receipt": receipt}
    return Detected.model_validate(trace.detection.as_json() | more)


@for_public.post("/check")
async def check(form: Annotated[CheckForm, File()], service: Running) -> Checked:
    """Ask whose mark a picture carries, among the keys that their owners have opened to the public."""
    await service.workers.check_pixels(form.picture)
    tried = await run_in_threadpool(service.host.vault.public_keys, form.key)
    if not tried:
        raise HTTPException(404, f"no {'such ' if form.key else ''}key is open to public checks on this host")
    if len(tried) > MAX_KEYS:
        raise OptionError("this host has too many public keys to try them all; name one by its fingerprint")
    # The caller cannot choose alpha: varying it would measure the score.
    job = partial(jobs.marks_present, keys=[hosted.key for hosted in tried], alpha=ALPHA)
    sha256, verdicts = await service.workers.run(job, form.picture)
    found = [hosted for hosted, present in zip(tried, verdicts, strict=True) if present][::-1]
    owners = list(dict.fromkeys(hosted.owner_name for hosted in found))
    return Checked(found=bool(found), owners=owners, receipt=service.host.receipt(sha256, tried, found, ALPHA))
