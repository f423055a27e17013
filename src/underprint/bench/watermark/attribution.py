"""Who the ledger names when a copy is shown among other pictures, or is reworked and delivered again."""

from __future__ import annotations

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.random import Generator

from underprint.bench.watermark.common import Table, bench_key
from underprint.bench.watermark.edits import Edit, chain, compress, crop, resize, resized, unedited
from underprint.bench.watermark.sample import Sample
from underprint.bench.watermark.wild import bystander, paste, profile_grid
from underprint.errors import AlreadyMarkedError, CapacityError
from underprint.keys import Key
from underprint.ledger import Ledger
from underprint.pictures import Pixels, Raster, read
from underprint.pictures.pillow_images import saved

Outcome = tuple[str, bool]  # a row of the table, and whether it came true

_ON_A_PAGE = 6
_FRAME = 30
_CELL, _GUTTER = (500, 380), 20
_SECOND_RECIPIENT = "second recipient"


def _half_on_another(picture: Pixels, draw: Generator) -> Pixels:
    height, width = picture.shape[:2]
    page = bystander((width, height), draw)
    paste(page, picture[:, width // 4 : 3 * width // 4], width // 4, 0)
    return compress(85)(page, draw)


def _mirror(picture: Pixels, _: Generator) -> Pixels:
    return picture[:, ::-1]


_LAYOUTS: tuple[Edit, ...] = (_half_on_another, profile_grid)
_LEAKS = (chain(resize(0.8), compress(80)), chain(crop(0.6), compress(85)))
# What is done to a copy before it is delivered again, and what would put the first mark back in view.
_REWORKS: tuple[tuple[Edit, Edit], ...] = (
    (crop(0.7), unedited),
    (
        lambda picture, _: np.pad(picture, ((_FRAME, _FRAME), (_FRAME, _FRAME), (0, 0)), constant_values=255),
        lambda picture, _: picture[_FRAME:-_FRAME, _FRAME:-_FRAME],
    ),
    (_mirror, _mirror),
    (lambda picture, _: np.rot90(picture), lambda picture, _: np.rot90(picture, -1)),
    (resize(2), resize(0.5)),
)


def attribution(sample: Sample) -> Table:
    outcomes = defaultdict(list)
    for group in sample.in_groups(_ON_A_PAGE, _outcomes):
        for row, came_true in group:
            outcomes[row].append(came_true)
    return {row: {"%": 100 * float(np.mean(each)), "trials": len(each)} for row, each in sorted(outcomes.items())}


def _outcomes(number: int, pictures: list[Pixels]) -> list[Outcome]:
    with tempfile.TemporaryDirectory() as folder, Ledger(Path(folder, "ledger.db")) as ledger:
        agency, copies, outcomes = _Agency(ledger, bench_key(number), np.random.default_rng(number)), {}, []
        for index, picture in enumerate(pictures):
            copy = agency.delivered(picture, recipient := f"recipient {index}")
            outcomes.append(("first delivery: refused", copy is None))
            if copy is not None:
                copies[recipient] = copy
                outcomes += [*agency.among_others(copy, recipient), *agency.delivered_again(copy)]
        return [*outcomes, *agency.on_one_page(copies)]


class _Agency:
    def __init__(self, ledger: Ledger, key: Key, draw: Generator) -> None:
        self._ledger, self._key, self._draw = ledger, key, draw

    def delivered(self, picture: Pixels, recipient: str, *, replace: bool = False) -> Pixels | None:
        """The recipient's copy, or None if it is refused."""
        file = saved(Raster(np.ascontiguousarray(picture)), "BMP")
        try:
            return read(self._ledger.mark(file, self._key, recipient=recipient, replace=replace).data).raster.colour
        except (AlreadyMarkedError, CapacityError):
            return None

    def among_others(self, copy: Pixels, recipient: str) -> Iterator[Outcome]:
        for layout in _LAYOUTS:
            trace = self._ledger.trace(layout(copy, self._draw), self._key)
            yield "among other pictures: id read", trace.detection.payload is not None
            if trace.detection.payload is not None:
                yield "among other pictures: recipient named, of those read", trace.recipient == recipient

    def delivered_again(self, copy: Pixels) -> Iterator[Outcome]:
        for rework, undo in _REWORKS:
            reworked = rework(copy, self._draw)
            yield "reworked copy: a second mark refused", self.delivered(reworked, _SECOND_RECIPIENT) is None
            second = self.delivered(reworked, _SECOND_RECIPIENT, replace=True)
            yield "reworked copy: replacing its mark refused", second is None
            for leak in _LEAKS:
                named = set() if second is None else self._named(chain(undo, leak)(second, self._draw))
                yield "replaced mark: new recipient named", _SECOND_RECIPIENT in named
                yield "replaced mark: somebody else named", bool(named - {_SECOND_RECIPIENT})

    def on_one_page(self, copies: Mapping[str, Pixels]) -> Iterator[Outcome]:
        """Up to six copies in a grid of nine, whose other cells hold unmarked photos."""
        pitch = np.add(_CELL, _GUTTER)
        page = np.full((*(3 * pitch[::-1]), 3), 255, np.uint8)
        tiles = [*copies.values(), *(bystander(_CELL, self._draw) for _ in range(9 - len(copies)))]
        for place, tile in zip(self._draw.permutation(9), tiles, strict=True):
            factor = min(np.divide(_CELL, tile.shape[1::-1]))
            paste(page, resized(tile, factor, factor), *(pitch * divmod(place, 3) + _GUTTER // 2))
        named = self._named(compress(85)(page, self._draw))
        yield from (("page of six: recipient named", recipient in named) for recipient in copies)
        yield "page of six: somebody else named", bool(named - set(copies))

    def _named(self, suspect: Pixels) -> set[str]:
        return {trace.recipient for trace in self._ledger.trace_all(suspect, self._key) if trace.recipient}
