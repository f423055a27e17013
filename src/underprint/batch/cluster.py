"""Running one function over many items on Ray Data."""

from __future__ import annotations

import itertools
import logging
import os
import pickle
import secrets
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

from underprint.batch.cores import Item, Result, become_worker, in_workers, outcome_of
from underprint.errors import OptionError, UnderprintError
from underprint.extras import need_extra

_ITEMS_A_WAVE = 20_000  # the driver holds one wave at a time
_ITEMS_A_TASK = 8
_RETRIES = 2

# A Ray that we start ourselves stays on loopback, reports to nobody, and answers only to this run.
_PRIVATE_RAY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
}


def on_ray(
    work: Callable[[Item], Result], items: Iterable[Item], *, one_machine_only: str | None = None
) -> Generator[tuple[Item, Result | UnderprintError]]:
    """Each item, in any order, with what `work` gave or raised. `work` must bear being run twice on an item.

    It uses the Ray that is already initialised, or the cluster that RAY_ADDRESS names, or else starts a private one.
    If there are several machines, `one_machine_only` is raised as the reason to refuse.
    """
    with connected() as ray:
        if one_machine_only and sum(node["Alive"] for node in ray.nodes()) > 1:
            raise OptionError(one_machine_only)
        items = iter(items)
        while wave := dict(enumerate(itertools.islice(items, _ITEMS_A_WAVE))):
            try:
                yield from _run_wave(ray, work, wave, shielded=False)
            except ray.exceptions.RayError:
                # Some picture kills whoever takes it. The rest go through child processes, which will single it out.
                try:
                    yield from _run_wave(ray, work, wave, shielded=True)
                except ray.exceptions.RayError as error:
                    raise UnderprintError(f"Ray gave up ({type(error).__name__}); run this again to go on") from error


def _run_wave(
    ray: Any, work: Callable[[Item], Result], wave: dict[int, Item], *, shielded: bool
) -> Iterator[tuple[Item, Result | UnderprintError]]:
    """Items leave `wave` as their outcomes are given."""

    def run(batch: dict[str, Any]) -> dict[str, Any]:
        become_worker()
        items = map(pickle.loads, batch["item"])
        done = in_workers(work, items, 1) if shielded else ((item, outcome_of(work, item)) for item in items)
        return {"number": batch["number"], "outcome": [pickle.dumps(outcome) for _, outcome in done]}

    rows = [{"number": number, "item": pickle.dumps(item)} for number, item in wave.items()]
    tasks = max(4 * int(ray.cluster_resources().get("CPU", 1)), len(rows) // _ITEMS_A_TASK, 1)
    dataset = ray.data.from_items(rows, override_num_blocks=min(tasks, len(rows)))
    # Without this deprecated option, Ray Data retries for ever. The `ray` extra stops short of its removal.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        dataset = dataset.map_batches(run, batch_size=None, max_retries=_RETRIES)
    for row in dataset.iter_rows():
        yield wave.pop(row["number"]), pickle.loads(row["outcome"])


@contextmanager
def connected() -> Iterator[Any]:
    """The `ray` module, initialised for as long as the block lasts."""
    need_extra("ray", "--ray", "ray")
    address = os.environ.get("RAY_ADDRESS")
    # Ray reads these on import. Under `uv run` it would upload the working folder, which may hold the key's file.
    for name, value in {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0", **({} if address else _PRIVATE_RAY)}.items():
        os.environ.setdefault(name, value)
    import ray.data

    if ray.is_initialized():
        yield ray
        return
    private: dict[str, Any] = {} if address else {"include_dashboard": False, "num_gpus": 0}
    try:
        # Even with the dashboard and statistics off, Ray's API server probes the clouds' metadata addresses.
        # Ray has no switch for that, and Ray Data does not need the server.
        with mock.patch("ray._private.node.Node.start_api_server"):
            ray.init(address or "local", logging_level=logging.ERROR, log_to_driver=False, **private)
    except ConnectionError as error:
        raise OptionError(f"cannot reach Ray at {address}") from error
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    ray.data.DataContext.get_current().enable_progress_bars = False
    try:
        yield ray
    finally:
        ray.shutdown()
