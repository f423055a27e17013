"""What someone can do with our source and marked pictures, but no key. Each attack gives a change of working luma."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from underprint.backend import backend_for
from underprint.pictures import Pixels, as_raster
from underprint.watermark.instant.format.anchor import Shapes
from underprint.watermark.instant.format.bands import PILOT, SIGNATURE, Floats
from underprint.watermark.instant.format.fields import ANCHOR_FILTERS, HIDDEN_FILTERS, pilot_window
from underprint.watermark.instant.format.texture import Texture
from underprint.watermark.instant.frames import rotation
from underprint.watermark.instant.looks import sampled
from underprint.watermark.instant.marker.visibility import Visibility
from underprint.watermark.instant.search.pyramid import Pyramid
from underprint.watermark.instant.search.surveys import LAG_REACH, Survey
from underprint.watermark.instant.views import CLEAN, ON_PAGE
from underprint.watermark.luma import Painter, rms_at

_MATCHING_STEPS = 16


def working_plane(picture: Pixels) -> Floats:
    """The luma that `picture` was or would be marked in."""
    return np.asarray(Pyramid.of(as_raster(picture)).unedited.plane)


def changed(picture: Pixels, change: Floats, psnr: float) -> Pixels:
    """`picture` with as much of `change` as `psnr` allows."""
    return Painter(as_raster(picture), backend_for(change).unit(change)).at_psnr(psnr)


def mean_texture(marked: Iterable[Pixels]) -> Floats:
    """What the marked pictures' textures have in common."""
    textures = [Texture(working_plane(picture), CLEAN, 0).filtered() for picture in marked]
    return np.asarray(np.mean(textures, 0))


def estimated_pilot(marked: Iterable[Pixels]) -> Floats:
    """The pilot, which is in every marked picture's autocorrelation for anyone to see."""
    lags = np.mean([_lags(working_plane(picture)) for picture in marked], 0)
    return np.asarray(lags * pilot_window(), np.float32)


def _lags(plane: Floats) -> Floats:
    return sampled(Survey.of(Texture(plane, ON_PAGE, LAG_REACH)).lags, PILOT.lags)


def without_pilot(picture: Pixels, taps: Floats, psnr: float, decoys: int) -> Pixels:
    """Cancel the pilot `taps` as exactly as `psnr` allows, and spend what is left on turned copies of it."""
    plane = working_plane(picture)
    ops, texture, allowed = backend_for(plane), Texture(plane, ON_PAGE, LAG_REACH), Visibility(plane, 1).mask()

    def pattern(lags: Floats) -> Floats:
        return np.asarray(ops.unit(texture.filtered(texture.response(lags)) * allowed))

    budget, own = 0.97 * rms_at(psnr), pattern(taps)
    amounts = np.linspace(0, budget, 12, dtype=np.float32)
    amount = min(amounts, key=lambda amount: abs(np.vdot(_lags(plane - amount * own), taps)))
    change = -amount * own
    for decoy in range(decoys):
        turned = sampled(taps, PILOT.lags @ rotation(np.pi * (decoy + 0.6) / (decoys + 1)))
        change = change + pattern(turned) * np.float32(np.sqrt(max(0, budget**2 - amount**2) / decoys))
    return Painter(as_raster(picture), change).with_gain(1, psnr)


def matched(picture: Pixels, model: Pixels, psnr: float, *, gated: bool, away: bool = False) -> Pixels:
    """Move `picture`'s public textures and shapes towards `model`'s, or `away`, by gradient descent.

    The secret network multiplies them, so the objective is the product of their correlations. With `gated`, it
    also works to make the shapes strong enough to count.
    """
    plane, draw = torch.tensor(working_plane(picture)), torch.Generator().manual_seed(0)
    ops, rms = backend_for(plane), rms_at(psnr)
    wanted = _public_planes(torch.tensor(working_plane(model)), gated)
    change, velocity = 0.1 * torch.randn(plane.shape, generator=draw), torch.zeros_like(plane)
    for step in range(_MATCHING_STEPS):
        seen = _public_planes(plane + change.requires_grad_(), gated)
        texture, shapes = ((ours * theirs).mean().clamp(min=-0.1) for ours, theirs in zip(seen, wanted, strict=True))
        objective = (HIDDEN_FILTERS + 1) * (texture + 0.15).log() + ANCHOR_FILTERS * (shapes + 0.15).log()
        velocity = 0.6 * velocity + ops.unit(torch.autograd.grad(-objective if away else objective, change)[0])
        change = change.detach() + ops.unit(velocity) * rms * 0.5 * (1 - step / (_MATCHING_STEPS + 1))
        change = change * (rms / ops.rms(change)).clamp(max=1)
    return changed(picture, change.numpy(), psnr)


def _public_planes(plane: Tensor, gated: bool) -> tuple[Tensor, Tensor]:
    ops, shapes = backend_for(plane), Shapes(plane)
    coarse = shapes.coarse / shapes.contrast
    if gated:
        coarse = coarse * (shapes.gate + 1e-4) ** (1 / ANCHOR_FILTERS)
    return ops.unit(Texture(plane, CLEAN, SIGNATURE.reach).filtered()), ops.unit(coarse)


def with_patch(picture: Pixels, model: Pixels, psnr: float) -> Pixels:
    """Lay a patch of `model`'s detail on the smoothest part of `picture`. It is plain to see, but small."""
    plane, source, side = working_plane(picture), working_plane(model), 110
    ops = backend_for(plane)
    roughness, detail = (np.abs(each - ops.blur(each, 12)) for each in (plane, source))
    inner = (slice(side // 2, -side // 2),) * 2
    onto, origin = (
        np.unravel_index(best.argmin(), best.shape)
        for best in (ops.box(roughness, side + 1)[inner], np.abs(ops.box(detail, side + 1) - 14)[inner])
    )
    change = np.zeros_like(plane)
    patch = (source - ops.blur(source, 20))[origin[0] :, origin[1] :][:side, :side]
    change[onto[0] :, onto[1] :][:side, :side] = patch
    return changed(picture, change, psnr)
