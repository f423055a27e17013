"""How fast batches of tensors are marked and read on a device, beside the same pictures as arrays."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor

from underprint.bench.tables import Table
from underprint.bench.watermark.common import bench_key, marked_or_none
from underprint.training.folder import PicturePool
from underprint.watermark.api import detect
from underprint.watermark.tensors import mark_each

_REPEATS = 3
_SEARCHED = 4  # an unmarked picture gets the whole search, which is slow
_PAYLOAD = b"order-42"


def tensor_timings(folder: Path, batches: Sequence[tuple[int, int]], device: torch.device) -> Table:
    rows = []
    for count, side in batches:
        squares = PicturePool.from_folder(folder, side, limit=count).squares
        rows += _rows(squares[torch.arange(count) % len(squares)], device)
    columns = ["Job", "Batch", "Read, %", "Clock, ms", "Processor, ms", "As arrays: clock, ms"]
    note = f"For each picture, as the best of {_REPEATS} after a first run. The payload is {len(_PAYLOAD)} bytes."
    return Table("Tensor batches", columns, rows, note)


def _rows(squares: Tensor, device: torch.device) -> list[list[object]]:
    key, timed = bench_key(0), functools.partial(_milliseconds, device)
    batch, arrays = squares.to(device) / 255, list(squares[:_SEARCHED].permute(0, 2, 3, 1).contiguous().numpy())
    marked = mark_each(batch, key, payload=_PAYLOAD)[0]
    marked_arrays = list((marked[:_SEARCHED] * 255).round().byte().permute(0, 2, 3, 1).contiguous().cpu().numpy())
    read = 100 * sum(result.payload == _PAYLOAD for result in detect(marked, key)) / len(marked)
    jobs: dict[str, tuple[Tensor, Callable[[], object], Callable[[], object] | None]] = {
        "mark": (
            batch,
            lambda: mark_each(batch, key, payload=_PAYLOAD),
            lambda: [marked_or_none(array, key, _PAYLOAD) for array in arrays],
        ),
        "mark, fresh": (batch, lambda: mark_each(batch, key, payload=_PAYLOAD, fresh=True), None),
        "detect marked": (marked, lambda: detect(marked, key), lambda: [detect(each, key) for each in marked_arrays]),
        "detect unmarked": (
            batch[:_SEARCHED],
            lambda: detect(batch[:_SEARCHED], key),
            lambda: [detect(array, key) for array in arrays],
        ),
    }
    return [
        [
            job,
            "x".join(map(str, tensor.shape)),
            read if job == "detect marked" else "",
            *timed(on_tensors, len(tensor)),
            timed(on_arrays, len(arrays))[0] if on_arrays else "",
        ]
        for job, (tensor, on_tensors, on_arrays) in jobs.items()
    ]


def _milliseconds(device: torch.device, call: Callable[[], object], pictures: int) -> tuple[float, float]:
    """By the clock and of processor time, for each picture."""
    runs = []
    for _ in range(1 + _REPEATS):
        clock, processor = time.perf_counter(), time.process_time()
        call()
        torch.get_device_module(device).synchronize()
        runs.append((time.perf_counter() - clock, time.process_time() - processor))
    clock, processor = min(runs[1:])
    return 1000 * clock / pictures, 1000 * processor / pictures
