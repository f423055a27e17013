"""The whole command on one file, against starting Python with the libraries that it needs. Not on Windows."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from underprint.bench.watermark.common import Table, bench_key, squashed
from underprint.errors import UnderprintError
from underprint.pictures import Pixels

_SIZES = {"640x480": (480, 640), "12 megapixels": (3000, 4000)}
_REPEATS = 5
_BASELINE = "import numpy, cv2"
_BYTES_PER_UNIT = 1 if sys.platform == "darwin" else 1024  # of ru_maxrss

# A child's peak memory starts at its parent's, so a small program stands in between.
_STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL)
print([status, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss])
"""


def startup(picture: Pixels) -> Table:
    """Seconds by the clock as the best of five, and peak memory, with `picture` as a JPEG of two sizes."""
    commands = {_BASELINE: ["-c", _BASELINE]}
    with tempfile.TemporaryDirectory() as folder:
        bench_key(0).save(Path(folder, "bench.key"))
        for label, size in _SIZES.items():
            Image.fromarray(squashed(picture, size)).save(Path(folder, original := f"{size[0]}.jpg"), quality=92)
            lines = {
                "mark": f"mark {original} --payload order-42 -o marked-{original} --force",
                "detect marked": f"detect marked-{original}",
                "detect unmarked": f"detect {original}",
            }
            commands |= {f"{job}, {label}": f"-m underprint {line} -k bench.key".split() for job, line in lines.items()}
        rounds = [{name: _cost(words, folder) for name, words in commands.items()} for _ in range(_REPEATS)]
    best = {name: min(costs[name] for costs in rounds) for name in commands}
    return {
        name: {"seconds": seconds, "times as long": seconds / best[_BASELINE][0], "peak MB": megabytes}
        for name, (seconds, megabytes) in best.items()
    }


def _cost(words: list[str], folder: str) -> tuple[float, int]:
    run = subprocess.run([sys.executable, "-c", _STOPWATCH, *words], cwd=folder, capture_output=True, text=True)
    status, seconds, memory = json.loads(run.stdout) if run.stdout else (2, 0, 0)
    if status not in (0, 1):
        raise UnderprintError(f"a timed command failed: {' '.join(run.stderr.split())}")
    return seconds, round(memory * _BYTES_PER_UNIT / 1e6)
