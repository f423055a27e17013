"""Running one function over many items on Ray Data.

Ray is set up through variables and global state. So unless the caller has initialised it, a child process drives it.
Ray's workers only pass items to a pool of their own, so that a picture which kills its process fails alone.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import logging
import os
import pickle
import secrets
import sys
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from underprint.batch.cores import Item, Result, in_pool, outcome_of
from underprint.batch.pool import Pool
from underprint.batch.process import WorkerDiedError
from underprint.errors import OptionError, UnderprintError
from underprint.extras import need_extra

Wave = list[bytes]
"""Pickled items. An outcome comes back pickled too, with its item's position."""

_ITEMS_A_WAVE = 20_000  # the driver holds one wave at a time
_ITEMS_A_TASK = 8
_RETRIES = 2


def on_ray(
    work: Callable[[Item], Result], items: Iterable[Item], *, one_machine_only: str | None = None
) -> Generator[tuple[Item, Result | UnderprintError]]:
    """Each item, in any order, with what `work` gave or raised. `work` must bear being run twice on an item.

    It uses the Ray that is already initialised, or the cluster that RAY_ADDRESS names, or else starts a private one.
    If there are several machines, `one_machine_only` is raised as the reason to refuse.
    """
    need_extra("ray", "working on Ray", "ray")
    driver, items = _Driver(cloudpickle.dumps(work), one_machine_only), iter(items)
    with contextlib.ExitStack() as stack:
        ask: Callable[[tuple[str, Any]], Any] = driver
        if not ("ray" in sys.modules and sys.modules["ray"].is_initialized()):
            ask = stack.enter_context(Pool(driver, 1, environment=ray_environment())).run
            stack.callback(ask, ("disconnect", None))
            ask(("connect", _cluster_address()))
        try:
            while wave := list(itertools.islice(items, _ITEMS_A_WAVE)):
                ask(("start", list(map(cloudpickle.dumps, wave))))
                while done := ask(("next", None)):
                    yield wave[done[0]], pickle.loads(done[1])
        except WorkerDiedError:
            raise UnderprintError("Ray's driver died; run this again to go on") from None


def _cluster_address() -> str | None:
    """With "local", `ray.init` would start a Ray of its own, and not a private one."""
    address = os.environ.get("RAY_ADDRESS")
    return address if address and address != "local" else None


def ray_environment() -> dict[str, str]:
    """The variables that Ray must see when it is imported."""
    # Under `uv run`, Ray would upload the working folder, which may hold the key's file.
    variables = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
    if _cluster_address():
        return variables
    # A Ray that we start ourselves stays on loopback, reports to nobody, and answers only to this run.
    return variables | {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }


@contextlib.contextmanager
def private_ray() -> Iterator[str]:
    """Start a Ray on this machine, and give its address. The process must have `ray_environment`."""
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    # `ray.init` starts an API server even with the dashboard and statistics off, and that server asks the clouds'
    # metadata addresses where it is running. Ray has no switch for this, and Ray Data does not need the server.
    class WithoutApiServer(Node):  # type: ignore[misc]
        def start_api_server(self, **_: object) -> None:
            pass

    if "start_api_server" not in Node.start_head_processes.__code__.co_names:
        raise UnderprintError("this Ray starts in a way that Underprint does not know; install 'underprint[ray]' again")
    settings = RayParams(include_dashboard=False, num_gpus=0, no_monitor=True)
    head = WithoutApiServer(settings, head=True, shutdown_at_exit=False, ray_init_cluster=True)
    try:
        yield head.gcs_address
    finally:
        head.kill_all_processes(check_alive=False, allow_graceful=True)


class _Driver:
    """Called with the name of a step and its argument, so that it works the same in this process and in a child."""

    def __init__(self, work: bytes, one_machine_only: str | None) -> None:
        self._work, self._one_machine_only = work, one_machine_only
        self._connection = contextlib.ExitStack()
        self._outcomes: Iterator[tuple[int, bytes]] = iter(())

    def __call__(self, request: tuple[str, Any]) -> Any:
        step, argument = request
        return getattr(self, f"_{step}")(argument)

    def _connect(self, address: str | None) -> None:
        import ray.data

        address = address or self._connection.enter_context(private_ray())
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except ConnectionError:
            raise OptionError(f"cannot reach Ray at {address}") from None
        self._connection.callback(ray.shutdown)
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        ray.data.DataContext.get_current().enable_progress_bars = False

    def _disconnect(self, _: None) -> None:
        self._outcomes = iter(())
        self._connection.close()

    def _start(self, wave: Wave) -> None:
        import ray.data

        if self._one_machine_only and sum(node["Alive"] for node in ray.nodes()) > 1:
            raise OptionError(self._one_machine_only)
        rows = [{"number": number, "item": item} for number, item in enumerate(wave)]
        tasks = max(4 * int(ray.cluster_resources().get("CPU", 1)), len(rows) // _ITEMS_A_TASK, 1)
        dataset = ray.data.from_items(rows, override_num_blocks=min(tasks, len(rows)))
        # Without this deprecated option, Ray Data retries for ever. The `ray` extra stops short of its removal.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            task = functools.partial(_run_batch, self._work, secrets.token_hex(8))
            dataset = dataset.map_batches(task, batch_size=None, max_retries=_RETRIES)
        self._outcomes = ((row["number"], row["outcome"]) for row in dataset.iter_rows())

    def _next(self, _: None) -> tuple[int, bytes] | None:
        import ray

        try:
            return next(self._outcomes, None)
        except ray.exceptions.RayError as error:
            raise UnderprintError(f"Ray gave up ({type(error).__name__}); run this again to go on") from error


def _run_batch(work: bytes, wave_id: str, batch: dict[str, Any]) -> dict[str, Any]:
    done = in_pool(_pool_for(work, wave_id), map(pickle.loads, batch["item"]))
    return {"number": batch["number"], "outcome": [cloudpickle.dumps(outcome) for _, outcome in done]}


@functools.lru_cache(maxsize=1)
def _pool_for(work: bytes, wave_id: str) -> Pool[Any, Any]:
    """It serves all of a wave's tasks that reach this worker, and ends when it is dropped."""
    return Pool(functools.partial(outcome_of, pickle.loads(work)), 1)
