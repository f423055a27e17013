"""Decoding a stranger's upload, on the assumption that the file may take over the process that decodes it.

That process is a new interpreter, which is given no key and none of the server's variables, and which decodes one
file only. On Linux it can open nothing but program code. Its answer is a line of JSON and raw samples, both checked.
"""

from __future__ import annotations

import json
import math
import os
import site
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import underprint
from underprint.batch.process import Process, WorkerDiedError, receive, send, standard_streams
from underprint.errors import PictureError, cause_of
from underprint.pictures import Raster, read_for_detection

if TYPE_CHECKING:
    from underprint.service.settings import Limits

_HARMLESS_VARIABLES = ("LD_LIBRARY_PATH", "PYTHONDONTWRITEBYTECODE", "PYTHONHOME", "PYTHONPYCACHEPREFIX", "SYSTEMROOT")
_SYSTEM_CODE = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache")
_SAMPLE_TYPES = ("uint8", "uint16", "float32")
_MOST_BYTES_A_PIXEL = 16
_MOST_HEAD_BYTES = 8192
_MOST_LETTERS = 500


class Decoders:
    """Keeps the next process started, so that a caller does not wait for its imports."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self._lock = limits, threading.Lock()
        self._next: Process | None = None

    def decode(self, data: bytes, min_pixels: int) -> Raster:
        """As `read_for_detection`."""
        with self._lock:
            process, self._next = self._next, None
        if process is None or not process.is_alive():
            process = start(__name__)
        max_pixels = self._limits.pixels
        request = json.dumps([min_pixels, max_pixels]).encode() + b"\n" + data
        try:
            most_bytes = _MOST_HEAD_BYTES + _MOST_BYTES_A_PIXEL * max_pixels
            return checked_raster(process.ask(request, seconds=self._limits.seconds, most_bytes=most_bytes), max_pixels)
        finally:
            process.close()
            with self._lock:
                self._next = self._next or start(__name__)

    def close(self) -> None:
        if self._next:
            self._next.close()


def start(module: str) -> Process:
    return Process.spawn(module, {name: os.environ[name] for name in _HARMLESS_VARIABLES if name in os.environ})


def checked_raster(answer: bytes, max_pixels: int) -> Raster:
    """The picture in a decoder's answer. Raises the error that it reports, or `WorkerDiedError` if it is nonsense."""
    try:
        end = answer.index(b"\n", 0, _MOST_HEAD_BYTES)
        head = json.loads(answer[:end])
        if "error" in head:
            raise PictureError(_text(head["error"]))
        size, full_size = _size(head["size"], max_pixels), _size(head["full_size"], max_pixels)
        if head["type"] not in _SAMPLE_TYPES:
            raise ValueError
        samples = np.frombuffer(memoryview(answer)[end + 1 :], head["type"]).reshape(*size, -1)
        if not 1 <= samples.shape[2] <= 4 or (samples.dtype.kind == "f" and not np.isfinite(samples).all()):
            raise ValueError
        caveat = None if head["caveat"] is None else _text(head["caveat"])
    except (ValueError, TypeError, LookupError, RecursionError):
        raise WorkerDiedError("the decoder gave no picture") from None
    raster = Raster.from_channels(samples)
    return Raster(raster.colour, raster.alpha, reduced_from=None if full_size == size else full_size, caveat=caveat)


def _size(sides: Any, max_pixels: int) -> tuple[int, int]:
    height, width = sides
    if not (all(type(side) is int and side > 0 for side in sides) and math.prod(sides) <= max_pixels):
        raise ValueError
    return height, width


def _text(words: object) -> str:
    if not isinstance(words, str):
        raise ValueError
    return "".join(letter if letter.isprintable() else "?" for letter in words[:_MOST_LETTERS])


def main() -> None:
    """The decoding process's life."""
    requests, answers = standard_streams()
    for stream in (1, 2):  # the server's log, or its terminal
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    confine()
    try:
        head, _, data = receive(requests).partition(b"\n")
    except WorkerDiedError:  # the server has stopped
        return
    send(answers, answer_for(data, *json.loads(head)))


def answer_for(data: bytes, min_pixels: int, max_pixels: int) -> bytes:
    try:
        raster = read_for_detection(data, min_pixels, max_pixels=max_pixels)
    except Exception as error:
        return json.dumps({"error": cause_of(error)[:_MOST_LETTERS]}).encode() + b"\n"
    samples = raster.channels()
    head = {
        "size": samples.shape[:2],
        "full_size": raster.full_size,
        "type": samples.dtype.name,
        "caveat": raster.caveat,
    }
    return json.dumps(head).encode() + b"\n" + samples.tobytes()


def can_confine() -> bool:
    """Whether the kernel has Landlock, as Linux has since 5.13."""
    if sys.platform != "linux":
        return False
    import landlock  # type: ignore[import-untyped]

    try:
        return bool(landlock.landlock_abi_version() > 0)
    except landlock.LandlockError:
        return False


def confine() -> None:
    """Give up, for good, every file but program code, and all access to other processes' memory and variables."""
    if not can_confine():
        return
    import sysconfig

    from landlock import FSAccess, Ruleset

    # Not sys.path, which may hold the working folder, and so the host's key.
    code = {Path(underprint.__file__).parent, *map(Path, (*site.getsitepackages(), site.getusersitepackages()))}
    code |= {Path(sysconfig.get_path("stdlib")).parent, Path(np.__file__).parents[1], *map(Path, _SYSTEM_CODE)}
    rules = Ruleset()
    for path in filter(Path.exists, code):
        rules.allow(path, rules=FSAccess.READ_FILE | (FSAccess.READ_DIR if path.is_dir() else FSAccess(0)))
    rules.apply()
