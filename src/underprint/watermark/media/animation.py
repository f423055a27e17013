"""Marking every frame of an animation, so that each can be read by itself.

Frames are marked as stills are. A video's mark is coarser and stronger, to outlast its encoder, and shows in a GIF.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Unpack

import cv2
import numpy as np

from underprint.errors import AlreadyMarkedError, CapacityError
from underprint.keys import Key
from underprint.pictures import Pixels, Raster, StrPath, read
from underprint.pictures.animations import Animation, Frame, encode_animation, losses_of_animation
from underprint.pictures.conversion import accepted
from underprint.watermark.detection import read_back
from underprint.watermark.marking import prepare
from underprint.watermark.media.copies import MarkedCopy, Original, Progress
from underprint.watermark.media.frames import FrameSearch
from underprint.watermark.media.scenes import stills_of
from underprint.watermark.networks import default_alpha
from underprint.watermark.options import Marking, MarkOptions, Scope, Search
from underprint.watermark.payload import Packed, Payload, packed

_KEPT_EVIDENCE = (
    0.7  # of a new mark's; while the last one gives so much it stays, and so neither flickers nor costs bytes
)


class OriginalAnimation(Original):
    """Its frames are decoded again for each copy."""

    def __init__(
        self, animation: Animation, key: Key, format: str, *, allow_loss: bool = False, **options: Unpack[MarkOptions]
    ) -> None:
        self._animation, self._key, marking = animation, key, Marking(**options)
        self.format, self.replaced = format, []
        self._left_out = accepted(losses_of_animation(animation, format), allow_loss)
        if not marking.fresh:
            matches = FrameSearch(animation, [key], Search(default_alpha([key]), Scope.QUICK)).matches
            self.replaced = [match.detection for match in matches if match.detection.found]
        if self.replaced and not marking.replace:
            raise AlreadyMarkedError(
                "the animation already carries this key's mark",
                hint="mark the original instead, or take the old mark out with {replace}",
                detections=self.replaced,
            )
        self._marking = replace(marking, fresh=not self.replaced, replace=bool(self.replaced))

    def stills(self) -> list[Raster]:
        return stills_of((0, frame.raster) for frame in self._animation) or [self._animation.picture.raster]

    def copy(
        self, payload: Payload | None = None, *, near: StrPath | None = None, progress: Progress | None = None
    ) -> MarkedCopy:
        marker = _FrameMarker(self._key, packed(payload), self._marking)

        def frames() -> Iterator[tuple[Frame, Pixels]]:
            for number, frame in enumerate(self._animation, 1):
                yield frame, marker.marked(frame.raster)
                if progress:
                    progress(number / len(self._animation))

        data = encode_animation(self._animation, frames(), self.format)
        check = Search(
            self._marking.alpha or default_alpha([self._key]), Scope.QUICK if self.replaced else Scope.UNEDITED
        )
        search = FrameSearch(Animation(read(data)), [self._key], check)
        own, others = (
            [each for each in search.matches if each.reads(marker.payload) is reads] for reads in (True, False)
        )
        if not own:
            raise marker.refusal or CapacityError(
                f"the mark does not outlast the animation's encoding as {self.format}"
            )
        if self.replaced and any(each.detection.found for each in others):
            cause = "the animation's earlier mark could not be taken out"
            raise AlreadyMarkedError(cause, hint="mark the original instead", detections=self.replaced)
        share = min(search.marked_share(own[0]), 1 - marker.unmarked / len(self._animation))
        return MarkedCopy(
            data, self.format, marker.psnr, own[0].detection, self._left_out, self.replaced, marked_share=share
        )


class _FrameMarker:
    """Marks one frame after another. A frame that cannot hold the mark is left, and `refusal` says why."""

    def __init__(self, key: Key, payload: Packed | None, marking: Marking) -> None:
        self._key, self.payload, self._marking = key, payload, marking
        self.refusal: CapacityError | None = None
        self.unmarked = 0
        self._last: tuple[Pixels, Pixels] | None = None
        self._change: Pixels | None = None
        self._log10_p, self._squares, self._count = 0.0, 0.0, 0

    @property
    def psnr(self) -> float:
        return 10 * math.log10(255**2 * self._count / self._squares) if self._squares else math.inf

    def marked(self, frame: Raster) -> Pixels:
        if self._last is None or not np.array_equal(frame.colour, self._last[0]):
            self._last = frame.colour, self._marked(frame)
        self._squares += cv2.norm(*self._last, cv2.NORM_L2SQR) / frame.colour.size
        self._count += 1
        self.unmarked += np.array_equal(*self._last)
        return self._last[1]

    def _marked(self, frame: Raster) -> Pixels:
        original = prepare(frame, self._key, self._marking)
        plain = original.raster.colour
        if self._change is not None:
            held: Pixels = cv2.add(plain, self._change, dtype=cv2.CV_8U)
            match = read_back(Raster(held, frame.alpha), self._key, self._marking.alpha)
            if match.reads(self.payload) and match.detection.log10_p <= _KEPT_EVIDENCE * self._log10_p:
                return held
        try:
            new = original.mark(self.payload, lambda colour: (colour, Raster(colour, frame.alpha)))
        except CapacityError as error:
            self.refusal = error.about("no frame can be marked")
            return plain
        self._change, self._log10_p = np.subtract(new.stored, plain, dtype=np.int16), new.detection.log10_p
        return new.stored
