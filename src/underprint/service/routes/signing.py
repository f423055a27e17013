"""Marking and signing with the host's C2PA certificate."""

from functools import partial
from typing import Annotated

from fastapi import File, HTTPException, Request, Response
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from underprint.errors import OptionError
from underprint.service import signing_job
from underprint.service.gate import Caller, Running, gated_router
from underprint.service.routes.marking import MarkForm
from underprint.service.routes.shared import describes_file, file_answer, key_in_use, name_of, refuse_repeats
from underprint.watermark.files import FileOptions
from underprint.workflows.ai_origin import Kind, declared

router = gated_router("owners", "C2PA", refuse_repeats, heavy=True)


class SignForm(MarkForm):
    payload: SkipJsonSchema[None] = None  # the mark carries the id that leads to the manifest
    ai: Kind | None = Field(None, description="Declares that generative AI made the picture, or changed it.")
    system: str | None = Field(None, description="The system that did so.")
    system_version: str | None = Field(None, description="Its version.")


@router.post("/sign", **describes_file("The signed copy.", "`manifest_id`, and what `/v1/mark` gives"))
async def sign(form: Annotated[SignForm, File()], request: Request, caller: Caller, service: Running) -> Response:
    """Mark a picture and sign it, in the host's name. Its record and manifest are on the disk before the answer."""
    if service.settings.certificate is None:
        raise HTTPException(404, "this host does not sign, since its operator has given it no certificate")
    given = await request.form()
    # FastAPI would take an empty field as left out, and the copy would lack its recipient or its declaration.
    if empty := [name for name in ("recipient", "ai", "system") if given.get(name) == ""]:
        raise OptionError(f"the field {empty[0]} is empty; fill it in, or leave it out")
    ai = declared(form.ai, form.system, form.system_version)
    await service.workers.check_pixels(form.picture)
    name = name_of(form.picture)
    job = partial(
        signing_job.sign,
        key=await key_in_use(service, caller, form.key),
        ledger=service.host.ledger_address(caller.owner),
        certificate=service.settings.certificate,
        max_pixels=service.settings.limits.pixels,
        name=name.name,
        ai=ai,
        **form.model_dump(include={"recipient", "format", *FileOptions.__annotations__}),
    )
    return file_answer(await service.workers.run(job, form.picture), name)
