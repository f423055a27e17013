"""Running ffmpeg and ffprobe, which may open only the file that they are given."""

from __future__ import annotations

import contextlib
import functools
import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from underprint.errors import PictureError
from underprint.video.containers import container_of

_COMPLAINT_BYTES = 2000
_PROBE_SECONDS = 120
_PREFIX = re.compile(r"(\[[^]]* @ \w+\] )+|file:.*: ")


def file_url(path: Path) -> str:
    """A name that ffmpeg cannot take for an option or for another protocol."""
    return f"file:{path.absolute()}"


def opening(path: Path) -> list[str]:
    """The options that open a video. With its reader named, no content can make it a playlist."""
    return ["-protocol_whitelist", "file", "-f", container_of(path).reader, "-i", file_url(path)]


class Running:
    """A program that has been started. Its messages go to a file, so that it never waits for a reader of them."""

    def __init__(self, process: subprocess.Popen[bytes], messages: IO[bytes]) -> None:
        assert process.stdin and process.stdout
        self._input, self.output = process.stdin, process.stdout
        self._process, self._messages = process, messages

    def takes(self, *parts: bytes | memoryview) -> bool:
        """Give it input, unless it has stopped."""
        try:
            self._input.writelines(parts)
        except OSError:
            return False
        return True

    def failed(self) -> bool:
        """Wait for its end."""
        with contextlib.suppress(OSError):
            self._input.close()
        return self._process.wait() != 0

    def complaint(self) -> str | None:
        """Its first error message, once it has ended; that is the cause of any others."""
        self._messages.seek(0)
        return _first_line(self._messages.read(_COMPLAINT_BYTES))


@contextlib.contextmanager
def ffmpeg(*words: object) -> Iterator[Running]:
    """Run ffmpeg for the length of a block."""
    command = [program("ffmpeg"), "-nostdin", "-v", "error", *map(str, words)]
    with tempfile.TemporaryFile() as messages:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=messages)
        running = Running(process, messages)
        try:
            yield running
        finally:
            process.kill()
            running.failed()
            running.output.close()


def ffprobe(path: Path, *words: str) -> dict[str, Any]:
    """What ffprobe says of a video."""
    try:
        done = _finished("ffprobe", ["-v", "error", "-of", "json", *words, *opening(path)])
    except subprocess.TimeoutExpired:
        raise unreadable(f"its headers take more than {_PROBE_SECONDS} seconds to read") from None
    if done.returncode:
        raise unreadable(_first_line(done.stderr))
    return dict(json.loads(done.stdout.decode(errors="replace")))


def unreadable(complaint: str | None) -> PictureError:
    return PictureError(f"the video is damaged, or ffmpeg cannot decode it ({complaint or 'no reason is given'})")


@functools.cache
def pixel_formats(encoder: str) -> tuple[str, ...]:
    """Those that an encoder takes; none if this ffmpeg lacks it."""
    described = _finished("ffmpeg", ["-hide_banner", "-h", f"encoder={encoder}"]).stdout.decode(errors="replace")
    listed = re.search(r"Supported pixel formats: (.*)", described)
    return tuple(listed[1].split()) if listed else ()


def _finished(name: str, words: Sequence[str]) -> subprocess.CompletedProcess[bytes]:
    command = [program(name), *words]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS)


def program(name: str) -> str:
    if found := shutil.which(name):
        return found
    raise PictureError(
        f"a video needs {name}, which is not on the PATH",
        hint="install ffmpeg 5.1 or later, as with 'apt install ffmpeg' or 'brew install ffmpeg'",
    )


def _first_line(messages: bytes) -> str | None:
    lines = (_PREFIX.sub("", line).strip(" .") for line in messages.decode(errors="replace").splitlines())
    # SVT-AV1 prints its settings whatever the level of logging.
    return next((line for line in lines if line and not line.startswith(("Svt[info]", "Svt[warn]"))), None)
