"""Closing connections that never finish a request's headers. Uvicorn's own timer stops at the first byte."""

from __future__ import annotations

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


def with_header_timeout(seconds: float) -> type[asyncio.Protocol]:
    class Connection(HttpToolsProtocol):
        _headers_due: asyncio.TimerHandle | None = None

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._expect_headers(True)

        def on_headers_complete(self) -> None:
            self._expect_headers(False)
            super().on_headers_complete()

        def on_response_complete(self) -> None:
            self._expect_headers(not self.pipeline)
            super().on_response_complete()

        def connection_lost(self, exc: Exception | None) -> None:
            self._expect_headers(False)
            super().connection_lost(exc)

        def _expect_headers(self, is_expected: bool) -> None:
            if self._headers_due:
                self._headers_due.cancel()
            self._headers_due = self.loop.call_later(seconds, self.transport.close) if is_expected else None

    return Connection
