"""An owner's own ledger. No route takes an owner's id: the token alone says whose it is."""

import pathlib
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import HTTPException, Path, Query
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from starlette.background import BackgroundTask

from underprint.ledger.export import export_csv
from underprint.service.gate import Caller, Running, gated_router
from underprint.service.routes.shared import Copy, Fields, attachment

_MOST_RECORDS = 100

router = gated_router("owners", "Ledger")


class Filter(Fields):
    q: str = Field("", max_length=300, description="Part of a recipient's or a picture's name.")
    recipient: str | None = Field(None, description="One recipient's whole name.")


class Search(Filter):
    after: str | None = None
    limit: int = Field(24, ge=1, le=_MOST_RECORDS)


class Copies(BaseModel):
    records: list[Copy]
    next: str | None = Field(description="Give it as `after` to get older records.")


class Erasure(Fields):
    recipient: str


class Erased(BaseModel):
    records: int
    other_spellings: list[str] = Field(description="Names that were left, and may be the same person's.")


@router.get("/ledger")
def search_ledger(search: Annotated[Search, Query()], caller: Caller, service: Running) -> Copies:
    """Your marked copies, the newest first."""
    ledger = service.host.ledger(caller.owner)
    page = ledger.search(search.q, recipient=search.recipient, after=search.after, limit=search.limit)
    return Copies(records=[Copy.of(record, ledger.thumbnail(record)) for record in page.records], next=page.next)


@router.get("/ledger/export", response_class=FileResponse, responses={200: {"content": {"text/csv": {}}}})
def export_ledger(wanted: Annotated[Filter, Query()], caller: Caller, service: Running) -> FileResponse:
    """The same records as CSV, all at once."""
    folder = TemporaryDirectory()  # private, and also removed if the caller hangs up
    file = pathlib.Path(folder.name, "ledger.csv")
    export_csv(service.host.ledger(caller.owner).records(wanted.q, recipient=wanted.recipient), file)
    return FileResponse(file, 200, attachment(file.name), "text/csv", BackgroundTask(folder.cleanup))


@router.post("/ledger/erase")
def erase_recipient(erasure: Erasure, caller: Caller, service: Running) -> Erased:
    """Remove a recipient's name for good. Their copies are then traced to nobody."""
    ledger = service.host.ledger(caller.owner)
    if count := ledger.erase(erasure.recipient):
        return Erased(records=count, other_spellings=ledger.other_spellings(erasure.recipient))
    raise HTTPException(404, "no recipient is called exactly that; search the ledger for the spelling")


@router.delete("/ledger/{id}", status_code=204)
def delete_record(id: Annotated[str, Path(pattern="^[0-9a-f]{16}$")], caller: Caller, service: Running) -> None:
    """Delete a record that was made by mistake. Its copy can no longer be traced."""
    if not service.host.ledger(caller.owner).delete(id):
        raise HTTPException(404, "you have no such record")
