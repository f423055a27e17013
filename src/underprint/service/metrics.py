"""Counting and logging requests. Only a route's pattern is recorded, since a real URL may hold a name."""

from __future__ import annotations

import logging
import time
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)
_UNLOGGED_ROUTES = ("/health", "/metrics", "other")

_log = logging.getLogger(__name__)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.queued = Gauge("underprint_queued_requests", "Requests that hold a place.", registry=self.registry)
        self.busy = Gauge("underprint_busy_workers", "Workers that have a job.", registry=self.registry)
        self.seconds = Histogram(
            "underprint_request_seconds",
            "Time taken to answer.",
            ("method", "route", "status"),
            buckets=_SECONDS,
            registry=self.registry,
        )


class Measured:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = time.perf_counter(), 500

        async def send_noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, send_noted)
        finally:
            seconds = time.perf_counter() - start
            # Labels come from fixed sets, so that no caller can make the registry grow.
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            route = getattr(scope.get("route"), "path", None) or "other"
            self._metrics.seconds.labels(method, route, status).observe(seconds)
            if route not in _UNLOGGED_ROUTES:
                _log.info("%s %s %d %.0f ms", method, route, status, 1000 * seconds)
