"""Marking, and previews of what a browser cannot draw."""

from functools import partial
from typing import Annotated

from fastapi import File, Request, Response, UploadFile
from pydantic import Field

from underprint.errors import OptionError
from underprint.service import jobs
from underprint.service.gate import Caller, Running, gated_router
from underprint.service.routes.shared import (
    Fields,
    Fingerprint,
    describes_file,
    file_answer,
    key_in_use,
    name_of,
    refuse_repeats,
)
from underprint.watermark.files import FileOptions
from underprint.watermark.options import EFFORT_RANGE, PSNR_RANGE

router = gated_router("owners", "Watermarks", refuse_repeats, heavy=True)


class MarkForm(Fields):
    picture: UploadFile
    recipient: str | None = Field(None, description="Who the copy is for.")
    payload: str | None = Field(None, description="Your own payload, in place of a ledger's id. Nothing is recorded.")
    key: Fingerprint | None = Field(None, description="By default your newest that is not retired.")
    format: str | None = Field(
        None, pattern="^[A-Za-z][A-Za-z0-9]{2,3}$", description="Such as PNG; by default the picture's."
    )
    psnr: float | None = Field(None, ge=PSNR_RANGE[0], le=PSNR_RANGE[1], description="By default, by visibility.")
    effort: int | None = Field(None, ge=EFFORT_RANGE[0], le=EFFORT_RANGE[1])
    strong: bool = Field(False, description="Less hidden, and outlasts thumbnails.")
    replace: bool = Field(False, description="Take this key's earlier mark out first.")
    fresh: bool = Field(False, description="You know that it is unmarked, so nothing is searched.")
    allow_loss: bool = Field(False, description="Go on if frames, transparency or a C2PA signature would be lost.")


class PreviewForm(Fields):
    picture: UploadFile
    side: int = Field(1600, ge=16, le=4096, description="The longest side, in pixels.")


@router.post(
    "/mark", **describes_file("The marked copy.", "`id`, `key`, `psnr`, `left_out`, `replaced` and `marked_share`")
)
async def mark(form: Annotated[MarkForm, File()], request: Request, caller: Caller, service: Running) -> Response:
    """Mark a picture, a video or a PDF. Its record is on the disk before the answer starts."""
    if (await request.form()).get("recipient") == "":  # FastAPI would take it as left out, and trace to nobody
        raise OptionError("the recipient is empty; leave the field out if the copy is for nobody in particular")
    if form.payload is not None and form.recipient is not None:
        raise OptionError("give a recipient or a payload, not both: a recipient's copy carries the ledger's id")
    await service.workers.check_pixels(form.picture)
    name = name_of(form.picture)
    job = partial(
        jobs.mark,
        ledger=service.host.ledger_address(caller.owner),
        key=await key_in_use(service, caller, form.key),
        name=name.name,
        recipient=form.recipient,
        payload=form.payload,
        format=form.format,
        max_pixels=service.settings.limits.pixels,
        options=FileOptions(
            psnr=form.psnr,
            effort=form.effort,
            strong=form.strong,
            replace=form.replace,
            fresh=form.fresh,
            allow_loss=form.allow_loss,
        ),
    )
    return file_answer(await service.workers.run(job, form.picture), name)


@router.post("/preview", **describes_file("A JPEG without metadata.", "the picture's own `width` and `height`"))
async def preview(form: Annotated[PreviewForm, File()], _: Caller, service: Running) -> Response:
    """Draw a picture in a format that browsers do not, such as HEIC, or the first in a video or a document."""
    await service.workers.check_pixels(form.picture)
    job = partial(jobs.preview, side=form.side, max_pixels=service.settings.limits.pixels)
    name = name_of(form.picture)
    return file_answer(await service.workers.run(job, form.picture), name.with_name(f"{name.stem}-preview.jpg"))
