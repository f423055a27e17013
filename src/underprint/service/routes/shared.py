"""Fields, look-ups and answers that several routes have in common."""

from __future__ import annotations

import base64
import hashlib
import io
import json
import re
from dataclasses import dataclass
from pathlib import PurePath, PurePosixPath
from typing import Annotated, Any, cast
from urllib.parse import quote, unquote

from fastapi import HTTPException, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field

from underprint.errors import OptionError
from underprint.keys import Key
from underprint.ledger import Record
from underprint.service.accounts import Token
from underprint.service.gate import Service
from underprint.service.jobs import Download
from underprint.service.vault import HostedKey
from underprint.watermark.media.kinds import extensions_of, media_type_of

FINGERPRINT = "^[0-9a-f]{32}$"
Fingerprint = Annotated[str, Field(pattern=FINGERPRINT)]

RESULT_HEADER = "Underprint-Result"

_LONGEST_FILE_NAME = 255
_FORM_ESCAPES = re.compile("%22|%0D|%0A")  # all that HTML has a form escape in a name; it leaves a percent sign alone
_MOST_LOSSES_TOLD = 12  # a file can list thousands, and proxies refuse long headers


class Fields(BaseModel):
    """A request's fields. A misspelt one is refused, lest a copy go out without its recipient."""

    model_config = ConfigDict(extra="forbid")


async def refuse_repeats(request: Request) -> None:
    """FastAPI would keep only the last of a repeated field."""
    form = await request.form()
    if len(form.multi_items()) > len(form):
        raise OptionError("a field is given twice; send one request for each picture or recipient")


@dataclass(frozen=True)
class Copy(Record):
    """One marked copy in the ledger. `thumbnail` shows its original, as a data URL."""

    thumbnail: str | None

    @classmethod
    def of(cls, record: Record, thumbnail: bytes | None) -> Copy:
        return cls(**vars(record), thumbnail=data_url(thumbnail))


def data_url(jpeg: bytes | None) -> str | None:
    return None if jpeg is None else f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def keys_of(service: Service, caller: Token, fingerprint: str | None) -> list[HostedKey]:
    """The caller's keys, newest first and retired ones last; or the one named. Another owner's is simply unknown."""
    if keys := service.host.keys_of(caller.owner, fingerprint):
        return sorted(keys, key=lambda hosted: hosted.retired_at is not None)
    raise HTTPException(404, "you have no such key")


async def own_keys(service: Service, caller: Token, fingerprint: str | None) -> list[HostedKey]:
    return await run_in_threadpool(keys_of, service, caller, fingerprint)


async def key_in_use(service: Service, caller: Token, fingerprint: str | None) -> Key:
    """The key to make something new with."""
    hosted = (await own_keys(service, caller, fingerprint))[0]
    if hosted.retired_at:
        raise OptionError(f"{'that key is' if fingerprint else 'all of your keys are'} retired; choose or add another")
    return hosted.key


def name_of(upload: UploadFile) -> PurePath:
    """The upload's name without its folders, whichever slash the sender's system has."""
    name = _FORM_ESCAPES.sub(lambda escape: unquote(escape[0]), upload.filename or "")
    return PurePosixPath(PurePosixPath(name.replace("\\", "/")).name[-_LONGEST_FILE_NAME:] or "picture")


async def sha256_of(upload: UploadFile) -> str:
    await upload.seek(0)
    digest = await run_in_threadpool(hashlib.file_digest, cast(io.BufferedIOBase, upload.file), "sha256")
    return digest.hexdigest()


def file_answer(file: Download, name: PurePath) -> Response:
    """`file` as a download, under `name` with an extension that suits it."""
    format = file.format or ""
    extensions = (f".{format.lower() or 'bin'}",) if format in ("", "HEIC") else extensions_of(format)
    file_name = name.name if name.suffix.lower() in extensions else name.stem + extensions[0]
    result = {
        field: told[:_MOST_LOSSES_TOLD] if isinstance(told, list) else told for field, told in file.result.items()
    }
    headers = attachment(file_name) | {RESULT_HEADER: json.dumps(result)}
    return Response(file.data, 200, headers, media_type_of(format) if format else "application/octet-stream")


def attachment(file_name: str) -> dict[str, str]:
    """The header that has a browser save an answer, and never show it."""
    return {"Content-Disposition": f"attachment; filename*=utf-8''{quote(file_name, safe='', errors='replace')}"}


def describes_file(description: str, result: str) -> dict[str, Any]:
    """A route's options, if it gives a `file_answer`."""
    header = {"description": f"A JSON object with {result}.", "schema": {"type": "string"}}
    content: dict[str, object] = {"image/*": {}, "video/*": {}, "application/pdf": {}, "application/octet-stream": {}}
    return {
        "response_class": Response,
        "responses": {200: {"description": description, "content": content, "headers": {RESULT_HEADER: header}}},
    }
