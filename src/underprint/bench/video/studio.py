"""A scratch folder in which ffmpeg and the command are run and timed."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from pathlib import Path

from underprint.bench.batches.folders import Cost
from underprint.errors import UnderprintError
from underprint.keys import Key
from underprint.video.programs import file_url, opening, program
from underprint.watermark.detection import search_with
from underprint.watermark.results import Detection
from underprint.watermark.video import video_marks

PAYLOAD = "order-42"


def h264(crf: int, filters: str = "null") -> tuple[object, ...]:
    even = "crop=trunc(iw/2)*2:trunc(ih/2)*2"
    return "-vf", f"{filters},{even}", "-c:v", "libx264", "-preset", "veryfast", "-crf", crf


def cost_of(command: list[str], folder: Path, codes: tuple[int, ...] = (0,)) -> Cost:
    """Run a command, which must exit with one of `codes`. Its messages are left in the folder's "log"."""
    start = time.perf_counter()
    with (folder / "log").open("wb") as log:
        child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in codes:
        raise UnderprintError(f"a timed run failed: {(folder / 'log').read_text(errors='replace').strip()[-300:]}")
    megabytes = usage.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes)


class Studio:
    """Each clip is cut to `seconds`."""

    def __init__(self, folder: Path, seconds: float) -> None:
        self.folder, self.seconds, self.key = folder, seconds, Key(bytes(range(32)))
        self.key.save(folder / "bench.key")

    def ffmpeg(self, *words: object) -> Cost:
        return cost_of([program("ffmpeg"), "-nostdin", "-v", "error", "-y", *map(str, words)], self.folder)

    def made(self, name: str, source: Path, *words: object, loops: int = 0) -> Path:
        self.ffmpeg("-stream_loop", loops, *opening(source), *words, file_url(self.folder / name))
        return self.folder / name

    def master(self, clip: Path, seconds: float, name: str = "master.mp4", loops: int = 0) -> Path:
        """The start of a clip, saved as a master would be."""
        return self.made(name, clip, "-t", seconds, "-an", "-pix_fmt", "yuv420p", *h264(16), loops=loops)

    def mark(self, master: Path) -> tuple[Path, Cost]:
        (copy := self.folder / "marked.mp4").unlink(missing_ok=True)
        return copy, self._command("mark", master, "--payload", PAYLOAD, "-o", copy)

    def detect(self, path: Path) -> Cost:
        return self._command("detect", path, codes=(0, 1))

    def found(self, path: Path) -> list[Detection]:
        matches = video_marks(path, [self.key], search_with([self.key])).matches
        return [match.detection for match in matches if match.detection.found]

    def _command(self, *words: object, codes: tuple[int, ...] = (0,)) -> Cost:
        command = [sys.executable, "-m", "underprint", *map(str, words), "--key", "bench.key"]
        return cost_of(command, self.folder, codes)
