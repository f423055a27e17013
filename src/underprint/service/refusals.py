"""From errors to answers. Each has one line of `detail`, and none repeats what a field held."""

from __future__ import annotations

import logging

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from underprint.batch.process import WorkerDiedError
from underprint.errors import AlreadyMarkedError, LedgerError, NothingHiddenError, UnderprintError
from underprint.ledger.records import storable

_STATUSES = {AlreadyMarkedError: 409, NothingHiddenError: 404, WorkerDiedError: 503}

_log = logging.getLogger(__name__)


def install(app: FastAPI) -> None:
    @app.exception_handler(UnderprintError)
    async def library_refused(request: Request, error: UnderprintError) -> JSONResponse:
        # The parts let a client, such as the page, give the fix in its own words.
        parts = {"cause": error.args[0], "hint": error.hint} if error.hint else {}
        return _answer(_STATUSES.get(type(error)) or _invalid_status(request), str(error), **parts)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        # Pydantic's own message for a file field would quote the text that was sent instead.
        cause = "a file is needed" if "UploadFile" in first["msg"] else first["msg"]
        if isinstance(error.body, bytes):
            cause = "send JSON, with 'Content-Type: application/json'"
        return _answer(_invalid_status(request), f"{first['loc'][-1]}: {cause}")

    @app.exception_handler(LedgerError)
    async def ledger_failed(_: Request, error: LedgerError) -> JSONResponse:
        _log.error("%s", error)  # it names the database, which is for the operator alone
        return _answer(503, "the ledger cannot be used just now; the server's log says why")

    @app.exception_handler(ClientDisconnect)
    async def hung_up(*_: object) -> JSONResponse:
        return _answer(400, "the upload was cut short")

    @app.exception_handler(Exception)
    async def unforeseen(*_: object) -> JSONResponse:
        return _answer(500, "something unforeseen went wrong; the server's log says what")


def _invalid_status(request: Request) -> int:
    return getattr(request.state, "invalid_status", 422)


def _answer(status: int, detail: str, **parts: str) -> JSONResponse:
    return JSONResponse({name: storable(text) for name, text in ({"detail": detail} | parts).items()}, status)
