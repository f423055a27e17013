"""How much a copy's difference from its master changes from frame to frame, on the things that the frames show."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from underprint.pictures import Pixels
from underprint.video.decoding import TO_PIPE
from underprint.video.nut import raw_frames
from underprint.video.programs import ffmpeg, opening

_SECONDS = 2
_WIDTH = 480  # at which the mark is kept, and most of an encoder's grain is not
_FOLLOWED = 4.0  # grey levels; a larger miss means that the motion there was not followed


def flicker(master: Path, copies: list[Path]) -> list[float]:
    """For each copy, a root mean square in grey levels."""
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    squares = []
    for (old, *old_copies), (new, *new_copies) in itertools.pairwise(
        zip(*map(_frames, [master, *copies]), strict=False)
    ):
        grid = np.dstack(np.meshgrid(*map(np.arange, new.shape[::-1]))).astype(np.float32)
        where = grid + finder.calc(cv2.convertScaleAbs(new), cv2.convertScaleAbs(old), np.zeros_like(grid))
        followed = cv2.blur(np.abs(cv2.remap(old, where, None, cv2.INTER_LINEAR) - new), (9, 9)) < _FOLLOWED
        if followed.any():
            changes = (
                after - new - cv2.remap(before - old, where, None, cv2.INTER_CUBIC)
                for before, after in zip(old_copies, new_copies, strict=True)
            )
            squares.append([np.square(change[followed]).mean() for change in changes])
    return list(np.sqrt(np.mean(squares, 0)).tolist())


def _frames(path: Path) -> Iterator[Pixels]:
    words = "-t", _SECONDS, "-map", "0:v:0", "-vf", f"scale={_WIDTH}:-2:flags=area", "-pix_fmt", "gray16le"
    with ffmpeg(*opening(path), *words, *TO_PIPE) as decoder:
        for frame in raw_frames(decoder.output):
            yield frame.data.view("<u2").reshape(frame.size) * np.float32(1 / 257)
