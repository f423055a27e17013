"""Running heavy work in other processes, where it can neither stall the server nor bring it down."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import signal
import sys
import traceback
from collections.abc import Callable
from typing import TypeVar

import anyio
import cv2
from anyio import to_process
from loky import cpu_count
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from underprint.batch.cores import become_worker
from underprint.errors import OptionError, PictureError
from underprint.pictures import raster
from underprint.pictures.declared_size import HEAD_BYTES, declared_size
from underprint.service.metrics import Metrics
from underprint.service.settings import Settings

Result = TypeVar("Result")

_PIPE_BYTES = 1 << 20


class Workers:
    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        if settings.limits.megapixels * 10**6 > raster.MAX_PIXELS:
            raise OptionError(f"the limit on megapixels is at most {raster.MAX_PIXELS // 10**6}")
        self._count, self._limits = settings.workers or int(cpu_count()), settings.limits
        self._turns, self._processes = anyio.Semaphore(self._count), anyio.CapacityLimiter(self._count)
        metrics.busy.set_function(lambda: self._processes.borrowed_tokens)

    async def start(self) -> None:
        """Start every process now, so that the first callers do not wait for imports."""
        os.environ["PYTHONSAFEPATH"] = "1"  # workers take no module from the working directory
        # A new worker would run the main script again, and needs nothing from it.
        vars(sys.modules["__main__"]).pop("__file__", None)
        async with anyio.create_task_group() as group:
            for _ in range(self._count):
                group.start_soon(self._in_process, os.getpid, None)

    async def run(self, job: Callable[..., Result], *uploads: UploadFile) -> Result:
        """Call `job` with the content of each upload. They are read only once a worker is free for them."""
        async with self._turns:
            contents = [await upload.read() for upload in uploads]
            return await self._in_process(functools.partial(job, *contents), self._limits.seconds)

    async def check_pixels(self, picture: UploadFile) -> None:
        """Refuse a huge picture without making it queue. A worker checks again, and in every format."""
        size = declared_size(await picture.read(HEAD_BYTES))
        await picture.seek(0)
        if size and size[0] * size[1] > self._limits.megapixels * 10**6:
            limit = f"over the limit of {self._limits.megapixels} megapixels"
            raise PictureError(f"the picture has {size[1]}x{size[0]} pixels, {limit}")

    async def _in_process(self, job: Callable[[], Result], seconds: int | None) -> Result:
        """A worker that overruns or dies is replaced, and only its own job fails."""
        threads = self._count if self._turns.value == self._count - 1 else 1
        try:
            with anyio.fail_after(seconds):
                return await to_process.run_sync(
                    _in_worker, job, self._limits.megapixels, threads, cancellable=True, limiter=self._processes
                )
        except TimeoutError:
            raise PictureError(f"the work took over the limit of {seconds} seconds") from None
        except anyio.BrokenWorkerProcess:
            raise HTTPException(503, "the worker died, perhaps for lack of memory; try again") from None


def _in_worker(job: Callable[[], Result], megapixels: int, threads: int) -> Result:
    _prepare(megapixels)
    cv2.setNumThreads(threads)  # a lone request may use the idle workers' cores
    try:
        return job()
    except Exception as error:
        error.add_note(traceback.format_exc())  # for the log: a traceback does not survive pickling
        raise


@functools.cache
def _prepare(megapixels: int) -> None:
    # Signals reach the whole process group. A worker finishes its job, and ends when the server closes its pipe.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    if sys.platform == "linux":
        import fcntl

        # With the usual 64 kB, a camera's picture crosses in fifty turns, and each waits for a core.
        for pipe in (0, 1):
            with contextlib.suppress(OSError):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    importlib.import_module("underprint.service.jobs")
    become_worker()
