"""Marking a video file."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from underprint.errors import PictureError
from underprint.keys import Key
from underprint.pictures import Loss, Raster, StrPath
from underprint.pictures.conversion import accepted
from underprint.pictures.storage import cannot_write, is_the_original
from underprint.video.containers import EXTENSIONS, container_named
from underprint.video.decoding import Sample, Samples, frame_at
from underprint.video.layout import Layout, layout_for
from underprint.video.probe import MAX_FRAME_PIXELS, probe
from underprint.video.transcoding import transcode
from underprint.watermark.options import Marking, MarkOptions
from underprint.watermark.payload import Packed, Payload, packed
from underprint.watermark.results import Detection
from underprint.watermark.video.marker import Marker, check_shape, instant_network
from underprint.watermark.video.motion import shrunk
from underprint.watermark.video.painter import FramePainter, Progress
from underprint.watermark.video.stretch import RATE
from underprint.watermark.video.verdicts import gains, holding, read_back, refuse_earlier_marks, too_flat

_STILL_SIDE, _MOST_STILLS = 320, 128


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
        # A cover picture can come before it.
        self._first = [each for each in video.streams if each.get("codec_type") == "video"].index(video.tracks[0])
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
        return frame_at(self.video.path, self._stills[first][0], self._first)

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
            copy = self._written(layout, target, carried, progress or (lambda _: None))
            with target.open("rb+") as file:
                os.fsync(file.fileno())
            return copy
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
            painter = FramePainter(layout, functools.partial(Marker, self._key, payload, self._marking), gain, progress)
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
            if sample.track == self._first:
                if count % step == 0:
                    height, width = (
                        max(1, round(n * min(1, _STILL_SIDE / max(sample.luma.shape)))) for n in sample.luma.shape
                    )
                    self._stills.append((sample.seconds, Raster(shrunk(sample.luma, (height, width))[..., None])))
                if len(self._stills) > _MOST_STILLS:
                    self._stills, step = self._stills[::2], 2 * step
                count += 1
            yield sample


def _damaged(damage: str | None) -> list[Loss]:
    return [Loss(f"the parts that are damaged or cut off ({damage})", serious=True)] if damage else []
