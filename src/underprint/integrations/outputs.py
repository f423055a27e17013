"""Marking what a generator gives out, in the form that it came in: PIL images, NumPy arrays or tensors."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Collection, Iterable
from typing import Any, Unpack

import numpy as np
from PIL import Image

from underprint.errors import AlreadyMarkedError, CapacityError, PictureError, UnderprintError
from underprint.keys import Key
from underprint.pictures import as_raster, to_depth, to_same_kind
from underprint.pictures.arrays import checked_samples
from underprint.watermark.api import mark
from underprint.watermark.earlier_marks import without_earlier_marks
from underprint.watermark.options import Marking, MarkOptions
from underprint.watermark.payload import Payload, Payloads, one_for_each
from underprint.watermark.suspect import Suspect
from underprint.watermark.video.memory import mark_frames

_PICTURE_AXES = 3


def depth_of(output: Any) -> int:
    """How many lists and axes lie above a single picture: 1 for a batch or a clip, and 2 for a batch of clips."""
    if isinstance(output, Image.Image):
        return 0
    if isinstance(output, list) and output:
        return 1 + depth_of(output[0])
    if getattr(output, "ndim", 0) >= _PICTURE_AXES and len(output):
        return int(output.ndim) - _PICTURE_AXES
    raise PictureError("the output holds no pictures or video, so it cannot be marked")


def mark_pictures(
    batch: Any, key: Key, payload: Payloads, blanked: Collection[int] = (), **options: Unpack[MarkOptions]
) -> Any:
    """Mark a batch, each of whose members may be several pictures, such as layers. The `blanked` are left alone."""
    if _is_tensor(batch) and depth_of(batch) == 1 and not blanked:
        return mark(batch, key, payload=payload, **options)  # in one pass on its device

    def marked(member: Any, own: Payload | None) -> Any:
        if depth_of(member):
            return mark_pictures(member, key, own, **options)
        return _in_eight_bits(member, functools.partial(mark, key=key, payload=own, **options))

    return _each(batch, payload, marked, "picture", blanked)


def mark_clips(batch: Any, key: Key, payload: Payloads, fps: float, **options: Unpack[MarkOptions]) -> Any:
    """Mark a batch of clips. One payload runs through all the frames of each."""

    def marked(clip: Any, own: Payload | None) -> Any:
        return _in_eight_bits(clip, lambda frames: _like(frames, _marked_frames(frames, key, own, fps, options)))

    return _each(batch, payload, marked, "video")


def _marked_frames(frames: Any, key: Key, payload: Payload | None, fps: float, options: MarkOptions) -> list[Any]:
    """A generated clip is short enough to be worked on frame by frame, where marking it as a video falls short."""
    try:
        try:
            return mark_frames(frames, key, payload=payload, fps=fps, **options)
        except AlreadyMarkedError:
            if not options.get("replace"):
                raise
            frames = [_without_marks(frame, key, Marking(**options)) for frame in frames]
            return mark_frames(frames, key, payload=payload, fps=fps, **options)
    except CapacityError as too_flat:
        with contextlib.suppress(CapacityError):  # a picture's marker tries harder
            return [mark(frame, key, payload=payload, **options) for frame in frames]
        raise too_flat


def _without_marks(frame: Any, key: Key, marking: Marking) -> Any:
    raster = as_raster(frame)
    return to_same_kind(frame, raster, without_earlier_marks(Suspect(raster), key, marking)[0].raster.colour)


def _each(
    batch: Any,
    payload: Payloads,
    marked: Callable[[Any, Payload | None], Any],
    noun: str,
    skipped: Collection[int] = (),
) -> Any:
    members = []
    for index, (member, own) in enumerate(zip(batch, one_for_each(payload, len(batch)), strict=True)):
        try:
            members.append(member if index in skipped else marked(member, None if own is None else own.value))
        except UnderprintError as error:
            raise error.about(f"{noun} {index} of the batch") from None
    return _like(batch, members)


def _like(model: Any, members: Iterable[Any]) -> Any:
    return list(members) if isinstance(model, list) else _stacked(list(members))


def _stacked(members: list[Any]) -> Any:
    if isinstance(members[0], np.ndarray):
        return np.stack(members)
    import torch

    return torch.stack(members)


def _in_eight_bits(pixels: Any, mark: Callable[[Any], Any]) -> Any:
    """Call `mark` with the pixels as they will be saved, since that is where the mark must read back."""
    if isinstance(pixels, list) and not isinstance(pixels[0], Image.Image):
        return list(_in_eight_bits(_stacked(pixels), mark))
    if _is_tensor(pixels):
        marked = _in_eight_bits(pixels.detach().movedim(-3, -1).float().cpu().numpy(), mark)
        return pixels.new_tensor(marked).movedim(-1, -3)
    if isinstance(pixels, np.ndarray) and pixels.dtype.kind == "f":
        return np.divide(mark(to_depth(checked_samples(pixels), np.dtype(np.uint8))), 255, dtype=pixels.dtype)
    return mark(pixels)


def _is_tensor(pixels: Any) -> bool:
    return not isinstance(pixels, Image.Image | np.ndarray | list)
