"""A trained key's network."""

from __future__ import annotations

import dataclasses
import functools
import os
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from underprint.backend.pytorch import pick_device
from underprint.errors import CapacityError, OptionError, PayloadError
from underprint.keys.signatures import Signature, Vector
from underprint.keys.trained import TrainedKey
from underprint.pictures import Pixels, Raster
from underprint.watermark.network import Network
from underprint.watermark.options import Marking, Search
from underprint.watermark.payload import Packed
from underprint.watermark.results import Detection, Match, whole_outline
from underprint.watermark.suspect import Suspect
from underprint.watermark.trained.canvas import OVERSAMPLING, painted, view_of
from underprint.watermark.trained.model import Model
from underprint.watermark.trained.optimisers import Embedder

DEVICE_VARIABLE = "UNDERPRINT_DEVICE"
SHORTEST_SIDE = 32
DEFAULT_PSNRS = (42.0, 40.0)

_RETRIES = ((20, 0.97), (60, 1.0))  # steps, and the cosine to stop at


class TrainedNetwork(Network):
    """A trained key's network, with the signature and optimiser that it is being used with."""

    default_alpha = 1e-6

    def __init__(self, key: TrainedKey) -> None:
        self.model = _loaded(key.model, key.device or os.environ.get(DEVICE_VARIABLE) or "cpu")
        dimensions = self.model.design.dimensions
        self.signature, self.optimiser = key.signature or Signature.own(key, dimensions), key.optimiser
        if len(self.signature.vector) != dimensions:
            raise OptionError(f"the signature has {len(self.signature.vector)} dimensions, and this key {dimensions}")
        self.batch_size, self._fingerprint = self.model.chunk, key.fingerprint
        self.pixels_needed = (OVERSAMPLING * self.model.design.side) ** 2

    def output(self, raster: Raster) -> Vector:
        return self.model.outputs(view_of(raster, self.model)[None])[0].double().numpy()

    def matches(self, suspect: Suspect, search: Search) -> Iterator[Match]:
        output = self.output(suspect.raster)
        log_p, tests = self.signature.log_p(output), self.signature.paper_tests(output)
        detection = Detection(search.finds(log_p), search.log10_p(log_p), tests=tests)
        if detection.found:
            outline = whole_outline(suspect.raster.full_size)
            detection = dataclasses.replace(detection, key_fingerprint=self._fingerprint, outline=outline)
        yield Match(detection, readable=detection.found)

    def embedders(
        self, pictures: Sequence[Suspect], marking: Marking
    ) -> Iterator[Callable[[Packed | None], Iterator[Pixels]]]:
        if marking.strong:
            raise OptionError("a trained key has no coarse layer", hint="leave {strong} out, or use an instant key")
        if not (rasters := [picture.raster for picture in pictures]):
            return
        psnrs, effort = DEFAULT_PSNRS if marking.psnr is None else (float(marking.psnr),), int(marking.effort or 1)
        with torch.inference_mode(False):
            embedder = Embedder.on(rasters, self.model, [self.signature] * len(rasters), psnrs[0])
        changes = self._first_try(embedder, effort)
        for index, raster in enumerate(rasters):
            own = slice(index, index + 1)
            alone = Embedder(self.model, embedder.canvases[own], embedder.goals[own], psnrs[0])
            yield functools.partial(self._tries, raster, alone, changes[own], psnrs, effort)

    def _first_try(self, embedder: Embedder, effort: int) -> Tensor:
        with torch.inference_mode(False):
            return embedder.by_the_paper() if self.optimiser == "paper" else embedder.by_default(effort)

    def _tries(
        self,
        raster: Raster,
        embedder: Embedder,
        change: Tensor,
        psnrs: Sequence[float],
        effort: int,
        payload: Packed | None,
    ) -> Iterator[Pixels]:
        if payload is not None:
            raise PayloadError("a trained key carries no payload; leave it out, or use an instant key")
        height, width = raster.full_size
        if min(height, width) < SHORTEST_SIDE:
            raise CapacityError(
                f"the picture ({width}x{height} pixels) is too small for this key; each side needs {SHORTEST_SIDE}"
            )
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
