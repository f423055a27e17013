"""A real `underprint serve` on loopback, with its own ledger, and a client for it: for tests and benchmarks."""

from __future__ import annotations

import contextlib
import subprocess
import sys
from pathlib import Path
from typing import Any, Self

import psutil
import urllib3

from underprint.batch import pool
from underprint.errors import UnderprintError
from underprint.service.host import Host

_MOST_CONNECTIONS = 256
_PATIENCE_SECONDS = 180


class Client:
    def __init__(self, url: str, token: str | None = None) -> None:
        self.url, self.token = url, token
        self._pool = urllib3.PoolManager(maxsize=_MOST_CONNECTIONS, retries=False, timeout=_PATIENCE_SECONDS)

    def request(self, method: str, path: str, **options: Any) -> urllib3.BaseHTTPResponse:
        signed = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return self._pool.request(method, self.url + path, headers=signed | options.pop("headers", {}), **options)

    def upload(self, route: str, **fields: object) -> urllib3.BaseHTTPResponse:
        """Post a form to /v1/`route`. A file is given as its bytes, or as its name and its bytes."""
        form = {
            name: (name, value) if isinstance(value, bytes) else value if isinstance(value, tuple) else str(value)
            for name, value in fields.items()
        }
        return self.request("POST", f"/v1/{route}", fields=form)


class ScratchServer:
    """Runs for the length of a `with` block. `host` is a second view of its ledger, as an operator would have."""

    def __init__(self, folder: Path, *options: str) -> None:
        self.ledger, self.host_key, self.log = folder / "ledger.db", folder / "host.key", folder / "server.log"
        self.host, self._options = Host(str(self.ledger), self.host_key), options

    def __enter__(self) -> Self:
        places = ["--port", "0", "--ledger", str(self.ledger), "--host-key", str(self.host_key)]
        with self.log.open("a") as log:
            command = [sys.executable, "-m", "underprint", "serve", *places, *self._options]
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log)
        assert self.process.stdout is not None
        if not (greeting := self.process.stdout.readline().split()):
            raise UnderprintError(f"the server did not start: {self.log.read_text()}")
        self.url = greeting[-1].decode()
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.communicate(timeout=_PATIENCE_SECONDS)
        self.process.kill()

    def client(self, owner: str | None) -> Client:
        """A client with a new token of `owner`'s, or with none."""
        return Client(self.url, owner and self.host.accounts.issue_token(owner, "Scratch")[0])

    def workers(self) -> list[psutil.Process]:
        children = psutil.Process(self.process.pid).children()
        return [child for child in children if pool.__name__ in " ".join(child.cmdline())]
