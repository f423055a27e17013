"""Hiding and revealing."""

from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Annotated

from fastapi import File, Response, UploadFile
from pydantic import Field

from underprint.hiding import METHODS
from underprint.pictures import has_picture_extension
from underprint.pictures.catalogue import SIGNATURE_BYTES
from underprint.service import jobs
from underprint.service.gate import Caller, Running, gated_router
from underprint.service.routes.shared import (
    Fields,
    Fingerprint,
    describes_file,
    file_answer,
    name_of,
    own_keys,
    refuse_repeats,
)

router = gated_router("owners", "Hiding", refuse_repeats, heavy=True)


class HideForm(Fields):
    cover: UploadFile
    secret: UploadFile = Field(description="Of a picture only the pixels are hidden; any other file is hidden exactly.")
    method: str = Field(METHODS[0], json_schema_extra={"enum": list(METHODS)})
    key: Fingerprint | None = Field(None, description="By default your newest.")
    exact: bool = Field(False, description="Hide a picture byte for byte too, with its metadata.")
    allow_loss: bool = Field(False, description="Go on if frames or a C2PA signature would be lost.")


class RevealForm(Fields):
    container: UploadFile
    key: Fingerprint | None = Field(None, description="By default all of yours.")
    number: int = Field(1, ge=1, description="Which secret, if there are several.")


@router.post("/hide", **describes_file("The container, as a PNG.", "`method` and `left_out`"))
async def hide(form: Annotated[HideForm, File()], caller: Caller, service: Running) -> Response:
    """Hide a picture, or any file, in a cover picture."""
    await service.workers.check_pixels(form.cover)
    starts_as_picture = jobs.format_of(await form.secret.read(SIGNATURE_BYTES)) is not None
    await form.secret.seek(0)
    as_picture = not form.exact and (starts_as_picture or has_picture_extension(Path(name_of(form.secret).name)))
    if as_picture:
        await service.workers.check_pixels(form.secret)
    key = (await own_keys(service, caller, form.key))[0].key
    job = partial(jobs.hide, key=key, method=form.method, as_picture=as_picture, allow_loss=form.allow_loss)
    return file_answer(await service.workers.run(job, form.cover, form.secret), name_of(form.cover))


@router.post("/reveal", **describes_file("A picture as a PNG, or a file as it was.", "`method`, `key` and `secrets`"))
async def reveal(form: Annotated[RevealForm, File()], caller: Caller, service: Running) -> Response:
    """Get back what was hidden. If there is nothing for your keys, the answer is 404."""
    await service.workers.check_pixels(form.container)
    keys = [hosted.key for hosted in await own_keys(service, caller, form.key)]
    made = await service.workers.run(partial(jobs.reveal, keys=keys, number=form.number), form.container)
    return file_answer(made, PureWindowsPath("secret"))
