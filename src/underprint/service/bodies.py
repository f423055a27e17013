"""Receiving a request's body: within limits on size and time, and only if it is whole."""

from __future__ import annotations

import anyio
from fastapi import HTTPException, Request
from python_multipart.multipart import parse_options_header
from starlette.types import Message, Receive


def bounded_body(request: Request, most_bytes: int, seconds: int) -> Receive:
    deadline, received, form = anyio.current_time() + seconds, 0, _FormEnd(request)

    def check(size: int) -> None:
        if size > most_bytes:
            raise HTTPException(413, f"the request is over the limit of {most_bytes / 10**6:g} megabytes")

    async def receive() -> Message:
        nonlocal received
        with anyio.CancelScope(deadline=deadline):
            message = await request.receive()
            received += len(message.get("body", b""))
            check(received)
            form.watch(message)
            return message
        raise HTTPException(408, f"the upload took over the limit of {seconds} seconds")

    check(int(request.headers.get("content-length", 0)))
    return receive


class _FormEnd:
    """The parser drops a form's unfinished last field in silence, and that field may be the recipient."""

    def __init__(self, request: Request) -> None:
        media_type, options = parse_options_header(request.headers.get("content-type"))
        self._closing = b"\r\n--" + options.get(b"boundary", b"") + b"--"
        self._is_awaited, self._tail = media_type.lower() == b"multipart/form-data", b"\r\n"

    def watch(self, message: Message) -> None:
        if self._is_awaited and message["type"] == "http.request":
            seen = self._tail + message.get("body", b"")
            self._is_awaited, self._tail = self._closing not in seen, seen[-len(self._closing) :]
            if self._is_awaited and not message.get("more_body"):
                raise HTTPException(400, "the form was cut short, so nothing was done; send it again")
