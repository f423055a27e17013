"""Listening, until the process is told to stop."""

from __future__ import annotations

import functools
import logging
import os
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager

import uvicorn

from underprint.errors import OptionError
from underprint.service.app import create_app
from underprint.service.connections import with_header_timeout
from underprint.service.host import Host
from underprint.service.settings import Settings

_HEADER_SECONDS = 20


def serve(host: Host, settings: Settings, while_ready: Callable[[str], AbstractContextManager[object]]) -> None:
    """`while_ready` gets the local URL once requests can be served, and is left when the server stops."""
    with _listener(settings) as listener:
        address, port = listener.getsockname()[:2]
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        logging.basicConfig(format="%(asctime)s %(message)s")
        logging.getLogger("underprint").setLevel(logging.INFO)
        logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it quotes bad uploads
        config = uvicorn.Config(
            create_app(host, settings, functools.partial(while_ready, url)),
            http=with_header_timeout(min(_HEADER_SECONDS, settings.limits.seconds)),
            lifespan="on",
            ws="none",
            log_config=None,
            access_log=False,  # it would hold query strings
            server_header=False,
            proxy_headers=settings.url is not None,
            forwarded_allow_ips=settings.proxy,
        )
        uvicorn.Server(config).run([listener])


def _listener(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.address else socket.AF_INET
    try:
        listener = socket.create_server((settings.address, settings.port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "the address is unknown"
        raise OptionError(f"cannot listen on {settings.address} port {settings.port}: {cause}") from None
    # Connections inherit this. Without it, each short answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
