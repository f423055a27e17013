"""Running heavy work in other processes, where it can neither stall the server nor bring it down."""

from __future__ import annotations

import functools
import importlib
import tempfile
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

import anyio
import cv2
from anyio import to_thread
from loky.backend import resource_tracker
from starlette.datastructures import UploadFile

from underprint.batch.pool import Pool, cores
from underprint.errors import PictureError
from underprint.keys import Key
from underprint.pictures.declared_size import HEAD_BYTES, declared_size
from underprint.pictures.raster import check_size
from underprint.service.decoder import Decoders
from underprint.service.metrics import Metrics
from underprint.service.settings import Settings
from underprint.watermark.media.parts import Part
from underprint.watermark.networks import pixels_needed

Result = TypeVar("Result")


class Workers:
    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self._count, self._limits = settings.workers or cores(), settings.limits
        self._turns, self._threads = anyio.Semaphore(self._count), anyio.CapacityLimiter(self._count)
        metrics.busy.set_function(lambda: self._threads.borrowed_tokens)

    async def start(self) -> None:
        """Start every process now, so that the first callers do not wait for imports."""
        # A process of loky's removes this folder even if the server is killed, so no upload stays behind.
        self._scratch = tempfile.TemporaryDirectory(prefix="underprint-", ignore_cleanup_errors=True)
        resource_tracker.register(self._scratch.name, "folder")
        self._decoders = Decoders(self._limits, self._scratch.name)
        self._pool: Pool[tuple[Callable[[], Any], int, str | None], Any] = Pool(_in_worker, self._count)
        async with anyio.create_task_group() as group:
            for _ in range(self._count):
                group.start_soon(self._in_thread, self._pool.run, (_import_jobs, 1, None))

    def close(self) -> None:
        self._pool.close()
        self._decoders.close()
        self._scratch.cleanup()
        resource_tracker.unregister(self._scratch.name, "folder")

    async def run(self, job: Callable[..., Result], *uploads: UploadFile) -> Result:
        """Call `job` with the content of each upload. They are read only once a worker is free for them."""
        async with self._turns:
            return await self._run(job, *[await upload.read() for upload in uploads])

    async def run_on_pixels(
        self, job: Callable[[list[Part]], Result], upload: UploadFile, keys: list[Key]
    ) -> tuple[Result, str | None]:
        """For a stranger's upload, whose bytes must not reach a process that holds keys. Also gives its `caveat`."""
        async with self._turns:
            rasters = await self._in_thread(self._decoders.decode, await upload.read(), pixels_needed(keys))
            parts = [Part(raster, share=len(rasters)) for raster in rasters]
            return await self._run(job, parts), next((raster.caveat for raster in rasters if raster.caveat), None)

    async def check_pixels(self, picture: UploadFile) -> None:
        """Refuse a huge picture without making it queue. A worker checks again, and in every format."""
        size = declared_size(await picture.read(HEAD_BYTES))
        await picture.seek(0)
        if size and all(size):
            check_size(*size, self._limits.pixels)

    async def _run(self, job: Callable[..., Result], *inputs: object) -> Result:
        threads = self._count if self._turns.value == self._count - 1 else 1  # a lone request may use the idle cores
        # The folder is the server's, so that a worker which is killed leaves no video behind.
        with tempfile.TemporaryDirectory(dir=self._scratch.name, ignore_cleanup_errors=True) as scratch:
            request = functools.partial(job, *inputs), threads, scratch
            result: Result = await self._in_thread(self._pool.run, request, self._limits.seconds)
        return result

    async def _in_thread(self, wait: Callable[..., Result], *arguments: object) -> Result:
        try:
            return await to_thread.run_sync(wait, *arguments, limiter=self._threads)
        except TimeoutError:
            raise PictureError(f"the work took over the limit of {self._limits.seconds} seconds") from None


def _in_worker(request: tuple[Callable[[], Result], int, str | None]) -> Result:
    job, threads, tempfile.tempdir = request
    cv2.setNumThreads(threads)
    try:
        return job()
    except Exception as error:
        error.add_note(traceback.format_exc())  # for the log: a traceback does not survive pickling
        raise


def _import_jobs() -> None:
    importlib.import_module("underprint.service.jobs")
