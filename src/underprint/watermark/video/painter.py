"""Adding a mark to frames as a file stores them: turned, at any depth, and in any range."""

from __future__ import annotations

import math
from collections.abc import Callable

import cv2
import numpy as np

from underprint.video.layout import Layout
from underprint.video.transcoding import Brightness
from underprint.watermark.video.marker import Marker
from underprint.watermark.video.motion import shrunk

Progress = Callable[[float], None]

_WRITING = 0.95  # of the time; the rest is for reading back
# The same step in these signals is a larger step in light.
_HDR_GAINS = {"smpte2084": 0.6, "arib-std-b67": 0.85}


class FramePainter:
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
