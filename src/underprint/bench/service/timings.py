"""Each endpoint's time for one caller, beside the library's for the same work from file to file."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2

from underprint.batch.cores import become_worker
from underprint.bench.service.scratch_server import ScratchServer
from underprint.errors import UnderprintError
from underprint.hiding import hide_file, reveal_file
from underprint.ledger import DEFAULT_OWNER
from underprint.watermark.detection import detect

_REPEATS = 5


def measure(folder: Path, paths: list[Path], secret: bytes) -> Iterator[dict[str, object]]:
    """The best of a few tries each, taken in turns."""
    threads = cv2.getNumThreads()
    become_worker()  # the library is tuned as a worker with a lone request is
    cv2.setNumThreads(threads)
    (folder / "secret.jpg").write_bytes(secret)
    with ScratchServer(folder, "--public-rate", "1000/minute") as server:
        for path in paths:
            for name, calls in _calls(server, path, folder).items():
                tries = [[_milliseconds(call) for call in calls] for _ in range(_REPEATS)]
                library, service = map(min, zip(*tries, strict=True))
                yield {"path": str(path), "endpoint": name, "library_ms": library, "service_ms": service}


def _calls(server: ScratchServer, path: Path, folder: Path) -> dict[str, list[Callable[[], object]]]:
    client, ledger = server.client(DEFAULT_OWNER), server.host.ledger(DEFAULT_OWNER)
    key = server.host.vault.keys_of(DEFAULT_OWNER)[0].key
    server.host.vault.allow(DEFAULT_OWNER, key.fingerprint, public=True, public_manifests=None)
    secret, container = folder / "secret.jpg", folder / "container.png"
    picture, recipients = path.read_bytes(), map(str, itertools.count())
    marked = ledger.mark(picture, key).data

    def ask(route: str, **fields: object) -> None:
        if (answer := client.upload(route, **fields)).status != 200:
            raise UnderprintError(f"{path}: {answer.json()['detail']}")

    return {
        "mark": [
            lambda: ledger.mark(picture, key, recipient=next(recipients)),
            lambda: ask("mark", picture=picture, recipient=next(recipients)),
        ],
        "detect": [lambda: ledger.trace(marked, key), lambda: ask("detect", picture=marked)],
        "check, unmarked": [lambda: detect(picture, key), lambda: ask("check", picture=picture)],
        "hide": [
            lambda: hide_file(path, secret, key, container, force=True),
            lambda: ask("hide", cover=picture, secret=secret.read_bytes()),
        ],
        "reveal": [
            lambda: reveal_file(container, key, folder / "revealed.png", force=True),
            lambda: ask("reveal", container=container.read_bytes()),
        ],
    }


def _milliseconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - start)
