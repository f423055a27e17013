"""Running one function over many items on Ray Data."""

from __future__ import annotations

import importlib.util
import itertools
import logging
import os
import pickle
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

from underprint.batch.cores import Item, Result, become_worker, outcome_of
from underprint.errors import OptionError, UnderprintError

_ITEMS_A_WAVE = 20_000  # the driver holds one wave at a time
_ITEMS_A_TASK = 8
_RETRIES = 3

_PRIVATE_RAY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}  # on loopback, and silent


def on_ray(
    work: Callable[[Item], Result], items: Iterable[Item], *, one_machine_only: str | None = None
) -> Generator[tuple[Item, Result | UnderprintError]]:
    """Each item, in any order, with what `work` gave or raised. `work` must bear being run twice on an item.

    It uses the Ray that is already initialised, or the cluster that RAY_ADDRESS names, or else starts a private one.
    If there are several machines, `one_machine_only` is raised as the reason to refuse.
    """

    def run(batch: dict[str, Any]) -> dict[str, Any]:
        become_worker()
        outcomes = [outcome_of(work, pickle.loads(item)) for item in batch["item"]]
        return {"number": batch["number"], "outcome": [pickle.dumps(outcome) for outcome in outcomes]}

    with connected() as ray:
        if one_machine_only and sum(node["Alive"] for node in ray.nodes()) > 1:
            raise OptionError(one_machine_only)
        items, cores = iter(items), max(1, int(ray.cluster_resources().get("CPU", 1)))
        while wave := list(itertools.islice(items, _ITEMS_A_WAVE)):
            rows = [{"number": number, "item": pickle.dumps(item)} for number, item in enumerate(wave)]
            tasks = min(len(wave), max(4 * cores, len(wave) // _ITEMS_A_TASK))
            dataset = ray.data.from_items(rows, override_num_blocks=tasks)
            try:
                for row in dataset.map_batches(run, batch_size=None, max_retries=_RETRIES).iter_rows():
                    yield wave[row["number"]], pickle.loads(row["outcome"])
            except ray.exceptions.RayError as error:
                raise UnderprintError(f"Ray gave up ({type(error).__name__}); run this again to go on") from error


@contextmanager
def connected() -> Iterator[Any]:
    """The `ray` module, initialised for as long as the block lasts."""
    if importlib.util.find_spec("ray") is None:
        raise OptionError("this needs Ray; install it with: pip install 'underprint[ray]'")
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
