"""Timing the `mark` command on folders, start-up included."""

from __future__ import annotations

import itertools
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from underprint.errors import UnderprintError
from underprint.keys import Key

_KIB = 1024 if sys.platform == "darwin" else 1  # the unit of ru_maxrss
_RECIPIENTS = 5


@dataclass(frozen=True)
class Cost:
    """Of a command and its workers: seconds, and the peak memory of the largest process."""

    wall: float
    cpu: float
    megabytes: float


class Bench:
    """A scratch folder in which to mark the pictures in `sources`, again and again."""

    def __init__(self, scratch: Path) -> None:
        self._scratch, self.sources = scratch, scratch / "in"
        Key.generate().save(scratch / "bench.key")

    def fill(self, pictures: Sequence[Path], count: int) -> None:
        shutil.rmtree(self.sources, ignore_errors=True)
        self.sources.mkdir()
        for number, picture in zip(range(count), itertools.cycle(pictures)):
            # A comment makes each file different, since equal files would share one record.
            data, comment = picture.read_bytes(), b"\xff\xfe\0\x09%07d" % number
            (self.sources / f"{number:07}.jpg").write_bytes(data[:2] + comment + data[2:])

    def recode(self) -> Cost:
        return self._run(str(Path(__file__).with_name("recode.py")), "in", "out")

    def mark(self, workers: int, *, recipients: int) -> Cost:
        """With no `recipients`, the copies carry a payload, and there is no ledger."""
        names = "".join(f" --to client-{number}" for number in range(recipients))
        carried = f"--ledger bench.db{names}" if recipients else "--payload order-42"
        line = f"-m underprint mark in -o out --key bench.key --allow-loss --workers {workers} {carried}"
        return self._run(*line.split())

    def _run(self, *words: str) -> Cost:
        shutil.rmtree(self._scratch / "out", ignore_errors=True)
        (self._scratch / "bench.db").unlink(missing_ok=True)
        log, start = self._scratch / "log", time.perf_counter()
        with log.open("wb") as errors:
            child = subprocess.Popen(
                [sys.executable, *words], cwd=self._scratch, stdout=subprocess.DEVNULL, stderr=errors
            )
            _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            lines = log.read_text(errors="replace").splitlines() or ["no message"]
            raise UnderprintError(f"a timed run failed: {next((x for x in lines if 'underprint:' in x), lines[-1])}")
        return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / _KIB / 1024)


def against_recoding(bench: Bench, pictures: Sequence[Path], files: int) -> dict[str, float]:
    """Processor time on one core, which other work on the machine disturbs least."""
    bench.fill(pictures, files)
    before, plain, recorded = bench.recode().cpu, bench.mark(1, recipients=0).cpu, bench.mark(1, recipients=1).cpu
    recoding = (before + bench.recode().cpu) / 2
    return {
        "recoding_ms_a_file": 1000 * recoding / files,
        "marking_ms_a_file": 1000 * plain / files,
        "marking_over_recoding": plain / recoding,
        "with_a_ledger_over_recoding": recorded / recoding,
    }


def on_two_cores(bench: Bench, pictures: Sequence[Path], files: int) -> dict[str, float]:
    """Wall time, which means something only on a quiet machine; `cores_busy` shows whether it was."""
    bench.fill(pictures, files)
    one, two = bench.mark(1, recipients=1), bench.mark(2, recipients=1)
    return {"two_cores_over_one": one.wall / two.wall, "cores_busy": two.cpu / two.wall}


def at_ten_times(bench: Bench, pictures: Sequence[Path], files: int) -> dict[str, float]:
    costs = []
    for count in (files, 10 * files):
        bench.fill(pictures, count)
        costs.append(bench.mark(1, recipients=1))
    few, many = costs
    return {
        "time_a_file_at_ten_times": many.cpu / few.cpu / 10,
        "peak_megabytes": few.megabytes,
        "peak_memory_at_ten_times": many.megabytes / few.megabytes,
    }


def for_more_recipients(bench: Bench, pictures: Sequence[Path], files: int) -> dict[str, float]:
    """Differences between runs, so that start-up counts for neither the first recipient nor the further ones."""
    chosen = pictures[:files]
    bench.fill(chosen, len(chosen))
    one, many = bench.mark(1, recipients=1), bench.mark(1, recipients=_RECIPIENTS)
    bench.fill(chosen, 2 * len(chosen))
    first = bench.mark(1, recipients=1).cpu - one.cpu
    return {
        "first_recipient_ms": 1000 * first / len(chosen),
        "further_recipient_over_first": (many.cpu - one.cpu) / (_RECIPIENTS - 1) / first,
        "peak_memory_with_more_recipients": many.megabytes / one.megabytes,
    }
