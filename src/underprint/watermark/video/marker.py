"""The change of brightness for each frame of a clip.

A mark that was made anew for each frame would flicker, and an encoder would drop it as noise. So it is carried along
with the scene like any other texture, and eased towards what the newest frame needs a few times a second.
"""

from __future__ import annotations

import cv2
import numpy as np

from underprint.backend import Size, backend_for
from underprint.errors import CapacityError, OptionError
from underprint.keys import Key
from underprint.pictures import Pixels
from underprint.watermark.instant.format.anchor import Shapes
from underprint.watermark.instant.format.bands import Floats
from underprint.watermark.instant.format.tiers import WORKING_SIDES, scaled_to, side_of, tier_for
from underprint.watermark.instant.frames import Frame
from underprint.watermark.instant.marker.embedding import embedding, marking_look
from underprint.watermark.instant.marker.visibility import Visibility
from underprint.watermark.instant.network import InstantNetwork, shape_problem
from underprint.watermark.luma import rms_at
from underprint.watermark.networks import network_for
from underprint.watermark.options import Marking
from underprint.watermark.payload import Packed
from underprint.watermark.video.motion import Motion, shrunk

_RENEWAL = 0.25  # seconds
_STALE, _CUT = 0.65, 0.45  # how little of the carried mark may fit before it is renewed early, or made afresh
_KEPT = 0.4  # the carried mark's weight beside a new one's
_OWN_TEXTURE = 0.4  # how much of the mark is counted on to outlast an encoder
_PILOT_SHARE, _BARE_PILOT_SHARE = 0.14, 0.3
_MOVING_GAIN = 1.5  # over what a still picture hides
_PSNR_RANGE = (42.5, 44.5)
_STRONG_GAIN = 1.4
_MOST_MAKING_UP = 1.25
_BLANK = 1.0  # grey levels; a frame with no shape stronger than this is left alone
_BLACK = 6.0  # grey levels, below which the mark fades out, so that bars stay black


def video_tier(size: Size) -> int:
    """One coarser than a picture's, since encoders drop fine detail first."""
    return min(2, max(0, tier_for(size) - 1))


def instant_network(key: Key) -> InstantNetwork:
    """The key's network, if it can mark a video."""
    if not isinstance(network := network_for(key), InstantNetwork):
        raise OptionError("a trained key cannot mark a video; use an instant key")
    return network


def check_shape(size: Size) -> None:
    if problem := shape_problem(size):
        raise CapacityError(problem.replace("the picture", "the video", 1))


class Marker:
    """Marks the frames of one track, which have this `size` when upright. `gain` is for a harder try."""

    def __init__(self, key: Key, payload: Packed | None, marking: Marking, size: Size, gain: float = 1) -> None:
        check_shape(size)
        self._network, self._marking = instant_network(key), marking
        tier = max(0, video_tier(size) - marking.strong)
        self.working_size = scaled_to(size, WORKING_SIDES[tier])
        self._magnification = side_of(size) / WORKING_SIDES[tier]
        self._gain = gain * (_STRONG_GAIN if marking.strong else 1)
        self._signs, self._polarity = self._network.signatures.of(payload, tier), 0
        self._pilot_share = np.array(_PILOT_SHARE if payload else _BARE_PILOT_SHARE, np.float32)
        self._motion: Motion | None = None
        self._renewed = self._rms = 0.0
        self._ends = np.zeros((*self.working_size, 2), np.float32)  # the mark at the last renewal, and at the next
        self.has_marked = False

    def change(self, seconds: float, luma: Pixels, levels: tuple[float, float] = (0, 255)) -> Floats:
        """For the next frame, in grey levels at the working size. `levels` are black and white in `luma`."""
        black, white = levels
        plane = (shrunk(luma, self.working_size).astype(np.float32) - black) * np.float32(255 / (white - black))
        frame = cv2.convertScaleAbs(np.maximum(plane, 0))
        ends, fit = self._motion.carried(self._ends, frame) if self._motion else (self._ends, np.zeros_like(plane))
        progress, fitting = abs(seconds - self._renewed) / _RENEWAL, float(fit.mean())
        change = cv2.transform(ends, np.array([[max(0, 1 - progress), min(1, progress)]])) * fit
        # A blend of two marks is fainter than either, which would make the mark throb.
        change *= min(_MOST_MAKING_UP, self._rms / (backend_for(change).rms(change).item()))
        if progress > 0.99 or fitting < _STALE:
            target = self._renewal(plane, ends[..., 1] * fit, afresh=fitting < _CUT or not change.any())
            # Where the old mark no longer fits, there is nothing to ease from.
            change += target * (1 - fit) if change.any() else target
            self._rms = backend_for(target).rms(target).item()
            self._ends, self._motion, self._renewed = np.dstack([change, target]), Motion(frame), seconds
        return np.asarray(np.minimum(change, np.maximum(255 - plane, 0)) * np.clip(plane / _BLACK - 0.2, 0, 1))

    def _renewal(self, plane: Floats, carried: Floats, afresh: bool) -> Floats:
        if np.abs(Shapes(plane).coarse).max() < _BLANK:
            return np.zeros_like(plane)
        ops, visibility = backend_for(plane), Visibility(plane, self._magnification)
        if not self.has_marked:
            # One polarity for the whole clip lets a reader add its frames up. All copies of the clip get the same.
            sixths = np.argsort(ops.resize(plane, (2, 3)).ravel(), kind="stable")
            self._signs, self.has_marked = self._signs * self._network.signatures.polarity(bytes(sixths.tolist())), True
        seen = plane if afresh else plane + _OWN_TEXTURE * carried
        look = marking_look(Frame.of_plane(plane), seen, self._network.filters)
        steps = (1 + afresh) * int(self._marking.effort or 1)
        change = embedding(look, visibility, self._signs, self._pilot_share, rms_at(_PSNR_RANGE[0]), steps)
        if not afresh:
            change = ops.unit(change + _KEPT * ops.unit(carried))
        if self._marking.psnr is not None:
            return np.asarray(change * np.float32(rms_at(self._marking.psnr)))
        unseen = _MOVING_GAIN * ops.rms(visibility.invisible(change)).item()
        rms = np.float32(min(max(unseen, rms_at(_PSNR_RANGE[1])), rms_at(_PSNR_RANGE[0])))
        return np.asarray(ops.unit(visibility.limited(change * rms)) * (rms * np.float32(self._gain)))
