"""C2PA's Soft Binding Resolution API, version 1.1.0. Its names and statuses are the specification's."""

import base64
from enum import StrEnum
from functools import partial
from itertools import chain
from tempfile import TemporaryFile
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path, Query, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from underprint.errors import OptionError, PictureError
from underprint.keys import Key
from underprint.pictures import SIGNATURE_BYTES, format_of
from underprint.service import jobs, manifests
from underprint.service.accounts import Token
from underprint.service.gate import CallerIfAny, Running, Service, gated_router
from underprint.service.host import LedgerAddress
from underprint.service.vault import MAX_KEYS
from underprint.soft_binding import ALGORITHM

_TAG = "C2PA"
_TOKEN_OPTIONAL: dict[str, Any] = {"security": [{}]}
_PICTURE_BODY = {"required": True, "content": {"image/*": {"schema": {"type": "string", "format": "binary"}}}}

lookups = gated_router("both", _TAG, invalid=400)
uploads = gated_router("both", _TAG, invalid=400, heavy=True)
ungated = APIRouter(prefix="/v1", tags=[_TAG])

MaxResults = Annotated[int, Query(alias="maxResults", ge=1)]


class Algorithm(StrEnum):
    INSTANT = ALGORITHM


class Binding(BaseModel):
    alg: Algorithm
    value: str


class Matches(BaseModel):
    """Each match is an object with a `manifestId`."""

    matches: list[dict[str, str]]


@lookups.get("/matches/byBinding", openapi_extra=_TOKEN_OPTIONAL)
def query_by_binding(
    alg: Algorithm, value: str, caller: CallerIfAny, service: Running, most: MaxResults = 10
) -> Matches:
    """The manifests whose soft binding is `value`, in base64."""
    try:
        # A plus sign that was not escaped in a URL arrives as a space.
        binding = base64.b64decode(value.replace(" ", "+"), validate=True)
    except ValueError:
        raise OptionError("the value is not in base64") from None
    return _matches(service, caller, [binding], most)


@lookups.post("/matches/byBinding", openapi_extra=_TOKEN_OPTIONAL)
def query_by_large_binding(binding: Binding, caller: CallerIfAny, service: Running, most: MaxResults = 10) -> Matches:
    """The same, with the binding in the body."""
    return query_by_binding(binding.alg, binding.value, caller, service, most)


@uploads.post("/matches/byContent", openapi_extra=_TOKEN_OPTIONAL | {"requestBody": _PICTURE_BODY})
async def query_by_content(
    request: Request, caller: CallerIfAny, service: Running, alg: Algorithm = Algorithm.INSTANT, most: MaxResults = 10
) -> Matches:
    """The manifests of the picture in the body. A mark that was moved onto other content matches nothing."""
    with TemporaryFile() as file:
        picture = UploadFile(file)
        async for chunk in request.stream():
            await picture.write(chunk)
        await picture.seek(0)
        if format_of(await picture.read(SIGNATURE_BYTES)) is None:
            raise HTTPException(415, "the body is not a picture in a format that is read")
        await picture.seek(0)
        await service.workers.check_pixels(picture)
        ledgers = await run_in_threadpool(_ledgers_to_search, service, caller)
        job, bindings = partial(jobs.bindings_in, ledgers=ledgers), list[bytes]()
        if ledgers:
            bindings, caveat = await service.workers.run_on_pixels(job, picture, [*chain(*ledgers.values())])
            if caveat and not bindings:  # the specification's answer has no room to say so
                raise PictureError(f"nothing matches, but {caveat}")
    return await run_in_threadpool(_matches, service, caller, bindings, most)


@lookups.get(
    "/manifests/{manifestId:path}",
    response_class=Response,
    responses={200: {"content": {"application/c2pa": {}}}},
    openapi_extra=_TOKEN_OPTIONAL,
)
def get_manifest_by_id(
    manifest_id: Annotated[str, Path(alias="manifestId")],
    caller: CallerIfAny,
    service: Running,
    only_active: Annotated[bool, Query(alias="returnActiveManifest")] = False,
) -> Response:
    """The manifest store whose active manifest has this id."""
    store = manifests.manifest_store(service.host, caller.owner if caller else None, manifest_id)
    if store is None:
        raise HTTPException(404, "there is no such manifest")
    return Response(manifests.with_only_active(store) if only_active else store, media_type="application/c2pa")


@ungated.get("/services/supportedAlgorithms")
async def get_supported_bindings() -> dict[str, list[dict[str, str]]]:
    """The soft bindings that this host resolves."""
    return {"watermarks": [{"alg": ALGORITHM}], "fingerprints": []}


def _ledgers_to_search(service: Service, caller: Token | None) -> dict[LedgerAddress, list[Key]]:
    vault = service.host.vault
    keys = vault.keys_of(caller.owner) if caller else vault.keys_with_public_manifests()
    if len(keys) > MAX_KEYS:
        raise OptionError("this host has too many public keys to try them all; ask by binding")
    ledgers: dict[LedgerAddress, list[Key]] = {}
    for hosted in keys:
        ledgers.setdefault(service.host.ledger_address(hosted.owner_id), []).append(hosted.key)
    return ledgers


def _matches(service: Service, caller: Token | None, bindings: list[bytes], most: int) -> Matches:
    owner = caller.owner if caller else None
    ids = [id for binding in bindings for id in manifests.manifest_ids(service.host, owner, binding)]
    return Matches(matches=[{"manifestId": id} for id in ids[:most]])
