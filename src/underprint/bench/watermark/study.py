"""The benchmark's parts, on one folder."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from underprint.bench.watermark import calibration
from underprint.bench.watermark.common import Table, bench_key, load, picture_paths, squashed
from underprint.bench.watermark.quality import quality
from underprint.bench.watermark.robustness import by_tool, robustness
from underprint.bench.watermark.speed import speed
from underprint.bench.watermark.tools import Tool, installed_peers, underprint_tool
from underprint.errors import OptionError
from underprint.pictures import Pixels

if TYPE_CHECKING:
    from underprint.bench.watermark.security import Collection

_HELD_PICTURES = 40
_MOST_COLLECTED = 1000


@dataclass(frozen=True)
class Study:
    """Attributes follow the options of `underprint bench watermark`."""

    folder: Path
    count: int | None
    payload_bytes: int
    psnr: float | None
    effort: int | None
    groups: Sequence[str]
    peers: bool
    null_tests: int
    collection_folder: Path | None

    def parts(self) -> dict[str, Callable[[], Table]]:
        return {
            "robustness": lambda: self._each_tool(lambda tool: robustness(tool, load(self._paths), self.groups)),
            "quality": lambda: self._each_tool(lambda tool: quality(tool, load(self._paths))),
            "speed": lambda: speed(self._tools, self._held(_HELD_PICTURES)),
            "calibration": lambda: calibration.over_keys(self._held(_HELD_PICTURES), self.null_tests),
            "lone-keys": lambda: calibration.under_lone_keys(self._held(_HELD_PICTURES)),
            "forgery": self._forgery,
            "removal": self._removal,
            "regeneration": self._regeneration,
        }

    @functools.cached_property
    def _paths(self) -> list[Path]:
        return picture_paths(self.folder, self.count)

    @functools.cached_property
    def _tools(self) -> dict[str, Tool]:
        ours = {"Underprint": underprint_tool(self.payload_bytes, self.psnr, self.effort)}
        return ours | installed_peers() if self.peers else ours

    def _each_tool(self, measure: Callable[[Tool], dict[str, float]]) -> Table:
        return by_tool({name: measure(tool) for name, tool in self._tools.items()})

    def _held(self, most: int | None = None) -> list[Pixels]:
        """The pictures at one small size, so that many fit in memory."""
        if pictures := [squashed(picture, (480, 640)) for picture in load(self._paths[:most])]:
            return pictures
        raise OptionError(f"{self.folder} holds no picture that can be read")

    @functools.cached_property
    def _collection(self) -> Collection:
        from underprint.bench.watermark.security import Collection

        if self.collection_folder is None:
            raise OptionError("attacks need other pictures for the attacker to collect; add --collection FOLDER")
        return Collection(bench_key(0), load(picture_paths(self.collection_folder, _MOST_COLLECTED)))

    def _forgery(self) -> Table:
        from underprint.bench.watermark.security import forgery

        return forgery(self._collection, self._held())

    def _removal(self) -> Table:
        from underprint.bench.watermark.security import removal

        return removal(self._collection, self._held())

    def _regeneration(self) -> Table:
        from underprint.bench.watermark.security import regeneration

        return regeneration(self._held())
