"""Marking and searching the frames of a clip that a program holds or generates."""

from __future__ import annotations

import itertools
import math
import numbers
from collections.abc import Iterable, Iterator
from typing import Unpack

import cv2

from underprint.errors import OptionError, PictureError
from underprint.keys import Key
from underprint.pictures import Picture, PictureT, Raster, as_raster, to_same_kind
from underprint.video.decoding import Sample
from underprint.watermark.detection import search_with
from underprint.watermark.luma import Painter, luma
from underprint.watermark.networks import Keys, distinct_keys
from underprint.watermark.options import Marking, MarkOptions, SearchOptions
from underprint.watermark.payload import Payload, packed
from underprint.watermark.results import Detection
from underprint.watermark.video.marker import Marker, instant_network
from underprint.watermark.video.search import search_samples
from underprint.watermark.video.stretch import RATE
from underprint.watermark.video.verdicts import gains, holding, read_back, refuse_earlier_marks, too_flat

_USUAL_FPS = 24.0


def mark_frames(
    frames: Iterable[PictureT],
    key: Key,
    *,
    payload: Payload | None = None,
    fps: float = _USUAL_FPS,
    **options: Unpack[MarkOptions],
) -> list[PictureT]:
    """Marked copies of a clip's frames, each of the kind that it was. They are read back before they are given.

    Args:
        frames: NumPy arrays (RGB order) or PIL images, all of one size; or one array of them.
        fps: how many of them are shown in a second.
        payload, options: as for `mark`, but an earlier mark cannot be replaced.

    Raises:
        AlreadyMarkedError: the frames carry this key's mark.
        CapacityError: they are too small or too flat.
    """
    carried, marking, originals = packed(payload), Marking(**options), list(frames)
    instant_network(key)
    refuse_earlier_marks(_samples(originals, fps), key, marking)
    for gain in gains(marking):
        marked, marker = [], None
        for original, (seconds, raster) in zip(originals, _timed(originals, fps), strict=True):
            marker = marker or Marker(key, carried, marking, raster.full_size, gain)
            change = marker.change(seconds, luma(raster, math.prod(marker.working_size) ** 0.5))
            colour = Painter(raster, change).with_gain(1, float(marking.psnr or 0))
            marked.append(to_same_kind(original, raster, colour))
        if holding(read_back(_samples(marked, fps), key, marking), carried):
            return marked
    raise too_flat(carried, marking)


def detect_frames(
    frames: Iterable[Picture], key: Keys, *, fps: float = _USUAL_FPS, **options: Unpack[SearchOptions]
) -> list[Detection]:
    """Every mark in a clip's frames with its `place.seconds`, the strongest first; an empty list if there is none.

    The frames are taken one by one, so a generator of any length will do. The options are those of `detect`.
    """
    keys = distinct_keys(key)
    findings = search_samples(_samples(frames, fps), keys, search_with(keys, **options))
    if findings.caveat:
        raise PictureError(f"{findings.caveat}; search the clip in parts")
    return [each.placed().detection for each in findings.sightings]


def _samples(frames: Iterable[Picture], fps: float) -> Iterator[Sample]:
    for _, group in itertools.groupby(_timed(frames, fps), lambda each: math.floor(each[0] * RATE)):
        seconds, raster = next(group)
        yield Sample(0, seconds, cv2.convertScaleAbs(luma(raster, math.inf)))


def _timed(frames: Iterable[Picture], fps: float) -> Iterator[tuple[float, Raster]]:
    if not (isinstance(fps, numbers.Real) and 0 < float(fps) < math.inf):
        raise OptionError(f"fps is a number of frames a second, above 0; not {fps!r}")
    size = None
    for index, frame in enumerate(frames):
        raster = as_raster(frame)
        if raster.full_size != (size := size or raster.full_size):
            raise PictureError(f"frame {index + 1} has another size than the first")
        yield index / fps, raster
    if size is None:
        raise PictureError("there are no frames")
