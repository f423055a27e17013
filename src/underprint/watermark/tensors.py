"""`mark` and `detect` for batches of PyTorch tensors, which stay on their device."""

from __future__ import annotations

import torch
from torch import Tensor

from underprint.errors import AlreadyMarkedError, CapacityError, PictureError, UnderprintError
from underprint.keys import Key
from underprint.pictures import LUMA, Pixels, Raster, as_raster
from underprint.pictures.raster import check_size
from underprint.watermark.detection import Finding, Keys, distinct_keys, examine
from underprint.watermark.instant.network import InstantNetwork, shape_problem
from underprint.watermark.marking import mark_raster
from underprint.watermark.network import begun_together, network_for
from underprint.watermark.options import checked_alpha, checked_effort, checked_psnr
from underprint.watermark.payload import Payloads, one_for_each, pack
from underprint.watermark.results import Detection

_LUMA_WEIGHTS = {1: [1.0], 3: LUMA.tolist()}
_CHUNK = {"cpu": 2}  # pictures a pass: the CPU gains nothing from more, and falls out of its cache
_DEVICE_CHUNK = 64
_OVERSHOOT = 0.01


def mark_each(
    batch: Tensor,
    key: Key,
    *,
    payload: Payloads = None,
    psnr: float | None = None,
    alpha: float | None = None,
    effort: int | None = None,
) -> tuple[Tensor, list[UnderprintError | None]]:
    """Mark each picture that can be marked. The others come back unchanged, each with its error.

    Args:
        batch: B x C x H x W floats in 0..1, grey or RGB. The marks are read back after rounding to eight bits.
        payload: one for all the pictures, or a list with one for each.
        psnr, alpha, effort: as for `mark`.
    """
    _check(batch)
    payloads = one_for_each(payload, len(batch))
    packed = [None if each is None else pack(each) for each in payloads]
    network = network_for(key)
    psnr, alpha, effort = checked_psnr(psnr), checked_alpha(alpha, network.default_alpha), checked_effort(effort)
    batch, marked, done = batch.detach(), batch.detach().clone(), [False] * len(batch)
    if isinstance(network, InstantNetwork) and not shape_problem((batch.shape[2], batch.shape[3])):
        for chunk in _chunks(batch):
            changes, taken = network.embed_batch(_lumas(batch[chunk]), packed[chunk], psnr, effort)
            marked[chunk] = _rounded(batch[chunk].float() + changes[:, None] / 255)
            findings = _findings(_rounded(marked[chunk].float()), [key], alpha, search=False)
            done[chunk] = [
                not was_marked and finding.reads(carried)
                for was_marked, finding, carried in zip(taken, findings, packed[chunk], strict=True)
            ]

    def store(colour: Pixels) -> tuple[Tensor, Raster]:
        kept = _rounded(torch.tensor(colour).permute(2, 0, 1)).to(batch.dtype)
        return kept, _host_raster(_rounded(kept.float()))

    # The few that the shared pass left go one by one, which tries harder and knows why it failed.
    errors: list[UnderprintError | None] = [None] * len(batch)
    left = [index for index, finished in enumerate(done) if not finished]
    rasters = [_host_raster(batch[index]) for index in left]
    all_tries = begun_together(network, rasters, [packed[index] for index in left], psnr, effort)
    for index, raster, tries in zip(left, rasters, all_tries, strict=True):
        try:
            marked[index] = mark_raster(
                raster, key, store, payload=payloads[index], psnr=psnr, alpha=alpha, effort=effort, tries=tries
            ).stored
        except (AlreadyMarkedError, CapacityError) as error:
            marked[index], errors[index] = batch[index], error
    return marked, errors


def mark_batch(
    batch: Tensor, key: Key, *, payload: Payloads, psnr: float | None, alpha: float | None, effort: int | None
) -> Tensor:
    """`mark_each`, raising the first picture's error."""
    marked, errors = mark_each(batch, key, payload=payload, psnr=psnr, alpha=alpha, effort=effort)
    for index, error in enumerate(errors):
        if error:
            raise error.about(f"picture {index} of the batch")
    return marked


def detect_batch(batch: Tensor, key: Keys, *, alpha: float | None) -> list[Detection]:
    """A verdict for each picture of B x C x H x W floats in 0..1."""
    _check(batch)
    keys, batch = distinct_keys(key), batch.detach()
    return [finding.detection() for chunk in _chunks(batch) for finding in _findings(batch[chunk], keys, alpha)]


def _findings(pictures: Tensor, keys: list[Key], alpha: float | None, *, search: bool = True) -> list[Finding]:
    instant = [network for network in map(network_for, keys) if isinstance(network, InstantNetwork)]
    if len(instant) < len(keys):
        rasters = [_host_raster(picture) for picture in pictures]
    else:
        # An instant network is handed the luma, and takes only the size from its raster.
        rasters = [Raster(picture.permute(1, 2, 0)) for picture in pictures]
    lumas = _lumas(pictures)
    for network in instant:
        network.look_ahead(rasters, lumas)
    return [examine(raster, keys, alpha, search=search) for raster in rasters]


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
