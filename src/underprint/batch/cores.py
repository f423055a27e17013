"""Running one function over many items, on every core of this machine."""

from __future__ import annotations

import functools
import itertools
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

from underprint.errors import OptionError, PictureError, UnderprintError, cause_of

if TYPE_CHECKING:
    from underprint.batch.pool import Pool

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD = 8  # items handed out for each worker, so that one slow picture does not idle the rest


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
    from underprint.batch.pool import Pool, cores

    workers = workers or cores()
    first += itertools.islice(items, max(0, workers - len(first)))
    with Pool(functools.partial(outcome_of, work), min(workers, len(first)), fork=True) as pool:
        yield from in_pool(pool, itertools.chain(first, items))


def in_pool(
    pool: Pool[Item, Result | UnderprintError], items: Iterator[Item]
) -> Generator[tuple[Item, Result | UnderprintError]]:
    """Each item, in order, with its outcome. One whose worker dies is run again, with the memory all to itself."""
    from concurrent.futures import Future, ThreadPoolExecutor, wait

    from underprint.batch.process import WorkerDiedError

    threads = ThreadPoolExecutor(pool.size)
    started: deque[tuple[Item, Future[Result | UnderprintError]]] = deque()
    try:
        while True:
            for item in itertools.islice(items, pool.size * _AHEAD - len(started)):
                started.append((item, threads.submit(pool.run, item)))
            if not started:
                return
            item, future = started.popleft()
            if isinstance(future.exception(), WorkerDiedError):
                wait(other for _, other in started)
                future = threads.submit(pool.run, item)
            if isinstance(future.exception(), WorkerDiedError):
                yield item, PictureError("the worker died twice on this picture, perhaps for lack of memory")
            else:
                yield item, future.result()
    finally:
        threads.shutdown(cancel_futures=True)


def outcome_of(work: Callable[[Item], Result], item: Item) -> Result | UnderprintError:
    """An error is given back rather than raised, and always as one of ours, which can be pickled."""
    try:
        return work(item)
    except UnderprintError as error:
        return error
    except Exception as error:
        return UnderprintError(cause_of(error))
