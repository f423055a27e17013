"""The change of brightness for each frame of a clip.

A mark that was made anew for each frame would flicker, and an encoder would drop it as noise. So it is carried along
with the scene like any other texture, and eased towards what the newest frame needs a few times a second.
"""

from __future__ import annotations

import bisect
import math

import cv2
import numpy as np

from underprint.backend import Size, backend_for
from underprint.errors import CapacityError, OptionError
from underprint.keys import Key
from underprint.pictures import Pixels
from underprint.watermark.instant.format.anchor import Shapes
from underprint.watermark.instant.format.bands import Floats
from underprint.watermark.instant.format.texture import View
from underprint.watermark.instant.format.tiers import WORKING_SIDES, scaled_to, side_of
from underprint.watermark.instant.frames import Frame
from underprint.watermark.instant.looks import Look, Patch
from underprint.watermark.instant.marker.embedding import embedding
from underprint.watermark.instant.marker.visibility import Visibility
from underprint.watermark.instant.network import InstantNetwork, shape_problem
from underprint.watermark.luma import rms_at
from underprint.watermark.networks import network_for
from underprint.watermark.options import Marking
from underprint.watermark.payload import Packed
from underprint.watermark.video.motion import Motion, shrunk

TIERS = 3

_FIRST_SIDES = (850, 1300)  # the sizes at which the next tier starts
_RENEWAL = 0.25  # seconds
# If less than this share of the carried mark fits, it is renewed early; it is dropped; the scene is a new one.
_STALE, _AFRESH, _CUT = 0.65, 0.45, 0.2
_STEPS, _AFRESH_STEPS, _CUT_STEPS = 1, 2, 5  # an encoder keeps most of what it finds in a scene's first frame
_KEPT = 0.4  # the carried mark's weight beside a new one's
_OWN_TEXTURE = 0.4  # how much of the mark is counted on to outlast an encoder
_VIEW, _FAINTEST_SHAPES, _SOFTENING = View(finest=1.0, floor=1.5, ceiling=20.0), 8.0, 0.7
_STILL, _CHANGED = 1.0, 3.0  # grey levels by which a part has changed since its mark was made
_UPKEEP, _UPKEEP_SECONDS = 0.2, 4.0  # the share that is renewed in any case, as noise wears a carried mark down
_PILOT_SHARE, _BARE_PILOT_SHARE = 0.11, 0.3
_MOVING_GAIN = 2.0  # over what a still picture hides
_LEAST_PSNR, _MOST_PSNR = 42.8, 43.5
_STRONG_GAIN = 1.4
_MOST_MAKING_UP = 1.25
_BLANK = 1.0  # grey levels; a frame with no shape stronger than this is left alone
_BLACK = 3.0  # grey levels, below which the mark fades out, so that bars stay black


def video_tier(size: Size) -> int:
    """Coarser than a picture's, since encoders drop fine detail first."""
    return bisect.bisect(_FIRST_SIDES, side_of(size))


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
        self._signs = self._network.signatures.of(payload, tier)
        self._pilot_share = np.array(_PILOT_SHARE if payload else _BARE_PILOT_SHARE, np.float32)
        self._motion: Motion | None = None
        self._renewed = self._rms = 0.0
        self._ends = np.zeros((*self.working_size, 2), np.float32)  # the mark at the last renewal, and at the next
        self._made_for = np.zeros(self.working_size, np.float32)  # each part as it was when its mark was made
        self.has_marked = False

    def change(self, seconds: float, luma: Pixels, levels: tuple[float, float] = (0, 255)) -> Floats:
        """For the next frame, in grey levels at the working size. `levels` are black and white in `luma`."""
        black, white = levels
        plane = (shrunk(luma, self.working_size).astype(np.float32) - black) * np.float32(255 / (white - black))
        frame = cv2.convertScaleAbs(np.maximum(plane, 0))
        ends, fit = self._motion.carried(self._ends, frame) if self._motion else (self._ends, np.zeros_like(plane))
        progress, fitting = abs(seconds - self._renewed) / _RENEWAL, float(fit.mean())
        change: Pixels = cv2.transform(ends, np.array([[max(0, 1 - progress), min(1, progress)]])) * fit
        if progress > 0.99 or fitting < _STALE:
            target = self._renewed_mark(seconds, plane, ends[..., 1] * fit, fitting if change.any() else 0)
            self._rms = _rms(target)
            # Where the old mark no longer fits, there is nothing to ease from.
            change = change + target * (1 - fit) if change.any() else target
            self._ends, self._motion, self._renewed = np.dstack([change, target]), Motion(frame), seconds
        # A blend of two marks is fainter than either, which would make the mark throb.
        change = change * min(_MOST_MAKING_UP, self._rms / _rms(change))
        return np.asarray(np.minimum(change, np.maximum(255 - plane, 0)) * np.clip(plane / _BLACK - 0.2, 0, 1))

    def _renewed_mark(self, seconds: float, plane: Floats, carried: Floats, fitting: float) -> Floats:
        """Where the picture has stood still, so does the mark, which then costs an encoder nothing."""
        ops = backend_for(plane)
        changed = np.clip((ops.blur(cv2.absdiff(plane, self._made_for), 2.0) - _STILL) / (_CHANGED - _STILL), 0, 1)
        least = 1 if fitting < _AFRESH else _UPKEEP * (seconds // _UPKEEP_SECONDS != self._renewed // _UPKEEP_SECONDS)
        renewal = np.clip(3 * ops.box(changed, 21), least, 1)
        if renewal.max() < _UPKEEP / 2:
            return carried
        self._made_for += renewal * (plane - self._made_for)
        new = self._new_mark(plane, carried, fitting)
        blend = carried + renewal * (new - carried)
        return np.asarray(blend * min(_MOST_MAKING_UP, _rms(new) / _rms(blend)))

    def _new_mark(self, plane: Floats, carried: Floats, fitting: float) -> Floats:
        if np.abs(Shapes(plane).coarse).max() < _BLANK:
            return np.zeros_like(plane)
        ops, visibility, afresh = backend_for(plane), Visibility(plane, self._magnification), fitting < _AFRESH
        if not self.has_marked:
            # One polarity for the whole clip lets a reader add its frames up. All copies of the clip get the same.
            sixths = np.argsort(ops.resize(plane, (2, 3)).ravel(), kind="stable")
            self._signs = self._signs * self._network.signatures.polarity(bytes(sixths.tolist()))
            self.has_marked = True
        seen = plane if afresh else plane + _OWN_TEXTURE * carried
        look = Look(Patch(Frame.of_plane(plane), seen, visible=_FAINTEST_SHAPES), self._network.filters, _VIEW)
        steps = _CUT_STEPS if fitting < _CUT else _AFRESH_STEPS if afresh else _STEPS
        steps += (self._marking.effort or 1) - 1
        change = embedding(look, visibility, self._signs, self._pilot_share, rms_at(_LEAST_PSNR), steps)
        change = ops.unit(ops.blur(change, _SOFTENING))
        if not afresh:
            change = ops.unit(change + _KEPT * ops.unit(carried))
        if self._marking.psnr is not None:
            # Rounding to eight bits adds a twelfth to the square.
            return np.asarray(change * math.sqrt(max(0, rms_at(self._marking.psnr) ** 2 - 1 / 12)))
        rms = min(max(_MOVING_GAIN * _rms(visibility.invisible(change)), rms_at(_MOST_PSNR)), rms_at(_LEAST_PSNR))
        return np.asarray(ops.unit(visibility.limited(change * rms)) * (rms * self._gain))


def _rms(plane: Floats) -> float:
    return float(backend_for(plane).rms(plane).item())
