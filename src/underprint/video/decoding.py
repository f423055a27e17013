"""A video's frames, upright, for looking at."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from underprint.errors import PictureError
from underprint.pictures import Pixels, Raster
from underprint.video.nut import LARGEST_ELIDED, RawFrame, raw_frames
from underprint.video.probe import MAX_FRAME_PIXELS, check_extent, probe
from underprint.video.programs import Running, ffmpeg, opening, unreadable

# Every frame once, at its own time; and no track's frames are held back for long to wait for another's.
TO_PIPE = (
    *("-fps_mode", "passthrough", "-c:v", "rawvideo", "-map_metadata", "-1", "-map_chapters", "-1"),
    *("-max_interleave_delta", "500000", "-write_index", "0", "-f", "nut", "pipe:1"),
)
_FINE_CLOCK = ("-enc_time_base", "1/60000")
_LONGEST_GAP = 0.8  # seconds; a longer one may hide a slide that no other frame refers to
_SHORT = 30.0  # seconds that are decoded before the headers are checked, since ffprobe is slow to start


@dataclass(frozen=True)
class Sample:
    """The brightness of a frame, from 0 for black to 255 for white. Tracks count from 0."""

    track: int
    seconds: float
    luma: Pixels


class Samples:
    """About `rate` frames a second from every video track and cover picture.

    Attributes:
        damage: once they have all been taken, what ffmpeg could not decode; None if all was well.
    """

    def __init__(self, path: Path, rate: float, max_pixels: int = MAX_FRAME_PIXELS) -> None:
        self._path, self._rate, self._max_pixels = path, rate, min(max_pixels, MAX_FRAME_PIXELS)
        self.damage: str | None = None

    def __iter__(self) -> Iterator[Sample]:
        reached: dict[int, float] = {}
        # Frames that no other refers to take a third of the decoding, and they keep the least detail.
        for skipped in ("noref", "default"):
            with self._decoder(skipped) as decoder:
                for frame in self._checked(decoder):
                    gap = frame.seconds - reached.get(frame.track, frame.seconds - 1e-3)
                    if skipped == "noref" and gap > _LONGEST_GAP + 1 / self._rate:
                        break
                    if skipped == "noref" or gap > 0:
                        reached[frame.track] = frame.seconds
                        yield Sample(frame.track, frame.seconds, _pixels(frame, 1)[..., 0])
                else:
                    # In a layered stream, the skipping can itself be what ffmpeg complains of.
                    if skipped != "noref" or not (decoder.failed() or decoder.complaint()):
                        self._finish(decoder, bool(reached))
                        return

    def _decoder(self, skipped: str) -> contextlib.AbstractContextManager[Running]:
        chosen = f"isnan(prev_selected_t)+gt(floor(t*{self._rate}),floor(prev_selected_t*{self._rate}))"
        # The decoder counts the padding of its rows, so its limit only keeps a lying header from using up the memory.
        limits = "-max_pixels", 2 * self._max_pixels + (1 << 16), "-skip_frame", skipped
        output = "-map", "0:v", "-vf", f"select='{chosen}'", "-pix_fmt", "gray", *_FINE_CLOCK, *TO_PIPE
        return ffmpeg(*limits, *opening(self._path), *output)

    def _checked(self, decoder: Running) -> Iterator[RawFrame]:
        probed = False
        for count, frame in enumerate(raw_frames(decoder.output)):
            if not probed and (frame.seconds > _SHORT or math.prod(frame.size) > self._max_pixels):
                probed = bool(probe(self._path, self._max_pixels))
            check_extent(frame.track, frame.seconds, count)
            yield frame

    def _finish(self, decoder: Running, any_frames: bool) -> None:
        failed, self.damage = decoder.failed(), decoder.complaint()
        if failed or self.damage or not any_frames:
            probe(self._path, self._max_pixels)
        if not any_frames:
            raise unreadable(self.damage or "it has no frames")
        if failed:
            self.damage = self.damage or "ffmpeg stopped early"


def frame_at(path: Path, seconds: float, track: int = 0) -> Raster:
    """The frame that a `Sample` was taken from, in colour."""
    # Seeking is quick, but a file's index can be wrong or missing.
    for start in dict.fromkeys((max(0.0, seconds - 1e-3), 0.0)):
        chosen = "-map", f"0:v:{track}", "-vf", f"select='gte(t,{seconds - start - 1e-3:.4f})'", "-frames:v", 1
        seeking = ("-ss", f"{start:.4f}") if start else ()
        with ffmpeg(*seeking, *opening(path), *chosen, "-pix_fmt", "rgb24", *TO_PIPE) as decoder:
            for frame in raw_frames(decoder.output):
                return Raster(_pixels(frame, 3))
    raise PictureError(f"the video has no frame at {seconds:.1f} seconds; it may have been changed meanwhile")


def _pixels(frame: RawFrame, channels: int) -> Pixels:
    missing = math.prod(frame.size) * channels - len(frame.data)
    assert not missing or len(frame.data) <= LARGEST_ELIDED
    return (np.pad(frame.data, (missing, 0), "edge") if missing else frame.data).reshape(*frame.size, channels)
