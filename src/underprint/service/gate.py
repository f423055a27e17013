"""What a request must pass before its body is read: a token or a rate limit, a size, and a place in the queue."""

from __future__ import annotations

import ipaddress
import math
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import limits
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import BaseModel
from starlette.types import Receive

from underprint.errors import OptionError
from underprint.service.accounts import Token
from underprint.service.bodies import bounded_body
from underprint.service.host import Host
from underprint.service.metrics import Metrics
from underprint.service.settings import Settings
from underprint.service.workers import Workers

Audience = Literal["owners", "public", "both"]

_SMALL_BODY_BYTES = 16_000
_TAKING_BACK = ("detect", "preview", "reveal")  # the routes to which an owner brings what the host made
_PUBLIC_SHARE_OF_QUEUE = 1 / 8
_IPV6_SUBSCRIBER_BITS = 64
_BEARER = HTTPBearer(auto_error=False, scheme_name="token", description="From `underprint tokens new`.")


class Problem(BaseModel):
    """One line that names the cause and, where there is one, the fix.

    The two may also be given apart, as `cause` and `hint`. A hint names fields in braces.
    """

    detail: str
    cause: str | None = None
    hint: str | None = None


class Gate:
    def __init__(self, host: Host, settings: Settings, metrics: Metrics) -> None:
        self._accounts, self._limits = host.accounts, settings.limits
        try:
            self._rates = limits.parse_many(self._limits.public_rate)
        except ValueError:
            raise OptionError("a rate is written like 10/minute, or 10/minute;100/day") from None
        self._limiter = limits.strategies.MovingWindowRateLimiter(limits.storage.MemoryStorage())
        self._queued: Counter[bool] = Counter()  # by whether the caller is an owner
        metrics.queued.set_function(self._queued.total)

    async def identify(self, request: Request, audience: Audience) -> Token | None:
        """The caller's token, or None for a member of the public who is within the rate limit."""
        if audience == "public" or (audience == "both" and "authorization" not in request.headers):
            self._count(request.client.host if request.client else "")
            return None
        bearer = await _BEARER(request)
        token = await run_in_threadpool(self._accounts.token_for, bearer.credentials) if bearer else None
        if not token:
            cause = "the token is unknown, or was revoked" if bearer else "send a token as 'Authorization: Bearer ...'"
            raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})
        return token

    def body_of(self, request: Request, route: str, heavy: bool) -> Receive:
        megabytes = self._limits.returned_megabytes if route in _TAKING_BACK else self._limits.megabytes
        return bounded_body(request, megabytes * 10**6 if heavy else _SMALL_BODY_BYTES, self._limits.seconds)

    @contextmanager
    def place_in_queue(self, is_owner: bool) -> Iterator[None]:
        """The public gets only a few of the places, so that it cannot crowd owners out."""
        public_is_full = self._queued[False] >= _PUBLIC_SHARE_OF_QUEUE * self._limits.queue
        if self._queued.total() >= self._limits.queue or (public_is_full and not is_owner):
            raise HTTPException(429, "the queue is full; try again shortly", {"Retry-After": "1"})
        self._queued[is_owner] += 1
        try:
            yield
        finally:
            self._queued[is_owner] -= 1

    def _count(self, address: str) -> None:
        caller = _subscriber(address)
        for rate in self._rates:
            if not self._limiter.hit(rate, caller):
                wait = max(1, math.ceil(self._limiter.get_window_stats(rate, caller).reset_time - time.time()))
                cause = f"public calls are limited to {rate}; try again in {wait} seconds"
                raise HTTPException(429, cause, {"Retry-After": str(wait)})


def _subscriber(address: str) -> str:
    """One IPv6 subscriber has a whole network of addresses to call from."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), _IPV6_SUBSCRIBER_BITS), strict=False))


@dataclass(frozen=True)
class Service:
    """The parts of a running server, as routes get them."""

    host: Host
    settings: Settings
    metrics: Metrics
    gate: Gate
    workers: Workers


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _token(request: Request, _: Annotated[object, Depends(_BEARER)]) -> Token | None:
    token: Token | None = request.state.token
    return token


Running = Annotated[Service, Depends(_service)]
Caller = Annotated[Token, Depends(_token)]
CallerIfAny = Annotated[Token | None, Depends(_token)]


def gated_router(
    audience: Audience, tag: str, *checks: Callable[..., object], heavy: bool = False, invalid: int = 422
) -> APIRouter:
    """A router whose routes pass the gate first. A dependency would not do: FastAPI reads the body before those.

    Args:
        checks: dependencies of every route, which run once the body is read.
        heavy: the routes take pictures, and so a place in the queue.
        invalid: the status that answers bad input.
    """

    class GatedRoute(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def gated(request: Request) -> Response:
                gate = (await _service(request)).gate
                request.state.invalid_status = invalid
                request.state.token = token = await gate.identify(request, audience)
                body = gate.body_of(request, self.name, heavy)
                with gate.place_in_queue(token is not None) if heavy else nullcontext():
                    return await handle(Request(request.scope, body))

            return gated

    refusals: dict[int | str, dict[str, Any]] = {status: {"model": Problem} for status in (invalid, "4XX", 503)}
    return APIRouter(
        prefix="/v1", tags=[tag], dependencies=list(map(Depends, checks)), route_class=GatedRoute, responses=refusals
    )
