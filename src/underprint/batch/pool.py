"""Worker processes, for batches, Ray and the service.

Each has one item at a time, so its death or overrun fails only that item. Nothing in the calling process is changed,
and its main script is not run again.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import pickle
import platform
import queue
import signal
import sys
import threading
from collections.abc import Callable, Mapping
from typing import IO, Any, Generic, NoReturn, Self, TypeVar

import cloudpickle  # type: ignore[import-untyped]
import cv2
from threadpoolctl import threadpool_limits

from underprint.batch.process import Process, WorkerDiedError, receive, send, standard_streams

Item = TypeVar("Item")
Result = TypeVar("Result")

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_KEPT_BYTES = 1 << 29


class Pool(Generic[Item, Result]):
    """`size` processes that each call `work`, which must survive pickling. Threads may share it.

    Args:
        environment: variables to set for the workers, besides those of this process.
        fork: whether the first workers may be copies of this process, which start at once.
    """

    def __init__(
        self,
        work: Callable[[Item], Result],
        size: int,
        *,
        environment: Mapping[str, str] | None = None,
        fork: bool = False,
    ) -> None:
        self._work, self.size, self._environment = work, size, dict(os.environ) | dict(environment or {})
        self._idle: queue.LifoQueue[tuple[Process, bool]] = queue.LifoQueue()  # and whether it has `work`
        # A fork is safe only while no other thread can be holding a lock.
        fork = fork and sys.platform == "linux" and threading.active_count() == 1 and "torch" not in sys.modules
        for _ in range(size):
            self._idle.put((Process.fork(functools.partial(_serve, work=work)) if fork else self._spawn(), fork))

    def run(self, item: Item, seconds: float | None = None) -> Result:
        """Give or raise what `work` does. A worker that fails raises `WorkerDiedError` or `TimeoutError`."""
        request = cloudpickle.dumps(item)
        process, has_work = self._idle.get()
        try:
            if not process.is_alive():
                process, has_work = self._spawn(), False
            if not has_work:
                _unpacked(process.ask(cloudpickle.dumps(self._work)))
                has_work = True
            answer = process.ask(request, seconds=seconds)
        finally:
            self._idle.put((process, has_work))
        result: Result = _unpacked(answer)
        return result

    def close(self) -> None:
        """Wait for what is under way, and end the workers."""
        for process, _ in [self._idle.get() for _ in range(self.size)]:
            process.close()
        self.size = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _spawn(self) -> Process:
        return Process.spawn(__name__, self._environment)


def cores() -> int:
    """How many this process may use. Unlike os.cpu_count, it heeds affinity and a container's quota."""
    from loky import cpu_count

    return int(cpu_count())


def become_worker() -> None:
    """Fit this process for a life of one picture after another on one core."""
    cv2.setNumThreads(0)  # with 1, a forked copy would wait for ever for threads that stayed with its parent
    threadpool_limits(1)
    if platform.libc_ver()[0] == "glibc":
        # Reuse the last picture's memory. Fresh pages from the kernel cost as much as decoding does.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES)


def main() -> None:
    """A spawned worker's life."""
    _serve(*standard_streams())


def _serve(requests: IO[bytes], answers: IO[bytes], work: Callable[[Any], Any] | None = None) -> NoReturn:
    """Without `work`, that is the first request."""
    for number in (signal.SIGINT, signal.SIGTERM):  # the parent hears them too, and lets the job under way finish
        signal.signal(number, signal.SIG_IGN)
    waiting: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()
    become_worker()
    while True:
        try:
            item, result = pickle.loads(waiting.get()), None
            if work is None:
                work = item
            else:
                result = work(item)
            answer = cloudpickle.dumps((result, None))
        except Exception as error:
            answer = cloudpickle.dumps((None, error))
        item = result = None  # an idle worker holds no picture
        send(answers, answer)


def _listen(requests: IO[bytes], waiting: queue.SimpleQueue[bytes]) -> NoReturn:
    """The pipe closes with the parent, even after `kill -9`. The worker would otherwise go on writing files."""
    with contextlib.suppress(WorkerDiedError):
        while True:
            waiting.put(receive(requests))
    os._exit(0)


def _unpacked(answer: bytes) -> Any:
    result, error = pickle.loads(answer)
    if error is not None:
        raise error
    return result
