"""The instant key's two calls: `embed` and `evidence`."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from underprint.backend import Array, backend_for
from underprint.errors import AlreadyMarkedError, CapacityError
from underprint.keys import Key
from underprint.pictures import Pixels, Raster
from underprint.watermark.instant.embedding import MARKING_VIEW, embedding
from underprint.watermark.instant.fields import Filters
from underprint.watermark.instant.frames import describe
from underprint.watermark.instant.looks import LUMA_SIDE, Look, Suspect
from underprint.watermark.instant.pilot import alike, autocorrelation
from underprint.watermark.instant.search import Searcher
from underprint.watermark.instant.signature import Reader, Reading, Signatures
from underprint.watermark.instant.tiers import WORKING_SIDES, side_of, tier_for
from underprint.watermark.instant.visibility import invisible_rms
from underprint.watermark.luma import Painter, rms_at
from underprint.watermark.payload import Packed
from underprint.watermark.results import Evidence, Geometry

SHORTEST_SIDE = 48
LEAST_DEFAULT_PSNR = 40.0

_PILOT_SHARE, _BARE_PILOT_SHARE = 0.14, 0.3
_USUAL_PSNR = 44.0
_PILOT_PRECISION = 0.008
_RETRY_STEPS = 6
_RETRY_GAIN = 1.3


class InstantNetwork:
    """Everything that is drawn from one key."""

    default_alpha = 1e-9
    pixels_needed = LUMA_SIDE**2

    def __init__(self, key: Key) -> None:
        self.filters, self.signatures = Filters(key), Signatures(key)
        self.searcher = Searcher(self.filters)

    def embed(self, raster: Raster, payload: Packed | None, psnr: float | None, effort: int) -> Iterator[Pixels]:
        height, width = raster.full_size
        if min(height, width) < SHORTEST_SIDE:
            raise CapacityError(
                f"the picture ({width}x{height} pixels) is too small for any mark; "
                f"each side needs {SHORTEST_SIDE} pixels"
            )
        suspect = Suspect.of(raster)
        look = Look(suspect, self.filters, suspect.unedited, MARKING_VIEW)
        if self._carries_mark(look):
            raise AlreadyMarkedError("the picture already carries this key's mark; mark the original instead")
        signs, share = self.signatures.of(payload, suspect.tier), np.array(_pilot_share(payload), np.float32)
        for retry, steps in enumerate((2 * effort, 2 * effort + _RETRY_STEPS)):
            change = embedding(look, signs, share, rms_at(psnr or _USUAL_PSNR), steps)
            painter = Painter(raster, change)
            if psnr is not None:
                yield painter.at_psnr(psnr)
                continue
            gain = float(invisible_rms(look.plane, change, side_of(raster.full_size) / side_of(look.frame.size)))
            yield painter.with_gain(gain, LEAST_DEFAULT_PSNR)
            while retry and gain < rms_at(LEAST_DEFAULT_PSNR):
                gain *= _RETRY_GAIN
                yield painter.with_gain(gain, LEAST_DEFAULT_PSNR)

    def embed_batch(
        self, lumas: Array, payloads: Sequence[Packed | None], psnr: float | None, effort: int
    ) -> tuple[Array, list[bool]]:
        """The first try of `embed` for a batch: changes in grey levels, and which pictures have a mark already."""
        ops, size = backend_for(lumas), (lumas.shape[-2], lumas.shape[-1])
        suspect = Suspect(lumas, tier_for(size))
        look = Look(suspect, self.filters, suspect.unedited, MARKING_VIEW)
        signs = np.stack([self.signatures.of(payload, suspect.tier) for payload in payloads])
        shares = np.array([_pilot_share(payload) for payload in payloads], np.float32)
        change = embedding(look, signs, shares, rms_at(psnr or _USUAL_PSNR), 2 * effort)
        # Rounding to eight bits, now or when the picture is saved, adds a twelfth to the square.
        rms = np.full(len(payloads), math.sqrt(max(0, 0.99 * rms_at(psnr or LEAST_DEFAULT_PSNR) ** 2 - 1 / 12)))
        if psnr is None:
            rms = np.minimum(rms, invisible_rms(look.plane, change, side_of(size) / side_of(look.frame.size)))
        changes = ops.unit(ops.resize(change, size)) * ops.array(rms.astype(np.float32)[:, None, None])
        return changes, [self._carries_mark(look[index]) for index in range(len(payloads))]

    def look_ahead(self, rasters: Sequence[Raster], lumas: Array) -> None:
        """Take the first look at a batch in one pass; `evidence` then goes on from it, on the same device."""
        batch = Suspect(lumas, tier_for(rasters[0].full_size))
        look = next(self.searcher.unedited_looks(batch))
        for index, raster in enumerate(rasters):
            Suspect.of(raster, lumas[index]).first_looks[self.filters] = look[index]

    def _carries_mark(self, look: Look) -> bool:
        return Reader(self.signatures).read(look.output).log_p <= math.log(self.default_alpha)

    def evidence(self, raster: Raster, *, search: bool = True) -> Iterator[Evidence]:
        suspect, reader = Suspect.of(raster), Reader(self.signatures)
        for look in self.searcher.looks(suspect) if search else self.searcher.unedited_looks(suspect):
            reading = reader.read(look.output)
            geometry = functools.partial(self._geometry, look, reading)
            yield Evidence(
                reading.log_p, reading.payload, reading.complete, geometry, functools.partial(look.heat, reading.signs)
            )
            if reader.spent:
                return

    def _geometry(self, look: Look, reading: Reading) -> Geometry:
        # A frame that is a few per cent out still reads, so the pilot corrects it, where it can tell the difference.
        fitted = self.searcher.aligner.refined(autocorrelation(look.texture), look.adjustment)
        remainder = look.adjustment if alike(fitted, look.adjustment, _PILOT_PRECISION) else fitted
        linear = look.frame.linear @ remainder * (-1 if reading.half_turned else 1)
        return describe(linear, WORKING_SIDES[reading.tier], look.suspect_size)


def _pilot_share(payload: Packed | None) -> float:
    """A bare mark needs less evidence than a payload does, so it can spend more on being found."""
    return _BARE_PILOT_SHARE if payload is None else _PILOT_SHARE
