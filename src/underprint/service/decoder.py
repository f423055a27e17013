"""Decoding a stranger's upload, on the assumption that the file may take over the process that decodes it.

That process is a new interpreter, which is given no key and none of the server's variables, and which decodes one
file only. On Linux it can open nothing but program code and an empty folder of its own. Its answer is a line of JSON
and raw samples for each picture, all checked.
"""

from __future__ import annotations

import json
import math
import os
import shutil
import site
import sys
import threading
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

import underprint
from underprint.batch.process import Process, WorkerDiedError, receive, send, standard_streams
from underprint.errors import PictureError, cause_of
from underprint.pictures import Raster
from underprint.watermark.media.samples import MOST_PICTURES, sample_pictures

if TYPE_CHECKING:
    from underprint.service.settings import Limits

_HARMLESS_VARIABLES = (
    "LD_LIBRARY_PATH",
    "PATH",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONHOME",
    "PYTHONPYCACHEPREFIX",
    "SYSTEMROOT",
)
_SYSTEM_CODE = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache")
_SAMPLE_TYPES = ("uint8", "uint16", "float32")
_MOST_BYTES_A_PIXEL = 16
_MOST_HEAD_BYTES = 8192
_MOST_LETTERS = 500


class Decoders:
    """Keeps the next process started, so that a caller does not wait for its imports. Videos go in `folder`."""

    def __init__(self, limits: Limits, folder: str | None = None) -> None:
        self._limits, self._folder, self._lock = limits, folder, threading.Lock()
        self._next: tuple[Process, TemporaryDirectory[str]] | None = None

    def decode(self, data: bytes, min_pixels: int) -> list[Raster]:
        """As `sample_pictures`."""
        with self._lock:
            waiting, self._next = self._next, None
        process, scratch = waiting or _started(self._folder)
        if not process.is_alive():
            process = start(__name__, scratch.name)
        max_pixels = self._limits.pixels
        request = json.dumps([min_pixels, max_pixels]).encode() + b"\n" + data
        try:
            most_bytes = MOST_PICTURES * _MOST_HEAD_BYTES + _MOST_BYTES_A_PIXEL * max_pixels
            answer = process.ask(request, seconds=self._limits.seconds, most_bytes=most_bytes)
            return checked_rasters(answer, max_pixels)
        finally:
            process.close()
            scratch.cleanup()
            with self._lock:
                self._next = self._next or _started(self._folder)

    def close(self) -> None:
        if self._next:
            self._next[0].close()
            self._next[1].cleanup()


def _started(folder: str | None) -> tuple[Process, TemporaryDirectory[str]]:
    scratch = TemporaryDirectory(dir=folder, ignore_cleanup_errors=True)
    return start(__name__, scratch.name), scratch


def start(module: str, scratch: str | None = None) -> Process:
    """`scratch` is a folder for the video that ffmpeg is to read."""
    variables = {name: os.environ[name] for name in _HARMLESS_VARIABLES if name in os.environ}
    return Process.spawn(module, variables | ({"TMPDIR": scratch} if scratch else {}))


def checked_rasters(answer: bytes, max_pixels: int) -> list[Raster]:
    """The pictures in a decoder's answer. Raises the error that it reports, or `WorkerDiedError` if it is nonsense."""
    rasters: list[Raster] = []
    position = 0
    try:
        while position < len(answer) or not rasters:
            raster, position = _raster_at(answer, position, max_pixels)
            rasters.append(raster)
            if len(rasters) > MOST_PICTURES:
                raise ValueError
    except (ValueError, TypeError, LookupError, RecursionError):
        raise WorkerDiedError("the decoder gave no picture") from None
    return rasters


def _raster_at(answer: bytes, position: int, max_pixels: int) -> tuple[Raster, int]:
    """A picture, and where the next begins."""
    end = answer.index(b"\n", position, position + _MOST_HEAD_BYTES)
    head = json.loads(answer[position:end])
    if "error" in head:
        raise PictureError(_text(head["error"]))
    size, full_size = _size(head["size"], max_pixels), _size(head["full_size"], max_pixels)
    if head["type"] not in _SAMPLE_TYPES or type(channels := head["channels"]) is not int or not 1 <= channels <= 4:
        raise ValueError
    samples = np.frombuffer(answer, head["type"], math.prod(size) * channels, end + 1).reshape(*size, channels)
    if samples.dtype.kind == "f" and not np.isfinite(samples).all():
        raise ValueError
    caveat = None if head["caveat"] is None else _text(head["caveat"])
    raster = replace(
        Raster.from_channels(samples), reduced_from=None if full_size == size else full_size, caveat=caveat
    )
    return raster, end + 1 + samples.nbytes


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
        rasters = sample_pictures(data, min_pixels, max_pixels)
    except Exception as error:
        return json.dumps({"error": cause_of(error)[:_MOST_LETTERS]}).encode() + b"\n"
    return b"".join(piece for raster in rasters for piece in _described(raster))


def _described(raster: Raster) -> tuple[bytes, bytes]:
    samples = np.atleast_3d(raster.channels())
    head = {
        "size": samples.shape[:2],
        "channels": samples.shape[2],
        "full_size": raster.full_size,
        "type": samples.dtype.name,
        "caveat": raster.caveat and raster.caveat[:_MOST_LETTERS],
    }
    return json.dumps(head).encode() + b"\n", samples.tobytes()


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
    """Give up, for good, every file but program code and `TMPDIR`, and other processes' memory and variables."""
    if not can_confine():
        return
    import sysconfig

    from landlock import FSAccess, Ruleset

    # Not sys.path, which may hold the working folder, and so the host's key.
    code = {Path(underprint.__file__).parent, *map(Path, (*site.getsitepackages(), site.getusersitepackages()))}
    code |= {Path(sysconfig.get_path("stdlib")).parent, Path(np.__file__).parents[1], *map(Path, _SYSTEM_CODE)}
    code |= {Path(program) for program in map(shutil.which, ("ffmpeg", "ffprobe")) if program}
    rules, reading = Ruleset(), FSAccess.READ_FILE | FSAccess.EXECUTE  # ffmpeg inherits these rules
    for path in filter(Path.exists, code):
        rules.allow(path, rules=reading | (FSAccess.READ_DIR if path.is_dir() else FSAccess(0)))
    rules.allow(os.devnull, rules=FSAccess.READ_FILE | FSAccess.WRITE_FILE)
    if scratch := os.environ.get("TMPDIR"):
        making = FSAccess.MAKE_REG | FSAccess.MAKE_DIR | FSAccess.REMOVE_FILE | FSAccess.REMOVE_DIR | FSAccess.TRUNCATE
        rules.allow(scratch, rules=making | FSAccess.READ_FILE | FSAccess.READ_DIR | FSAccess.WRITE_FILE)
    rules.apply()
