"""The attack that fits the secret filters and the signature to many pictures with one bare mark."""

from __future__ import annotations

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from underprint.bench.watermark.public_attacks import estimated_pilot, working_plane
from underprint.keys import Key
from underprint.pictures import Pixels, as_raster
from underprint.watermark.instant.format.anchor import Shapes
from underprint.watermark.instant.format.bands import ANCHOR, HIDDEN, SIGNATURE, Band, Floats
from underprint.watermark.instant.format.fields import Filters
from underprint.watermark.instant.format.layers import Activations
from underprint.watermark.instant.format.texture import Texture
from underprint.watermark.instant.marker.embedding import embedding, marking_look
from underprint.watermark.instant.marker.visibility import Visibility
from underprint.watermark.instant.search.pyramid import Pyramid
from underprint.watermark.instant.views import CLEAN
from underprint.watermark.luma import rms_at

_MEMORY = 0.97  # of the running estimate of the signature


class FittedKey:
    """Filters tuned by Adam so that the pictures' outputs agree, and the signature that they then agree on."""

    def __init__(self, marked: Sequence[Pixels], start: Key, steps: int) -> None:
        """`start` gives the first filters: a stranger's key for the attack, or the true one as its control."""
        self.filters = copy.copy(Filters(start))
        hidden, anchors = _Learned(HIDDEN, self.filters.hidden), _Learned(ANCHOR, self.filters.anchors)
        optimiser = torch.optim.Adam([hidden.weights, anchors.weights], 0.01)
        basis = torch.tensor(SIGNATURE.field(np.eye(SIGNATURE.count, dtype=np.float32))).flatten(1)
        planes = [torch.tensor(working_plane(picture)) for picture in marked]
        signature = torch.zeros(SIGNATURE.count)
        for step in range(steps):
            plane = planes[step % len(planes)]
            texture = Texture(plane, CLEAN, SIGNATURE.reach)
            responses = [texture.ops.response(taps, texture.size) for taps in hidden.taps()]
            lags = Activations(texture, Shapes(plane).anchor(anchors.taps()), responses).lags()
            output = torch.nn.functional.normalize(basis @ lags.flatten(), dim=0)
            agreement = output @ torch.nn.functional.normalize(signature, dim=0)
            optimiser.zero_grad()
            torch.autograd.backward(-agreement.abs())  # a picture may carry the signature or its opposite
            optimiser.step()
            signature = _MEMORY * signature + output.detach().copysign(output.detach() * agreement.detach())
        self.filters.hidden, self.filters.anchors = (list(part.taps().detach().numpy()) for part in (hidden, anchors))
        self.filters.pilot = estimated_pilot(marked[:100])
        self.signs: Floats = signature.numpy()

    def mark_for(self, picture: Pixels, psnr: float) -> Floats:
        """The change that our own embedding would make with the fitted key."""
        patch = Pyramid.of(as_raster(picture)).unedited
        look = marking_look(patch.frame, patch.plane, self.filters)
        visibility, pilot_share = Visibility(patch.plane, 1), np.array(0.01, np.float32)
        return np.asarray(embedding(look, visibility, self.signs, pilot_share, rms_at(psnr), 2))


class _Learned:
    """Filters that stay in their band and keep their length."""

    def __init__(self, band: Band, taps: Sequence[Floats]) -> None:
        self.weights = torch.tensor(band.coefficients(np.stack(taps)), requires_grad=True)
        self._basis = torch.tensor(band.field(np.eye(band.count, dtype=np.float32))) * band.count**0.5

    def taps(self) -> Tensor:
        return torch.einsum("fc,cyx->fyx", torch.nn.functional.normalize(self.weights, dim=1), self._basis)
