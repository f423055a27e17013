"""A trained key's two calls: `embed` and `evidence`."""

from __future__ import annotations

import dataclasses
import functools
import math
import os
from collections.abc import Iterator, Sequence
from typing import NoReturn

import torch
from torch import Tensor

from underprint.backend.pytorch import pick_device
from underprint.errors import AlreadyMarkedError, CapacityError, OptionError, PayloadError
from underprint.keys.signatures import Signature, Vector
from underprint.keys.trained import TrainedKey
from underprint.pictures import Pixels, Raster
from underprint.watermark.payload import Packed
from underprint.watermark.results import Evidence
from underprint.watermark.trained.canvas import OVERSAMPLING, painted, view_of
from underprint.watermark.trained.model import Model
from underprint.watermark.trained.optimisers import Embedder

DEVICE_VARIABLE = "UNDERPRINT_DEVICE"
SHORTEST_SIDE = 32
DEFAULT_PSNRS = (42.0, 40.0)

_RETRIES = ((20, 0.97), (60, 1.0))  # steps, and the cosine to stop at


class TrainedNetwork:
    """A trained key's network, with the signature and optimiser that it is being used with."""

    default_alpha = 1e-6

    def __init__(self, key: TrainedKey) -> None:
        self.model = _loaded(key.model, key.device or os.environ.get(DEVICE_VARIABLE) or "cpu")
        dimensions = self.model.design.dimensions
        self.signature, self.optimiser = key.signature or Signature.own(key, dimensions), key.optimiser
        if len(self.signature.vector) != dimensions:
            raise OptionError(f"the signature has {len(self.signature.vector)} dimensions, and this key {dimensions}")
        self.pixels_needed = (OVERSAMPLING * self.model.design.side) ** 2

    def output(self, raster: Raster) -> Vector:
        return self.model.outputs(view_of(raster, self.model)[None])[0].double().numpy()

    def evidence(self, raster: Raster, *, search: bool = True) -> Iterator[Evidence]:
        output = self.output(raster)
        log_p, tests = self.signature.log_p(output), self.signature.paper_tests(output)
        yield Evidence(log_p, None, True, lambda: None, _no_map, tests)

    def embed(self, raster: Raster, payload: Packed | None, psnr: float | None, effort: int) -> Iterator[Pixels]:
        return next(self.embed_each([raster], [payload], psnr, effort))

    def embed_each(
        self, rasters: Sequence[Raster], payloads: Sequence[Packed | None], psnr: float | None, effort: int
    ) -> Iterator[Iterator[Pixels]]:
        """`embed` for each picture. First tries are made in batches, and a refusal comes with its own picture."""
        if any(payload is not None for payload in payloads):
            raise PayloadError("a trained key carries no payload; leave it out, or use an instant key")
        psnrs = DEFAULT_PSNRS if psnr is None else (psnr,)
        for start in range(0, len(rasters), self.model.chunk):
            batch = rasters[start : start + self.model.chunk]
            with torch.inference_mode(False):
                embedder = Embedder.on(batch, self.model, [self.signature] * len(batch), psnrs[0])
            changes = self._first_try(embedder, effort)
            for index, raster in enumerate(batch):
                own = slice(index, index + 1)
                alone = Embedder(self.model, embedder.canvases[own], embedder.goals[own], psnrs[0])
                yield self._tries(raster, alone, changes[own], psnrs, effort)

    def _first_try(self, embedder: Embedder, effort: int) -> Tensor:
        with torch.inference_mode(False):
            return embedder.by_the_paper() if self.optimiser == "paper" else embedder.by_default(effort)

    def _tries(
        self, raster: Raster, embedder: Embedder, change: Tensor, psnrs: Sequence[float], effort: int
    ) -> Iterator[Pixels]:
        height, width = raster.full_size
        if min(height, width) < SHORTEST_SIDE:
            raise CapacityError(
                f"the picture ({width}x{height} pixels) is too small for this key; each side needs {SHORTEST_SIDE}"
            )
        output = self.model.outputs(embedder.canvases.views)[0].double().numpy()
        if self.signature.log_p(output) <= math.log(self.default_alpha):
            raise AlreadyMarkedError("the picture already carries this key's mark; mark the original instead")
        for psnr in psnrs:
            if psnr != embedder.psnr:
                embedder = dataclasses.replace(embedder, psnr=psnr)
                change = self._first_try(embedder, effort)
            yield painted(raster, change[0], psnr)
            for steps, cosine in () if self.optimiser == "paper" else _RETRIES:
                with torch.inference_mode(False):
                    change = embedder.sharpened(change, steps, cosine)
                yield painted(raster, change[0], psnr)


@functools.lru_cache(maxsize=8)
def _loaded(packed: bytes, device: str) -> Model:
    """One copy of a network serves all of its signatures."""
    with torch.inference_mode(False):
        return Model.unpack(packed).placed(pick_device(device)).frozen()


def _no_map() -> NoReturn:
    raise OptionError("a trained key reads a picture as a whole, so it cannot draw a map; an instant key can")
