"""The shipped methods, measured through the public calls: each picture is hidden in the one before it."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from underprint.bench.tables import Table
from underprint.bench.udh import published, speed
from underprint.bench.udh.camera import MAX_TILT, photograph
from underprint.bench.udh.large import LargeBench
from underprint.errors import CapacityError, NothingHiddenError, OptionError
from underprint.hiding import barcode, hide, hide_for, hide_many, reveal, reveal_many
from underprint.hiding.contents import COARSE_NOTE
from underprint.keys import Key
from underprint.pictures import Pixels, StrPath
from underprint.pictures.operations import Size, added, resized, size_of, through_jpeg
from underprint.training.squares import load_squares, picture_files
from underprint.watermark.luma import psnr_between

SIDE = 128
BARCODE_BYTES = 32
MID_GREY = 128

Edit = Callable[[Pixels, Pixels], Pixels]
"""Takes a container and its cover."""


def apd(first: Pixels, second: Pixels) -> float:
    return float(np.abs(np.subtract(first, second, dtype=int)).mean())


def psnr(first: Pixels, second: Pixels) -> float:
    """Capped at 60 dB, so that a lossless result does not swamp a mean."""
    return min(60, psnr_between(first, second))


class ShippedBench:
    """Where nothing is revealed, a mid-grey picture is scored, so that a failure cannot flatter a mean."""

    def __init__(self, squares: list[Pixels], large: LargeBench | None = None) -> None:
        self.squares, self.large, self.draw = squares, large or LargeBench([]), np.random.default_rng(0)

    @classmethod
    def on_folder(cls, folder: StrPath, limit: int | None = None) -> ShippedBench:
        files = picture_files(folder)
        return cls(load_squares(files, SIDE, limit=limit), LargeBench(files, limit))

    def tables(self) -> dict[str, Callable[[], Table]]:
        return {
            "quality": self.quality,
            "shapes": self.shapes,
            "noise": self.noise,
            "robust": self.robust,
            "screen": self.screen,
            "speed": lambda: speed.against_paper(*next(self._runs(2))),
            "messenger": self.large.messenger,
            "large-speed": self.large.speed,
        }

    def quality(self) -> Table:
        rows = []
        for method, recipients in (("sealed", 1), ("sealed", 3), ("udh", 1), ("udh", 3)):
            errors = []
            for cover, *secrets in self._runs(1 + recipients):
                addressed = {Key.generate(): secret for secret in secrets}
                container = hide_for(cover, addressed, method)
                revealed = [
                    apd(self._revealed(container, key, secret).revealed, secret) for key, secret in addressed.items()
                ]
                errors.append((apd(container, cover), float(np.mean(revealed))))
            rows.append([method, recipients, *np.mean(errors, 0)])
        return Table("Through a lossless file", ["Method", "Recipients", "Cover APD", "Secret APD"], rows)

    def shapes(self) -> Table:
        rows = []
        for shape in published.SHAPES:
            errors, side = [], len(self.squares[0]) // shape.secret_scale
            for run in self._runs(shape.covers + shape.secrets):
                covers, secrets = [resized(cover, (side, side)) for cover in run[: shape.covers]], run[shape.covers :]
                covers = [cv2.cvtColor(cover, cv2.COLOR_RGB2GRAY) if shape.grey_cover else cover for cover in covers]
                key = Key.generate()
                containers = hide_many(covers, secrets, key)
                revealed = reveal_many(containers, key)
                errors.append((apd(np.array(containers), np.array(covers)), apd(np.array(revealed), np.array(secrets))))
            rows.append([shape.row, shape.label, *np.mean(errors, 0), shape.cover_apd, shape.secret_apd])
        columns = ["Row", "Shape", "Cover APD", "Secret APD", "Paper's cover APD", "Paper's secret APD"]
        return Table("`sealed` on the shapes of Tables 9 and 10", columns, rows)

    def noise(self) -> Table:
        edits: dict[str, Edit] = {f"brightness {shift:+}": partial(_shifted, shift) for shift in (-30, 10, 30, 50)}
        edits |= {f"uniform noise ±{size}": partial(self._noisy, size) for size in (2, 5, 10, 20, 30, 40)}
        trials = self._trials("udh", edits, lambda picture: picture)
        rows = [[name, _found(results), _mean(apd, results)] for name, results in trials.items() if name != "cover"]
        return Table("`udh` after an edit of the container", ["Edit", "Found, %", "Secret APD"], rows)

    def robust(self) -> Table:
        edits: dict[str, Edit] = {f"JPEG {quality}": partial(_jpeg, quality) for quality in (90, 75, 70, 50, 30)}
        edits |= {
            "dropout 0.3": self._dropout,
            "blur 3x3, sigma 1": lambda picture, _: cv2.GaussianBlur(picture, (3, 3), 1),
        }
        edits["blur, then JPEG 75"] = lambda picture, _: through_jpeg(cv2.GaussianBlur(picture, (3, 3), 1), 75)
        edits["resize to 75%"] = lambda picture, _: resized(picture, (len(picture) * 3 // 4,) * 2)
        photos = self._trials("udh-robust", edits, lambda picture: resized(picture, _halved(size_of(picture))))
        codes = self._trials("udh-robust", edits, self._barcode)
        rows = [
            [
                name,
                _found(photos[name]),
                _coarse(photos[name]),
                _mean(psnr, photos[name]),
                _found(codes[name]),
                _mean(_bits, codes[name]),
            ]
            for name in edits
        ]
        columns = [
            "Edit",
            "Photo found, %",
            "Only coarse, %",
            "Half-size photo, dB",
            "Barcode found, %",
            "Barcode bits right, %",
        ]
        return Table("`udh-robust`", columns, rows, _cover_note(photos["cover"] + codes["cover"]))

    def screen(self) -> Table:
        edits: dict[str, Edit] = {f"0 to {MAX_TILT}": partial(self._photographed, None)}
        edits[str(MAX_TILT)] = partial(self._photographed, MAX_TILT)
        trials = self._trials("udh-screen", edits, self._barcode)
        rows = [[name, _found(trials[name]), 100 - _mean(_bits, trials[name])] for name in edits]
        columns = ["Tilt, degrees", "Found, %", "Barcode bits wrong, %"]
        return Table("`udh-screen` through a simulated screen and camera", columns, rows, _cover_note(trials["cover"]))

    def _runs(self, length: int) -> Iterator[list[Pixels]]:
        """Runs of pictures. Each starts with the last of the one before, so pairs are all the neighbours."""
        if len(self.squares) < length:
            raise OptionError(f"this table needs at least {length} pictures, not {len(self.squares)}")
        for first in range(0, len(self.squares) - length + 1, length - 1):
            yield self.squares[first : first + length]

    def _trials(
        self, method: str, edits: dict[str, Edit], shape: Callable[[Pixels], Pixels]
    ) -> dict[str, list[_Trial]]:
        """The revealed and true secrets after each edit, and under "cover" the containers and covers."""
        trials: dict[str, list[_Trial]] = {name: [] for name in ["cover", *edits]}
        for cover, picture in self._runs(2):
            key, secret = Key.generate(), shape(picture)
            try:
                container = hide(cover, secret, key, method)
                trials["cover"].append(_Trial(container, cover))
            except CapacityError:
                container = cover
            for name, edit in edits.items():
                trials[name].append(self._revealed(edit(container, cover), key, secret))
        return trials

    @staticmethod
    def _revealed(container: Pixels, key: Key, secret: Pixels) -> _Trial:
        try:
            with warnings.catch_warnings(record=True, action="always") as warned:
                revealed = np.asarray(reveal(container, key))
        except NothingHiddenError:
            return _Trial(np.full_like(secret, MID_GREY), secret, found=False)
        return _Trial(revealed, secret, coarse=any(str(each.message) == COARSE_NOTE for each in warned))

    def _barcode(self, _: Pixels) -> Pixels:
        return barcode.draw(self.draw.bytes(BARCODE_BYTES))

    def _noisy(self, size: int, container: Pixels, _: Pixels) -> Pixels:
        return added(container, self.draw.uniform(-size, size, container.shape))

    def _dropout(self, container: Pixels, cover: Pixels) -> Pixels:
        return np.where(self.draw.random((*size_of(cover), 1)) < 0.3, cover, container)

    def _photographed(self, tilt: float | None, container: Pixels, _: Pixels) -> Pixels:
        return photograph(container, self.squares[self.draw.integers(len(self.squares))], self.draw, tilt)


class _Trial(NamedTuple):
    revealed: Pixels
    true: Pixels
    found: bool = True
    coarse: bool = False


def _shifted(shift: int, container: Pixels, _: Pixels) -> Pixels:
    return added(container, np.array(shift))


def _jpeg(quality: int, container: Pixels, _: Pixels) -> Pixels:
    return through_jpeg(container, quality)


def _halved(size: Size) -> Size:
    return size[0] // 2, size[1] // 2


def _bits(revealed: Pixels, secret: Pixels) -> float:
    read, true = (int.from_bytes(barcode.read(picture, BARCODE_BYTES)) for picture in (revealed, secret))
    return 100 - 100 * (read ^ true).bit_count() / (8 * BARCODE_BYTES)


def _mean(score: Callable[[Pixels, Pixels], float], trials: list[_Trial]) -> float:
    return float(np.mean([score(trial.revealed, trial.true) for trial in trials]))


def _found(trials: list[_Trial]) -> float:
    return 100 * float(np.mean([trial.found for trial in trials]))


def _coarse(trials: list[_Trial]) -> float:
    return 100 * float(np.mean([trial.coarse for trial in trials]))


def _cover_note(trials: list[_Trial]) -> str:
    scores = [psnr(container, cover) for container, cover, *_ in trials]
    return f"Cover PSNR: {np.mean(scores):.2f} dB on average, and {min(scores):.2f} dB at the least."
