"""The ASGI application: routes, the page, and what wraps them."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, asynccontextmanager, closing, nullcontext
from importlib import resources

from fastapi import FastAPI, Response
from starlette.formparsers import MultiPartParser
from starlette.types import ASGIApp

from underprint.service import refusals
from underprint.service.gate import Gate, Service
from underprint.service.host import Host
from underprint.service.metrics import Measured, Metrics
from underprint.service.origins import SameOriginOnly
from underprint.service.routes import c2pa, checking, hiding, keys, marking, records, signing, status
from underprint.service.settings import Settings
from underprint.service.workers import Workers

_ROUTERS = (
    marking.router,
    checking.for_owners,
    checking.for_public,
    checking.reports,
    hiding.router,
    keys.router,
    records.router,
    signing.router,
    c2pa.lookups,
    c2pa.uploads,
    c2pa.ungated,
    status.router,
)
_UPLOAD_BYTES_IN_MEMORY = 4 * 10**6  # a larger one waits on the disk, which is slower
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def create_app(
    host: Host, settings: Settings, while_ready: Callable[[], AbstractContextManager[object]] = nullcontext
) -> ASGIApp:
    """`while_ready` is entered once requests can be served, and left when the server stops."""
    MultiPartParser.spool_max_size = _UPLOAD_BYTES_IN_MEMORY
    metrics = Metrics()
    service = Service(host, settings, metrics, Gate(host, settings, metrics), Workers(settings, metrics))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await service.workers.start()
        with closing(service.workers), while_ready():
            yield

    app = FastAPI(
        title="Underprint",
        version=status.VERSION,
        summary="Invisible, keyed picture watermarks, and pictures hidden in pictures.",
        lifespan=lifespan,
        docs_url=None,  # both viewers load their scripts from other sites
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        form_limits={"max_files": 16, "max_fields": 16, "max_part_size": 4096},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    for router in _ROUTERS:
        app.include_router(router)
    _add_page(app)
    refusals.install(app)
    return Measured(SameOriginOnly(app, settings), metrics)


def _add_page(app: FastAPI) -> None:
    """The files are few and small, so they are served from memory, and no URL ever becomes a path."""

    def add(url: str, content: bytes, media_type: str) -> None:
        async def send(_: object) -> Response:
            return Response(content, media_type=media_type)

        app.add_route(url, send, include_in_schema=False)

    package = resources.files("underprint")
    for file in (package / "service" / "page").iterdir():
        if media_type := _MEDIA_TYPES.get(file.name.rpartition(".")[2]):
            add(f"/{file.name}".removesuffix("index.html"), file.read_bytes(), media_type)
    add("/sample.jpg", (package / "demo" / "coffee.jpg").read_bytes(), "image/jpeg")
