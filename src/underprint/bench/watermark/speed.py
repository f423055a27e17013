"""Processor time on one thread, beside the peers and in one run."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import cv2
import numpy as np

from underprint.bench.watermark.common import Table, squashed
from underprint.bench.watermark.tools import Tool
from underprint.errors import CapacityError
from underprint.pictures import Pixels

Result = TypeVar("Result")

_SIZES = {"640x480": ((480, 640), 15), "12 megapixels": ((3000, 4000), 3)}
_TOO_SLOW_WHEN_LARGE = ("rivaGan", "blind-watermark")


def speed(tools: Mapping[str, Tool], pictures: Sequence[Pixels]) -> Table:
    """Median milliseconds. The tools take turns on each picture, so that a busy machine slows all alike."""
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def timed(row: str, name: str, call: Callable[..., Result], *arguments: object) -> Result:
        start = time.process_time()
        result = call(*arguments)
        times[row][name].append(1e3 * (time.process_time() - start))
        return result

    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    for label, (size, count) in _SIZES.items():
        for picture in (squashed(picture, size) for picture in pictures[:count]):
            for name, tool in tools.items():
                if size[0] > 1000 and name in _TOO_SLOW_WHEN_LARGE:
                    continue
                try:
                    marked = timed(f"mark, {label}", name, tool.mark, picture, tool.payload(0), 0)
                except CapacityError:
                    continue
                timed(f"detect marked, {label}", name, tool.read, marked, 0)
                timed(f"detect unmarked, {label}", name, tool.read, picture, 0)
    cv2.setNumThreads(threads)
    return {row: {name: float(np.median(each)) for name, each in columns.items()} for row, columns in times.items()}
