"""The time of each feature for one caller, from file to file: in the library, the command and the service."""

from __future__ import annotations

import itertools
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2

from underprint.batch.pool import become_worker
from underprint.errors import UnderprintError
from underprint.hiding import hide_file, reveal_file
from underprint.ledger import DEFAULT_OWNER
from underprint.pictures import name_for_copy
from underprint.service.scratch_server import ScratchServer
from underprint.watermark.api import detect

_REPEATS = 5
_COLUMNS = ("library_ms", "command_ms", "service_ms")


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
                best = zip(_COLUMNS, map(min, zip(*tries, strict=True)), strict=True)
                yield {"path": str(path), "endpoint": name, **dict(best)}


def _calls(server: ScratchServer, path: Path, folder: Path) -> dict[str, list[Callable[[], object]]]:
    client, ledger = server.client(DEFAULT_OWNER), server.host.ledger(DEFAULT_OWNER)
    key = server.host.vault.keys_of(DEFAULT_OWNER)[0].key
    server.host.vault.allow(DEFAULT_OWNER, key.fingerprint, public=True, public_manifests=None)
    secret, container = folder / "secret.jpg", folder / "container.png"
    picture, recipients = path.read_bytes(), map(str, itertools.count())
    copy, key_file, revealed = folder / f"copy{name_for_copy(path).suffix}", folder / "me.key", folder / "revealed.png"
    marked = ledger.mark_file(path, copy, key, force=True).data
    if not key_file.exists():
        key.save(key_file)

    def ask(route: str, **fields: object) -> None:
        if (answer := client.upload(route, **fields)).status != 200:
            raise UnderprintError(f"{path}: {answer.json()['detail']}")

    def run(*words: str | Path) -> None:
        command = [sys.executable, "-m", "underprint", *map(str, words), "--key", str(key_file), "--force"]
        if (result := subprocess.run(command, capture_output=True, text=True)).returncode > 1:
            raise UnderprintError(result.stderr.strip())

    return {
        "mark": [
            lambda: ledger.mark_file(path, copy, key, recipient=next(recipients), force=True),
            lambda: run("mark", path, "--to", next(recipients), "--ledger", server.ledger, "-o", copy),
            lambda: ask("mark", picture=picture, recipient=next(recipients)),
        ],
        "detect": [
            lambda: ledger.trace(marked, key),
            lambda: run("detect", copy, "--ledger", server.ledger),
            lambda: ask("detect", picture=marked),
        ],
        "check, unmarked": [
            lambda: detect(picture, key),
            lambda: run("detect", path),
            lambda: ask("check", picture=picture),
        ],
        "hide": [
            lambda: hide_file(path, secret, container, key, force=True),
            lambda: run("hide", path, secret, "-o", container),
            lambda: ask("hide", cover=picture, secret=secret.read_bytes()),
        ],
        "reveal": [
            lambda: reveal_file(container, revealed, key, force=True),
            lambda: run("reveal", container, "-o", revealed),
            lambda: ask("reveal", container=container.read_bytes()),
        ],
    }


def _milliseconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - start)
