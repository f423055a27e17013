"""Keeping other sites' pages away from a server on their visitor's own machine."""

from __future__ import annotations

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from underprint.service.settings import Settings

_PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": _PAGE_POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class SameOriginOnly:
    """Refuses what a browser sends for another site, and tells browsers to keep our answers from such sites."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._names = app, settings.host_names
        self._public_origin = settings.url and settings.url.rstrip("/").lower()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        # A container's probe calls by whatever address the container has, and learns only that the server is up.
        objection = scope["type"] == "http" and scope["path"] != "/health" and self._objection(scope)
        await (JSONResponse({"detail": objection}, 403) if objection else self._app)(scope, receive, send_guarded)

    def _objection(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        # A site can point its own name at 127.0.0.1, and then counts as the same origin.
        if _name_in(host) not in self._names:
            return "this server does not answer to that host name; its operator can add one with --url"
        follows_link = scope["path"] == "/" and headers.get("sec-fetch-dest") == "document"
        from_other_site = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not follows_link
        if from_other_site or headers.get("origin") not in (None, f"http://{host}", self._public_origin):
            return "pages on other origins may not use this server"
        return None


def _name_in(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None
