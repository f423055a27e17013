"""Running one function over many items, on every core of this machine."""

from __future__ import annotations

import ctypes
import itertools
import multiprocessing
import os
import platform
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

import cv2
from threadpoolctl import threadpool_limits

from underprint.errors import OptionError, PictureError, UnderprintError, cause_of

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD = 8  # items handed out for each worker, so that one slow picture does not idle the rest
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_KEPT_BYTES = 1 << 29

_work: Callable[[Any], Any]


def on_every_core(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Generator[tuple[Item, Result | UnderprintError]]:
    """Each item, in order, with what `work` gave or raised. Only a few items are held at a time.

    `work` must survive pickling.
    """
    if workers is not None and workers < 1:
        raise OptionError(f"the number of workers is at least 1, not {workers}")
    items = iter(items)
    first = list(itertools.islice(items, 2))
    if len(first) < 2:
        yield from ((item, outcome_of(work, item)) for item in first)
        return
    if workers is None:
        from loky import cpu_count  # unlike os.cpu_count, it heeds affinity and a container's quota

        workers = int(cpu_count())
    first += itertools.islice(items, max(0, workers - len(first)))
    yield from in_workers(work, itertools.chain(first, items), min(workers, len(first)))


def in_workers(
    work: Callable[[Item], Result], items: Iterator[Item], workers: int
) -> Generator[tuple[Item, Result | UnderprintError]]:
    """As `on_every_core`, but never in this process. If a worker dies, what was under way is run again, each alone."""
    while unfinished := (yield from _until_a_worker_dies(work, items, workers)):
        for item in unfinished:
            if (yield from _until_a_worker_dies(work, iter([item]), 1)):
                yield item, PictureError("the worker died twice on this picture, perhaps for lack of memory")


def outcome_of(work: Callable[[Item], Result], item: Item) -> Result | UnderprintError:
    """An error is given back rather than raised, and always as one of ours, which can be pickled."""
    try:
        return work(item)
    except UnderprintError as error:
        return error
    except Exception as error:
        return UnderprintError(cause_of(error))


def become_worker() -> None:
    """Fit this process for a life of one picture after another on one core."""
    cv2.setNumThreads(1)
    threadpool_limits(1)
    if platform.libc_ver()[0] == "glibc":
        # Reuse the last picture's memory. Fresh pages from the kernel cost as much as decoding does.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES)


def _until_a_worker_dies(
    work: Callable[[Item], Result], items: Iterator[Item], workers: int
) -> Generator[tuple[Item, Result | UnderprintError], None, list[Item]]:
    """Returns the items that were then under way, or none once all are done."""
    # A fork starts at once, but is safe only while no other thread can be holding a lock.
    can_fork = sys.platform == "linux" and threading.active_count() == 1 and "torch" not in sys.modules
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork" if can_fork else "spawn"), _start, (work,))
    waiting: deque[Item] = deque()
    futures: deque[Future[Any]] = deque()
    try:
        while True:
            for item in itertools.islice(items, workers * _AHEAD - len(waiting)):
                waiting.append(item)
                futures.append(pool.submit(_run, item))
            if not waiting:
                return []
            outcome = futures.popleft().result()
            yield waiting.popleft(), outcome
    except BrokenProcessPool:
        return list(waiting)
    finally:
        pool.shutdown(cancel_futures=True)
        cv2.setNumThreads(threads)


def _start(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too, and winds the pool down
    threading.Thread(target=_die_with_parent, daemon=True).start()
    become_worker()


def _die_with_parent() -> None:
    """After `kill -9`, workers would otherwise go on writing, and then wait for ever."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _run(item: object) -> object:
    return outcome_of(_work, item)
