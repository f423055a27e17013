"""Marking every frame of an animation. The mark moves with the scene, as in a video."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Unpack

import cv2
import numpy as np

from underprint.errors import AlreadyMarkedError
from underprint.keys import Key
from underprint.pictures import Pixels, Raster, StrPath, read
from underprint.pictures.animations import Animation, Frame, encode_animation, losses_of_animation
from underprint.pictures.conversion import accepted
from underprint.watermark.luma import Painter, luma
from underprint.watermark.media.copies import MarkedCopy, Original, Progress
from underprint.watermark.media.frames import FrameSearch, shown_for
from underprint.watermark.media.scenes import stills_of
from underprint.watermark.networks import default_alpha
from underprint.watermark.options import Marking, MarkOptions, Scope, Search
from underprint.watermark.payload import Packed, Payload, packed
from underprint.watermark.video.marker import Marker
from underprint.watermark.video.verdicts import gains, too_flat

_HELD_LEVELS = 1


class OriginalAnimation(Original):
    """Its frames are decoded again for each copy."""

    def __init__(
        self, animation: Animation, key: Key, format: str, *, allow_loss: bool = False, **options: Unpack[MarkOptions]
    ) -> None:
        self._animation, self._key, self._marking = animation, key, Marking(**options)
        self.format, self.replaced = format, []
        self._left_out = accepted(losses_of_animation(animation, format), allow_loss)
        if not self._marking.fresh:
            matches = FrameSearch(animation, [key], Search(default_alpha([key]), Scope.QUICK)).matches
            if earlier := [match.detection for match in matches if match.detection.found]:
                cause = "the animation already carries this key's mark, which cannot be taken out of one"
                raise AlreadyMarkedError(cause, hint="mark the original instead", detections=earlier)

    def stills(self) -> list[Raster]:
        return stills_of((0, frame.raster) for frame in self._animation) or [self._animation.picture.raster]

    def copy(
        self, payload: Payload | None = None, *, near: StrPath | None = None, progress: Progress | None = None
    ) -> MarkedCopy:
        carried, check = packed(payload), Search(self._marking.alpha or default_alpha([self._key]), Scope.UNEDITED)
        for gain in gains(self._marking):
            errors: list[float] = []
            data = encode_animation(self._animation, self._marked(carried, gain, errors, progress), self.format)
            search = FrameSearch(Animation(read(data)), [self._key], check)
            if match := next((match for match in search.matches if match.reads(carried)), None):
                psnr, share = 10 * math.log10(255**2 * len(errors) / sum(errors)), search.marked_share(match)
                return MarkedCopy(data, self.format, psnr, match.detection, self._left_out, [], marked_share=share)
        raise too_flat(carried, self._marking, "the animation")

    def _marked(
        self, payload: Packed | None, gain: float, errors: list[float], progress: Progress | None
    ) -> Iterator[tuple[Frame, Pixels]]:
        """Each frame with its marked colours. Their mean square errors are added to `errors`."""
        marker, seconds = Marker(self._key, payload, self._marking, self._animation.picture.raster.full_size, gain), 0.0
        last = None
        for frame in self._animation:
            change = marker.change(seconds, luma(frame.raster, math.prod(marker.working_size) ** 0.5))
            colour = Painter(frame.raster, change).with_gain(1, float(self._marking.psnr or 0))
            if last and self._marking.psnr is None:
                colour = _steadied(frame.raster.colour, colour, *last)
            last = frame.raster.colour, colour
            errors.append(cv2.norm(frame.raster.colour, colour, cv2.NORM_L2SQR) / colour.size)
            seconds += shown_for(frame.milliseconds)
            if progress:
                progress(len(errors) / len(self._animation))
            yield frame, colour


def _steadied(plain: Pixels, marked: Pixels, last_plain: Pixels, last_marked: Pixels) -> Pixels:
    """Where nothing moved and the mark hardly changed, the last frame's pixels, which an encoder need not store again."""
    held = ((plain == last_plain) & (cv2.absdiff(marked, last_marked) <= _HELD_LEVELS)).all(axis=2, keepdims=True)
    return np.where(held, last_marked, marked)
