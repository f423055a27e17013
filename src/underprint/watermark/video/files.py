"""Marking and searching a video file."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

import cv2
import numpy as np

from underprint.errors import PictureError
from underprint.keys import Key
from underprint.pictures import Loss, Raster, StrPath
from underprint.pictures.storage import cannot_write, is_the_original
from underprint.video.containers import EXTENSIONS, container_named
from underprint.video.decoding import Sample, Samples, frame_at
from underprint.video.layout import Layout, accepted, layout_for
from underprint.video.probe import MAX_FRAME_PIXELS, probe
from underprint.video.transcoding import Brightness, transcode
from underprint.watermark.options import Marking, MarkOptions, Search
from underprint.watermark.payload import Packed, Payload, packed
from underprint.watermark.results import Detection, Match
from underprint.watermark.video.marker import Marker, check_shape, instant_network
from underprint.watermark.video.motion import shrunk
from underprint.watermark.video.search import search_samples
from underprint.watermark.video.stretch import RATE
from underprint.watermark.video.verdicts import gains, holding, read_back, refuse_earlier_marks, too_flat

Progress = Callable[[float], None]

_STILL_SIDE, _MOST_STILLS = 320, 128
_WRITING = 0.95  # of the time; the rest is for reading back
# The same step in these signals is a larger step in light.
_HDR_GAINS = {"smpte2084": 0.6, "arib-std-b67": 0.85}


@dataclass(frozen=True)
class MarkedVideo:
    """A marked copy that has been read back.

    Attributes:
        format: its container's name, such as "MP4".
        psnr: the size of the mark in decibels of brightness, before encoding.
        detection: what was read back from the file.
        marked_share: how much of its length holds the mark, from 0 to 1.
        left_out: what the source holds and this file does not, in words.
    """

    format: str
    psnr: float
    detection: Detection
    marked_share: float
    left_out: list[str]


class OriginalVideo:
    """A video that is checked and searched for earlier marks once, however many copies are then made of it.

    Args:
        format: the copies' container, such as "MP4"; by default each destination's, or failing that the video's own.
        allow_loss, options: as for `mark_file`. An earlier mark cannot be replaced.
        max_pixels: the limit on a frame's size.

    Attributes:
        left_out: what a copy will lack, in words.
        replaced: always empty.
    """

    def __init__(
        self,
        path: StrPath,
        key: Key,
        *,
        format: str | None = None,
        allow_loss: bool = False,
        max_pixels: int = MAX_FRAME_PIXELS,
        **options: Unpack[MarkOptions],
    ) -> None:
        self._key, self._marking, self._allow_loss, self._format = key, Marking(**options), allow_loss, format
        instant_network(key)
        self.video = video = probe(Path(path), max_pixels)
        for track in video.tracks:
            check_shape((track["height"], track["width"]))
        self._layout = layout_for(video, container_named(format) if format else video.container)
        self.left_out = accepted(self._layout.losses, allow_loss)
        self.replaced: list[Detection] = []
        self._samples = Samples(video.path, RATE, max_pixels)
        self._stills: list[tuple[float, Raster]] = []
        refuse_earlier_marks(self._keeping_stills(), key, self._marking)
        accepted(_damaged(self._samples.damage), allow_loss)

    @property
    def stills(self) -> list[Raster]:
        """Small grey frames from across the first track: all that were searched, or of a long one at least 64."""
        if not self._stills:
            for _ in self._keeping_stills():
                pass
        return [still for _, still in self._stills]

    @functools.cached_property
    def poster(self) -> Raster:
        """A frame that is not blank, in colour and at full size."""
        contrasts = [float(still.colour.std()) for still in self.stills]
        first = next(index for index, contrast in enumerate(contrasts) if contrast >= 0.7 * max(contrasts))
        return frame_at(self.video.path, self._stills[first][0])

    def write(
        self,
        destination: StrPath,
        payload: Payload | None = None,
        *,
        format: str | None = None,
        progress: Progress | None = None,
    ) -> MarkedVideo:
        """Stream a marked copy to a new or empty file, which is removed unless the mark reads back from it."""
        target, carried = Path(destination), packed(payload)
        format = format or self._format or (target.suffix if target.suffix.lower() in EXTENSIONS else None)
        container = container_named(format) if format else self.video.container
        layout = self._layout if container is self._layout.container else layout_for(self.video, container)
        accepted(layout.losses, self._allow_loss)
        self._claim(target)
        try:
            return self._written(layout, target, carried, progress or (lambda _: None))
        except BaseException:
            target.unlink(missing_ok=True)
            raise

    def _claim(self, target: Path) -> None:
        try:
            if target.exists() and target.samefile(self.video.path):
                raise is_the_original(target)
            if target.exists() and (not target.is_file() or target.stat().st_size):
                raise PictureError(f"{target} already exists; choose another name")
            target.touch()
        except OSError as error:
            raise cannot_write(target, error) from error

    def _written(self, layout: Layout, target: Path, payload: Packed | None, progress: Progress) -> MarkedVideo:
        for gain in gains(self._marking):
            painter = _Painter(layout, functools.partial(Marker, self._key, payload, self._marking), gain, progress)
            damage = transcode(layout, target, painter.paint)
            left_out = accepted(layout.losses + _damaged(damage), self._allow_loss)
            findings = read_back(Samples(target, RATE), self._key, self._marking)
            # A blank track shows nothing that could leak.
            tracks = sorted(track for track, marker in painter.markers.items() if marker.has_marked)
            held = [holding(findings, payload, track) for track in tracks]
            if not held:
                break
            if all(held) and held[0]:
                progress(1.0)
                return MarkedVideo(layout.container.name, painter.psnr, *held[0], left_out)
        failed = tracks[held.index(None)] if held else 0
        raise too_flat(payload, self._marking, f"video track {failed + 1}" if failed else "the video")

    def _keeping_stills(self) -> Iterator[Sample]:
        count, step = 0, 1
        for sample in self._samples:
            if sample.track == 0:
                if count % step == 0:
                    height, width = (
                        max(1, round(n * min(1, _STILL_SIDE / max(sample.luma.shape)))) for n in sample.luma.shape
                    )
                    self._stills.append((sample.seconds, Raster(shrunk(sample.luma, (height, width))[..., None])))
                if len(self._stills) > _MOST_STILLS:
                    self._stills, step = self._stills[::2], 2 * step
                count += 1
            yield sample


class _Painter:
    """Adds each track's mark to its frames, as they are stored."""

    def __init__(self, layout: Layout, new_marker: Callable[..., Marker], gain: float, progress: Progress) -> None:
        self._layout, self._new_marker, self._gain, self._progress = layout, new_marker, gain, progress
        self.markers: dict[int, Marker] = {}
        self._squares, self._frames, self._start, self._reached = 0.0, 0, math.inf, 0.0

    @property
    def psnr(self) -> float:
        return 10 * math.log10(self._frames / self._squares) if self._squares else math.inf

    def paint(self, frame: Brightness) -> None:
        plane, (black, white) = frame.plane, frame.levels
        if frame.track not in self.markers:
            gain = _HDR_GAINS.get(self._layout.encodings[frame.track].track.get("color_transfer", ""), 1)
            self.markers[frame.track] = self._new_marker(np.rot90(plane, frame.turns).shape, gain * self._gain)
        marker = self.markers[frame.track]
        size = marker.working_size
        small = np.rot90(shrunk(plane, size[::-1] if frame.turns % 2 else size), frame.turns)
        change = np.rot90(marker.change(frame.seconds, small, frame.levels), -frame.turns)
        step = cv2.resize(change * np.float32((white - black) / 255), plane.shape[::-1], interpolation=cv2.INTER_CUBIC)
        before = plane[::3, ::3].copy()
        cv2.add(plane, step, plane, dtype=cv2.CV_8U if plane.itemsize == 1 else cv2.CV_16U)
        if plane.itemsize > 1:
            np.minimum(plane, frame.most, out=plane)
        self._squares += cv2.norm(before, plane[::3, ::3], cv2.NORM_L2SQR) / before.size / frame.most**2
        self._frames, self._start = self._frames + 1, min(self._start, frame.seconds)
        if seconds := self._layout.video.seconds:
            self._reached = max(self._reached, min(1, (frame.seconds - self._start) / seconds))
            self._progress(_WRITING * self._reached)


def _damaged(damage: str | None) -> list[Loss]:
    return [Loss(f"the parts that are damaged or cut off ({damage})", serious=True)] if damage else []


@dataclass(frozen=True)
class VideoSearch:
    """What was found in a video.

    Attributes:
        matches: a match for each mark and span of seconds, the strongest first; or one that says how near it came.
        caveat: why only a part of the file was searched, if so.
    """

    matches: list[Match]
    caveat: str | None
    _path: Path = field(repr=False)
    _moments: list[tuple[float, int]] = field(repr=False)

    def frame(self, match: Match) -> Raster:
        """The frame to which a match's outline and fit refer; or if it is not found, the first."""
        moments = zip(self.matches, self._moments, strict=False)
        return frame_at(self._path, *next((each for own, each in moments if own.detection == match.detection), (0, 0)))


def video_marks(
    path: StrPath, keys: Iterable[Key], search: Search, *, max_pixels: int = MAX_FRAME_PIXELS
) -> VideoSearch:
    """Every mark of every key in a video file. `search.alpha` is for the whole file."""
    samples = Samples(Path(path), RATE, max_pixels)
    findings = search_samples(samples, list(keys), search)
    damage = samples.damage and f"the video is damaged or cut off, so parts were not searched ({samples.damage})"
    moments = [(each.best, each.track) for each in findings.sightings]
    return VideoSearch(findings.matches, findings.caveat or damage or None, Path(path), moments)
