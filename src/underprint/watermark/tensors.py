"""`mark` and `detect` for batches of PyTorch tensors. One pass on their device does most; the rest go one by one."""

from __future__ import annotations

from typing import Unpack

import torch
from torch import Tensor

from underprint.errors import PictureError, UnderprintError
from underprint.keys import Key
from underprint.pictures import LUMA, Pixels, Raster, as_raster
from underprint.pictures.raster import check_size
from underprint.watermark import marking as on_host
from underprint.watermark.detection import first_mark, search_with
from underprint.watermark.earlier_marks import earlier_marks
from underprint.watermark.networks import network_for
from underprint.watermark.options import Marking, MarkOptions, Search
from underprint.watermark.payload import Payloads, one_for_each
from underprint.watermark.results import Detection
from underprint.watermark.suspect import Suspect

_LUMA_WEIGHTS = {1: [1.0], 3: LUMA.tolist()}
_CHUNK = {"cpu": 2}  # pictures a pass: the CPU gains nothing from more, and falls out of its cache
_DEVICE_CHUNK = 64
_OVERSHOOT = 0.01


def mark_each(
    batch: Tensor, key: Key, *, payload: Payloads = None, **options: Unpack[MarkOptions]
) -> tuple[Tensor, list[UnderprintError | None]]:
    """Mark each picture that can be marked. The others come back unchanged, each with its error.

    Args:
        batch: B x C x H x W floats in 0..1, grey or RGB. The marks are read back after rounding to eight bits.
        payload: one for all the pictures, or a list with one for each.
        options: as for `mark`.
    """
    _check(batch)
    payloads, network, marking = one_for_each(payload, len(batch)), network_for(key), Marking(**options)
    batch, marked = batch.detach(), batch.detach().clone()
    left: list[int] = []

    def store(colour: Pixels) -> tuple[Tensor, Raster]:
        kept = _rounded(torch.tensor(colour).permute(2, 0, 1)).to(batch.dtype)
        return kept, _host_raster(_rounded(kept.float()))

    errors: list[UnderprintError | None] = [None] * len(batch)
    with _full_precision(batch):
        for chunk in _chunks(batch):
            if (changes := network.embed_batch(_lumas(batch[chunk]), payloads[chunk], marking)) is None:
                left += range(len(batch))[chunk]
                continue
            marked[chunk] = _rounded(batch[chunk].float() + changes[:, None] / 255)
            matches = network.read_batch(
                _lumas(_rounded(marked[chunk].float())), search_with([key], alpha=marking.alpha)
            )
            left += [
                index
                for index, match in enumerate(matches, chunk.start)
                if not (match and match.reads(payloads[index]))
                or (not marking.fresh and earlier_marks(Suspect(_host_raster(batch[index])), key))
            ]
        # One by one, marking tries harder, takes earlier marks out and knows why it failed.
        rasters, carried = [_host_raster(batch[index]) for index in left], [payloads[index] for index in left]
        outcomes = on_host.mark_each(rasters, carried, [store] * len(left), key, marking)
        for index, outcome in zip(left, outcomes, strict=True):
            marked[index], errors[index] = (
                (batch[index], outcome) if isinstance(outcome, UnderprintError) else (outcome, None)
            )
    return marked, errors


def detect_batch(batch: Tensor, keys: list[Key], search: Search) -> list[Detection]:
    """The first mark in each picture of B x C x H x W floats in 0..1."""
    _check(batch)
    detections = []
    with _full_precision(batch):
        for pictures in (batch.detach()[chunk] for chunk in _chunks(batch)):
            lumas = _lumas(pictures)
            for picture, *matches in zip(
                pictures, *(network_for(key).read_batch(lumas, search) for key in keys), strict=True
            ):
                match = next(filter(None, matches), None) or first_mark(Suspect(_host_raster(picture)), keys, search)
                detections.append(match.detection)
    return detections


def _full_precision(batch: Tensor) -> torch.autocast:
    """A caller's autocast would round a mark away, and there are no complex numbers in bfloat16."""
    return torch.autocast(batch.device.type, enabled=False)


def _check(batch: Tensor) -> None:
    if batch.ndim != 4 or batch.shape[1] not in _LUMA_WEIGHTS or not batch.is_floating_point():
        raise PictureError(
            f"a tensor is a batch of floats, B x C x H x W with 1 or 3 channels; not {batch.dtype} {tuple(batch.shape)}"
        )
    check_size(batch.shape[2], batch.shape[3])
    low, high = (float(end) for end in torch.aminmax(batch.detach())) if len(batch) else (0.0, 1.0)
    if not -_OVERSHOOT <= low <= high <= 1 + _OVERSHOOT:
        raise PictureError(f"a tensor's pixels are numbers from 0 to 1, but these run from {low:g} to {high:g}")


def _chunks(batch: Tensor) -> list[slice]:
    size = _CHUNK.get(batch.device.type, _DEVICE_CHUNK)
    return [slice(start, start + size) for start in range(0, len(batch), size)]


def _lumas(pictures: Tensor) -> Tensor:
    weights = torch.tensor(_LUMA_WEIGHTS[pictures.shape[1]], device=pictures.device) * 255
    return (pictures.float() * weights[:, None, None]).sum(1)


def _rounded(pictures: Tensor) -> Tensor:
    """On the eight-bit grid, where even bfloat16 keeps every level apart."""
    return (pictures.clamp(0, 1) * 255).round() / 255


def _host_raster(picture: Tensor) -> Raster:
    return as_raster(picture.float().clamp(0, 1).permute(1, 2, 0).cpu().numpy())
