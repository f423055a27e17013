"""Hiding and revealing."""

from functools import partial
from pathlib import PureWindowsPath
from typing import Annotated

from fastapi import Depends, File, Request, Response, UploadFile
from pydantic import Field

from underprint.errors import OptionError
from underprint.hiding import METHODS
from underprint.hiding.covers import LOSSLESS_FORMATS, LOSSY_FORMATS
from underprint.service.gate import Caller, Running, gated_router
from underprint.service.jobs import Download
from underprint.service.routes.shared import (
    Fields,
    Fingerprint,
    attachment,
    describes_file,
    file_answer,
    key_in_use,
    name_of,
    own_keys,
    refuse_repeats,
)
from underprint.workflows.hide import hide_bytes
from underprint.workflows.reveal import reveal_bytes

router = gated_router("owners", "Hiding", heavy=True)


class HideForm(Fields):
    cover: UploadFile
    secret: UploadFile = Field(description="Of a picture only the pixels are hidden; any other file is hidden exactly.")
    method: str | None = Field(
        None,
        description="By default `sealed`, or `robust` for a lossy format.",
        json_schema_extra={"enum": list(METHODS)},
    )
    format: str = Field("PNG", description=f"The container's: {', '.join(LOSSLESS_FORMATS + LOSSY_FORMATS)}.")
    key: Fingerprint | None = Field(None, description="By default your newest that is not retired.")
    exact: bool = Field(False, description="Hide a picture byte for byte too, with its metadata.")
    allow_loss: bool = Field(False, description="Go on if frames, HDR or a C2PA signature would be lost.")


class RevealForm(Fields):
    container: list[UploadFile] = Field(min_length=1, description="Repeat it for containers that were made together.")
    key: Fingerprint | None = Field(None, description="By default all of yours.")
    number: int = Field(1, ge=1, description="Which secret, if there are several.")


async def _refuse_repeats_but_containers(request: Request) -> None:
    form = await request.form()
    if any(len(form.getlist(field)) > 1 for field in form if field != "container"):
        raise OptionError("a field is given twice; only `container` may be")


@router.post(
    "/hide",
    dependencies=[Depends(refuse_repeats)],
    **describes_file("The container.", "`method` and `left_out`"),
)
async def hide(form: Annotated[HideForm, File()], caller: Caller, service: Running) -> Response:
    """Hide a picture, or any file, in a cover picture."""
    await service.workers.check_pixels(form.cover)
    if not form.exact:
        await service.workers.check_pixels(form.secret)
    job = partial(
        hide_bytes,
        key=await key_in_use(service, caller, form.key),
        secret_name=name_of(form.secret).name if form.secret.filename else "",
        method=form.method,
        format=form.format,
        exact=form.exact,
        allow_loss=form.allow_loss,
        max_pixels=service.settings.limits.pixels,
    )
    container = await service.workers.run(job, form.cover, form.secret)
    result: dict[str, object] = {"method": container.method, "left_out": container.left_out}
    return file_answer(Download(container.data, container.format, result), name_of(form.cover))


@router.post(
    "/reveal",
    dependencies=[Depends(_refuse_repeats_but_containers)],
    **describes_file("A picture as a PNG, or a file as it was.", "`method`, `key`, `secrets` and `coarse`"),
)
async def reveal(form: Annotated[RevealForm, File()], caller: Caller, service: Running) -> Response:
    """Get back what was hidden. If there is nothing for your keys, the answer is 404."""
    for container in form.container:
        await service.workers.check_pixels(container)
    job = partial(
        reveal_bytes,
        keys=[hosted.key for hosted in await own_keys(service, caller, form.key)],
        number=form.number,
        max_pixels=service.settings.limits.pixels,
    )
    file = await service.workers.run(job, *form.container)
    result = {"method": file.method, "key": file.fingerprint, "secrets": file.count, "coarse": file.coarse}
    answer = file_answer(Download(file.data, file.format, result), PureWindowsPath(file.name))
    answer.headers.update(attachment(file.name))  # its own name, whatever its format
    return answer
