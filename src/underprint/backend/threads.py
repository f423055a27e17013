"""Keeping BLAS to one thread while a mark is made or read.

Its products here are small: more threads only wait for each other, badly so on a busy machine, and they round
differently, which would make the marked pixels depend on the number of cores.
"""

from __future__ import annotations

import contextlib
import functools
import threading

from threadpoolctl import ThreadpoolController


@functools.cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _OneBlasThread(contextlib.ContextDecorator):
    """The limit is the whole process's, so the first caller in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self._lock, self._callers, self._limit = threading.Lock(), 0, contextlib.ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._callers == 0:
                self._limit.enter_context(_libraries().limit(limits=1))
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if self._callers == 0:
                self._limit.close()


one_blas_thread = _OneBlasThread()
