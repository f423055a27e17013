"""The pictures that a run measures on, and the workers that share them out."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from underprint.batch.cores import on_every_core
from underprint.bench.watermark.common import load, squashed
from underprint.bench.watermark.edits import fitted
from underprint.bench.watermark.tools import Tool
from underprint.errors import OptionError, UnderprintError
from underprint.pictures import Pixels

Result = TypeVar("Result")
Group = tuple[int, Sequence[Path]]  # its number, and its files


@dataclass(frozen=True)
class Sample:
    """Attributes:
    side: larger pictures are shrunk until this is their longer side.
    workers: None for one on each core. With 1, all is done in this process, as a model on a GPU needs.
    """

    paths: Sequence[Path]
    side: int | None = None
    workers: int | None = None

    def each(
        self, tools: Mapping[str, Tool], measure: Callable[[Tool, int, Pixels], Result]
    ) -> dict[str, list[Result]]:
        """For each tool, `measure(tool, number, picture)` on each picture that can be read."""
        rows = self.in_groups(1, lambda number, pictures: [measure(tool, number, *pictures) for tool in tools.values()])
        return {name: [row[column] for row in rows] for column, name in enumerate(tools)}

    def in_groups(self, size: int, measure: Callable[[int, list[Pixels]], Result]) -> list[Result]:
        """`measure(number, pictures)` for up to `size` pictures at a time."""
        groups = list(enumerate(self.paths[start : start + size] for start in range(0, len(self.paths), size)))
        work = functools.partial(_measured, measure, self.side)
        outcomes: Iterable[tuple[Group, list[Result] | UnderprintError]]
        if self.workers == 1:
            outcomes = ((group, work(group)) for group in groups)
        else:
            outcomes = on_every_core(work, groups, self.workers)
        results: list[Result] = []
        for (_, paths), outcome in tqdm(outcomes, total=len(groups), disable=None, leave=False):
            if isinstance(outcome, UnderprintError):
                raise outcome.about(paths[0])
            results += outcome
        return _unless_empty(results)

    def held(self, most: int | None = None) -> list[Pixels]:
        """The pictures at one small size, so that many fit in memory."""
        return _unless_empty([squashed(picture, (480, 640)) for picture in load(self.paths[:most])])


def _measured(measure: Callable[[int, list[Pixels]], Result], side: int | None, group: Group) -> list[Result]:
    number, paths = group
    pictures = [fitted(picture, side) if side else picture for picture in load(paths)]
    return [measure(number, pictures)] if pictures else []


def _unless_empty(results: list[Result]) -> list[Result]:
    if not results:
        raise OptionError("the folder holds no picture that can be read")
    return results
