"""The benchmark's parts, on one folder."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from underprint.bench.watermark import calibration
from underprint.bench.watermark.attribution import attribution
from underprint.bench.watermark.common import Table, bench_key, load, picture_paths
from underprint.bench.watermark.edits import GROUPS, Edit
from underprint.bench.watermark.peers import installed_peers
from underprint.bench.watermark.quality import quality
from underprint.bench.watermark.robustness import Groups, capacity, robustness
from underprint.bench.watermark.sample import Sample
from underprint.bench.watermark.speed import speed
from underprint.bench.watermark.startup import startup
from underprint.bench.watermark.tools import Tool, Watermark, other_tool, underprint_tool
from underprint.bench.watermark.wild import WILD
from underprint.errors import OptionError
from underprint.pictures import StrPath
from underprint.watermark.options import Marking, MarkOptions

if TYPE_CHECKING:
    from underprint.bench.watermark.security import Collection

CAPACITY_PSNR = 42.0

_HELD_PICTURES = 40
_MOST_COLLECTED = 1000


@dataclass(frozen=True)
class Study:
    """The attributes follow the options of `underprint bench watermark`, and `parts` measures.

    Attributes:
        groups: the names of the built-in groups of edits to use.
        own_edits, own_watermarks: the caller's, by the names that the tables are to give them.
    """

    folder: StrPath
    count: int | None = 40
    side: int | None = None
    payload_bytes: int = 8
    psnr: float | None = None
    effort: int | None = None
    strong: bool = False
    fresh: bool = False
    quick: bool = False
    groups: Sequence[str] = ("everyday", "hard")
    own_edits: Mapping[str, Edit] = field(default_factory=dict)
    own_watermarks: Mapping[str, Watermark] = field(default_factory=dict)
    peers: bool = True
    null_tests: int = 100_000
    collection_folder: Path | None = None
    workers: int | None = None

    def __post_init__(self) -> None:
        for name in ("count", "side", "null_tests", "workers"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise OptionError(f"{value} is too few", hint=f"{{{name}}} is at least 1")
        for name, edit in self.own_edits.items():
            if not callable(edit):
                raise OptionError(f"the edit {name} is not a function")
        Marking(self.psnr, effort=self.effort)  # refuses a bad one now, and not in each worker

    def parts(self) -> dict[str, Callable[[], Table]]:
        return {
            "robustness": lambda: robustness(self._tools(self.psnr), self._sample, self._groups()),
            "capacity": lambda: capacity(self._tools(self.psnr or CAPACITY_PSNR), self._sample, self._groups()),
            "quality": lambda: quality(self._tools(self.psnr), self._sample),
            "attribution": lambda: attribution(self._sample),
            "speed": self._speed,
            "startup": lambda: startup(self._sample.held(1)[0]),
            "calibration": lambda: calibration.over_keys(self._sample.held(_HELD_PICTURES), self.null_tests),
            "lone-keys": lambda: calibration.under_lone_keys(self._sample.held(_HELD_PICTURES)),
            "forgery": self._forgery,
            "removal": self._removal,
            "regeneration": self._regeneration,
        }

    @functools.cached_property
    def _sample(self) -> Sample:
        return Sample(picture_paths(Path(self.folder), self.count), self.side, self.workers)

    def _groups(self) -> Groups:
        known = GROUPS | {"wild": WILD}
        if unknown := [name for name in self.groups if name not in known]:
            raise OptionError(f"the groups of edits are {', '.join(known)}, not {unknown[0]!r}")
        groups: Groups = {name: known[name] for name in self.groups}
        if taken := [name for group in groups.values() for name in group if name in self.own_edits]:
            raise OptionError(f"a built-in edit is already called {taken[0]!r}; give yours another name")
        return {**groups, "own": self.own_edits} if self.own_edits else groups

    def _tools(self, psnr: float | None) -> dict[str, Tool]:
        switches = [name for name in ("strong", "fresh", "quick") if getattr(self, name)]
        marking = MarkOptions(psnr=psnr, effort=self.effort, strong=self.strong, fresh=self.fresh)
        others = {**(installed_peers() if self.peers else {}), **self.own_watermarks}
        return {
            ", ".join(["Underprint", *switches]): underprint_tool(self.payload_bytes, marking, {"quick": self.quick}),
            **{name: other_tool(watermark, psnr) for name, watermark in others.items()},
        }

    def _speed(self) -> Table:
        """The default is always timed too. Scaling another tool's mark to a PSNR would add to its time."""
        default = {"Underprint": underprint_tool(self.payload_bytes, {}, {})}
        return speed(default | self._tools(None), self._sample.held(_HELD_PICTURES))

    @functools.cached_property
    def _collection(self) -> Collection:
        from underprint.bench.watermark.security import Collection

        if self.collection_folder is None:
            raise OptionError(
                "attacks need other pictures for the attacker to collect", hint="name them in {collection}"
            )
        return Collection(bench_key(0), load(picture_paths(self.collection_folder, _MOST_COLLECTED)))

    def _forgery(self) -> Table:
        from underprint.bench.watermark.security import forgery

        return forgery(self._collection, self._sample.held())

    def _removal(self) -> Table:
        from underprint.bench.watermark.security import removal

        return removal(self._collection, self._sample.held())

    def _regeneration(self) -> Table:
        from underprint.bench.watermark.security import regeneration

        return regeneration(self._sample.held())
