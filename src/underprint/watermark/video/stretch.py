"""A few seconds of sampled frames, and sums over them. Nothing here depends on the signature."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from underprint.backend import Size
from underprint.pictures import Pixels, Raster
from underprint.watermark.instant.format.bands import Floats
from underprint.watermark.instant.format.fields import Filters
from underprint.watermark.instant.format.texture import View
from underprint.watermark.instant.format.tiers import side_of
from underprint.watermark.instant.frames import Box, Frame, corners, shift
from underprint.watermark.instant.looks import Look, Patch
from underprint.watermark.instant.search.pyramid import LUMA_SIDE
from underprint.watermark.instant.search.surveys import Level, Survey
from underprint.watermark.instant.views import COMPRESSED
from underprint.watermark.video.motion import shrunk

RATE = 3  # frames a second that a search looks at
SECONDS = 8

_MOST_BRIGHTENING = 2.0
_NEW_SCENE_WEIGHT = 2.0  # an encoder spends most on a scene's first frame, and the later ones only wear its mark down
_TEXTURE_POWER = 0.25
_BAR = 10  # grey levels over which a row or column of a plain border may range


@dataclass(frozen=True)
class Window:
    """Some consecutive frames of a stretch; `sparse` has one of them for each second."""

    frames: tuple[int, ...]
    sparse: tuple[int, ...]


class Stretch:
    """Frames of one track, whose own height and width are `size`. Frame `i` stands for `edges[i]` to `edges[i + 1]`."""

    def __init__(self, size: Size, start: float, *, is_first: bool) -> None:
        self.size, self.edges, self._is_first = size, [start], is_first
        self.times: list[float] = []
        self._lumas: list[Pixels] = []
        self._glimpses: list[Pixels] = []
        self._surveys: dict[tuple[int, float], Floats] = {}
        self._levels: dict[float, Level] = {}

    def takes(self, seconds: float) -> bool:
        """Whether a frame at this time belongs here."""
        return not self.times or (seconds // SECONDS == self.times[0] // SECONDS and len(self.times) <= RATE * SECONDS)

    def add(self, seconds: float, luma: Pixels) -> None:
        if self.times:
            self.end(seconds)
        factor = max(1, min(int(side_of(self.size) / LUMA_SIDE), *self.size))
        self.times.append(seconds)
        self._lumas.append(shrunk(luma, (self.size[0] // factor, self.size[1] // factor)))
        self._glimpses.append(cv2.resize(luma[::4, ::4], (16, 16), interpolation=cv2.INTER_AREA))

    def end(self, next_seconds: float | None) -> float:
        """Say when the next frame comes, if one does. Gives the time up to which the last one stands."""
        last = self.times[-1]
        following = last + 1 / RATE if next_seconds is None else max(last, next_seconds)
        self.edges.append(max((last + following) / 2, following - 1 / RATE))
        return self.edges[-1]

    @functools.cached_property
    def whole(self) -> Frame:
        return Frame.of_plane(self._lumas[0])

    @functools.cached_property
    def content(self) -> Frame:
        """The whole picture, less any plain bars."""
        most, least = (functools.reduce(each, self._lumas[::RATE]) for each in (np.maximum, np.minimum))
        rows, columns = (np.flatnonzero(most.max(axis) - least.min(axis) > _BAR) for axis in (1, 0))
        if min(len(rows), len(columns)) < min(self.whole.size) / 4:
            return self.whole
        part = self.whole.cut(Box(int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1))
        return part if part.area < 0.97 * self.whole.area else self.whole

    def windows(self, seconds: float) -> list[Window]:
        """The stretch in parts of this length."""
        parts = (tuple(part) for _, part in self._grouped(range(len(self.times)), seconds))
        return [Window(part, tuple(next(second) for _, second in self._grouped(part, 1))) for part in parts]

    def raster(self, index: int) -> Raster:
        return Raster(self._lumas[index][..., None], reduced_from=self.size)

    def patch(self, index: int, frame: Frame) -> Patch:
        """A dimmed frame is brightened, since the front end takes faint detail for noise."""
        luma = self._lumas[index]
        gain = min(_MOST_BRIGHTENING, 255 / (float(luma[::8, ::8].max()) + 1))
        plane = np.multiply(luma, max(1, gain), dtype=np.float32)
        is_whole = np.abs(frame.outline - corners(self.whole.size)).max() < 1e-3
        return Patch(frame, shrunk(plane, frame.size) if is_whole else frame.sample(plane))

    def level(self, side: float, frames: Iterable[int]) -> tuple[Level, Survey]:
        """The whole picture at one size, and these frames' autocorrelations there, added up."""
        frame, total = self.whole.resized(side), []
        for index in frames:
            if (index, side) not in self._surveys:
                self._levels[side] = level = Level(frame, self.patch(index, frame).texture(COMPRESSED))
                self._surveys[index, side] = level.whole.lags
            total.append(self._surveys[index, side])
        lags = np.sum(total, 0) / np.float32(math.sqrt(len(total)))
        return self._levels[side], Survey(lags, shift(*corners(frame.size).mean(0)), frame.size)

    def differs(self, index: int, others: Iterable[int]) -> bool:
        """Whether a frame shows another scene than each of the others."""
        own = self._glimpses[index]
        likenesses = (cv2.matchTemplate(own, self._glimpses[each], cv2.TM_CCOEFF_NORMED).item() for each in others)
        return bool(np.ptp(own) > _BAR) and all(likeness < 0.5 for likeness in likenesses)

    def weight(self, index: int) -> float:
        """A frame's weight in a sum."""
        return _NEW_SCENE_WEIGHT if (self.differs(index, [index - 1]) if index else self._is_first) else 1.0

    def _grouped(self, frames: Iterable[int], seconds: float) -> Iterator[tuple[float, Iterator[int]]]:
        return itertools.groupby(frames, lambda index: self.times[index] // seconds)


@dataclass
class Watch:
    """One key's looks at one `frame`, throughout a stretch. Only their outputs are kept."""

    stretch: Stretch
    frame: Frame
    filters: Filters
    view: View = COMPRESSED
    _outputs: dict[int, Floats] = field(default_factory=dict)

    def look(self, index: int) -> Look:
        return Look(self.stretch.patch(index, self.frame), self.filters, self.view)

    def output(self, frames: Sequence[int]) -> Floats:
        """The frames' outputs, added up.

        A scene that stands still repeats its own noise, so frames whose outputs are alike share one weight. A frame
        with little texture has a small output, and counts for somewhat less.
        """
        for index in frames:
            if index not in self._outputs:
                self._outputs[index] = self.look(index).output
        outputs = np.array([self._outputs[index] for index in frames], np.float64)
        lengths = np.linalg.norm(outputs, axis=1)
        units = outputs / (lengths[:, None] + 1e-300)
        repeats = np.maximum(np.square(units @ units.T).sum(1), 1)
        weights = [self.stretch.weight(index) for index in frames] * lengths**_TEXTURE_POWER / repeats
        return np.asarray(weights @ units, np.float32)
