"""A child process that answers each message with one message. Both are plain bytes, with their length before them."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from typing import IO

from underprint.errors import UnderprintError

_LENGTH_BYTES = 8
_PIPE_BYTES = 1 << 20


class WorkerDiedError(UnderprintError):
    """A child process ended, or stopped making sense, before it had answered."""

    def __init__(self, cause: str = "the worker died, perhaps for lack of memory") -> None:
        super().__init__(cause)


class _Fork:
    """As much of `subprocess.Popen` as is needed, for a forked child."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._status: int | None = None

    def poll(self) -> int | None:
        return self._reap(os.WNOHANG)

    def wait(self) -> int | None:
        return self._reap(0)

    def kill(self) -> None:
        if self._status is None:
            os.kill(self._pid, signal.SIGKILL)

    def _reap(self, flags: int) -> int | None:
        if self._status is None and (ended := os.waitpid(self._pid, flags))[0]:
            self._status = ended[1]
        return self._status


class Process:
    def __init__(self, child: subprocess.Popen[bytes] | _Fork, requests: IO[bytes], answers: IO[bytes]) -> None:
        self._child, self._requests, self._answers = child, requests, answers
        if sys.platform == "linux":
            import fcntl

            # With the usual 64 kB, a camera's picture crosses in fifty turns, and each waits for a core.
            for pipe in (requests, answers):
                with contextlib.suppress(OSError):
                    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    @classmethod
    def spawn(cls, module: str, environment: Mapping[str, str]) -> Process:
        """A new interpreter that calls the module's `main`. It inherits no memory, and only this `environment`."""
        child = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {module} import main; main()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**environment, "PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
            process_group=0,  # Ctrl-C is for the parent
        )
        assert child.stdin and child.stdout
        return cls(child, child.stdin, child.stdout)

    @classmethod
    def fork(cls, serve: Callable[[IO[bytes], IO[bytes]], object]) -> Process:
        """A copy of this process that calls `serve` with its requests and its answers."""
        (request_in, request_out), (answer_in, answer_out) = os.pipe(), os.pipe()
        if pid := os.fork():
            os.close(request_in)
            os.close(answer_out)
            return cls(_Fork(pid), os.fdopen(request_out, "wb"), os.fdopen(answer_in, "rb"))
        try:
            os.close(request_out)
            os.close(answer_in)
            serve(os.fdopen(request_in, "rb"), os.fdopen(answer_out, "wb"))
        finally:
            os._exit(1)

    def ask(self, request: bytes, *, seconds: float | None = None, most_bytes: int = sys.maxsize) -> bytes:
        """The answer. If there is none within the limits, the process is ended."""
        overran = threading.Event()

        def give_up() -> None:
            overran.set()
            self._child.kill()

        timer = threading.Timer(seconds or 0, give_up)
        if seconds is not None:
            timer.start()
        try:
            send(self._requests, request)
            return receive(self._answers, most_bytes)
        except BaseException as error:
            self.close()
            if isinstance(error, OSError | WorkerDiedError):
                raise (TimeoutError if overran.is_set() else WorkerDiedError)() from None
            raise
        finally:
            timer.cancel()

    def is_alive(self) -> bool:
        if self._child.poll() is not None:
            self.close()
        return not self._answers.closed

    def close(self) -> None:
        self._child.kill()
        self._child.wait()
        self._answers.close()
        with contextlib.suppress(OSError):
            self._requests.close()


def standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """A spawned child's requests and answers. Whatever it prints from now on goes to stderr."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, answers


def send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(_LENGTH_BYTES))
    pipe.write(message)
    pipe.flush()


def receive(pipe: IO[bytes], most_bytes: int = sys.maxsize) -> bytes:
    head = pipe.read(_LENGTH_BYTES)
    length = int.from_bytes(head)
    if len(head) < _LENGTH_BYTES or length > most_bytes or len(message := pipe.read(length)) < length:
        raise WorkerDiedError
    return message
