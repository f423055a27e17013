"""From a payload to marked pixels: the mark's layers, its strength, and harder tries."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from underprint.backend import Array, Size, backend_for
from underprint.pictures import Pixels, white_level
from underprint.watermark.instant.format.bands import Floats
from underprint.watermark.instant.format.fields import Filters
from underprint.watermark.instant.format.signatures import Signatures
from underprint.watermark.instant.format.tiers import WORKING_SIDES, side_of, tier_for
from underprint.watermark.instant.frames import Frame
from underprint.watermark.instant.marker.embedding import embedding, marking_look
from underprint.watermark.instant.marker.visibility import Visibility
from underprint.watermark.instant.search.pyramid import Pyramid
from underprint.watermark.luma import Painter, rms_at
from underprint.watermark.options import Marking
from underprint.watermark.payload import Packed
from underprint.watermark.suspect import Suspect

LEAST_DEFAULT_PSNR = 40.0

# The part of a mark's energy that goes to the pilot. A bare mark needs less evidence, so it spends more on being found.
_PILOT_SHARE, _BARE_PILOT_SHARE = 0.14, 0.3
_USUAL_PSNR = 44.0  # what visibility comes to on photos; the steps need a strength before that is known
_DARK_WEIGHT = 0.8  # of the change that suits a dark page, beside the one for white
# A strong mark's layers, against what goes unseen of each alone; together they keep SSIMULACRA 2 above 80. A large
# picture's fine layer has evidence to spare, and in the coarsest tier the two layers are one and simply add up.
_FINE_WEIGHTS, _COARSE_WEIGHTS = (0.55, 0.9, 0.95, 0.55, 0.55), (0.9, 0.9, 0.9, 1.07, 1.15)
_COARSE_PILOT = 0.4  # of the usual share, since thumbnails and regenerated pictures mostly keep their geometry
_RETRY_STEPS = 6
_RETRY_GAINS = (1.0, 1.4, 2.0, 3.0)


class Layer:
    """One tier's analysis of a picture of `size`, or of a batch, which serves for any payload.

    `lumas` show it on each backdrop that the mark must suit, white first.
    """

    def __init__(self, lumas: Sequence[Array], size: Size, tier: int, filters: Filters, signatures: Signatures) -> None:
        frame = Frame.of_plane(lumas[0]).resized(WORKING_SIDES[tier])
        self._tier, self._signatures = tier, signatures
        self._looks = [marking_look(frame, frame.sample(luma), filters) for luma in lumas]
        plane = self._looks[0].patch.plane
        self._ops, self._batch = backend_for(plane), plane.shape[:-2]
        self.visibility = Visibility(plane, side_of(size) / side_of(frame.size))
        # Which sixths are the brightest hardly ever changes between sizes or encodings of one picture.
        small = self._ops.numpy(self._ops.halved(self._ops.halved(plane)))
        ranks = np.argsort(backend_for(small).resize(small, (2, 3)).reshape(-1, 6), kind="stable")
        self._polarities = [signatures.polarity(bytes(row)) for row in ranks.tolist()]

    def change(self, payloads: Sequence[Packed | None], psnr: float | None, steps: int, pilot: float) -> Array:
        """In grey levels, as much as goes unseen; or if there is a `psnr`, with a root mean square of one.

        The pilot gets `pilot` times its usual share.
        """
        pairs = zip(payloads, self._polarities, strict=True)
        signs = np.reshape(
            [self._signatures.of(payload, self._tier) * sign for payload, sign in pairs], (*self._batch, -1)
        )
        shares: Floats = np.reshape(
            np.array([_PILOT_SHARE if payload else _BARE_PILOT_SHARE for payload in payloads], np.float32), self._batch
        )
        change, *on_dark = (
            embedding(look, self.visibility, signs, shares * pilot, rms_at(psnr or _USUAL_PSNR), steps)
            for look in self._looks
        )
        for other in on_dark:
            change = self._ops.unit(change + _DARK_WEIGHT * other)
        return self.visibility.invisible(change) if psnr is None else change


class Layers:
    """The picture's own tier and, for a strong mark, the coarsest as well."""

    def __init__(
        self, lumas: Sequence[Array], size: Size, marking: Marking, filters: Filters, signatures: Signatures
    ) -> None:
        self._psnr = None if marking.psnr is None else float(marking.psnr)
        self._steps = 2 * int(marking.effort or 1)
        tier = tier_for(size)
        own = Layer(lumas, size, tier, filters, signatures)
        self._layers = [(own, 1.0, 1.0)]
        if marking.strong:
            coarse = Layer(lumas, size, 0, filters, signatures) if tier else own
            self._layers = [(own, _FINE_WEIGHTS[tier], 1.0), (coarse, _COARSE_WEIGHTS[tier], _COARSE_PILOT)]

    def change(self, payloads: Sequence[Packed | None], more_steps: int = 0) -> Array:
        """As `Layer.change`, for all of them together."""
        total, *others = (
            weight * layer.change(payloads, self._psnr, self._steps + more_steps, pilot)
            for layer, weight, pilot in self._layers
        )
        ops = backend_for(total)
        for change in others:
            total = total + ops.resize(change, total.shape[-2:])
        return total if self._psnr is None else ops.unit(total)


class InstantEmbedder:
    """Marks one picture with any payload."""

    def __init__(self, picture: Suspect, marking: Marking, filters: Filters, signatures: Signatures) -> None:
        self._picture, self._marking, self._filters, self._signatures = picture, marking, filters, signatures

    def __call__(self, payload: Packed | None) -> Iterator[Pixels]:
        raster, psnr = self._picture.raster, self._marking.psnr
        for more_steps, gains in ((0, (1.0,)), (_RETRY_STEPS, _RETRY_GAINS)):
            painter = Painter(raster, self._layers.change([payload], more_steps))
            if psnr is None:
                yield from (painter.with_gain(gain, LEAST_DEFAULT_PSNR) for gain in gains)
            else:
                yield painter.at_psnr(float(psnr))

    @functools.cached_property
    def _layers(self) -> Layers:
        raster, lumas = self._picture.raster, [self._picture.prepared(Pyramid.of).unedited.plane]
        # A see-through picture has other shapes on a dark page than on white, and its mark must suit both.
        if raster.alpha is not None and raster.alpha.min() < white_level(raster.alpha.dtype):
            lumas.append(Pyramid.of(raster, backdrop=0).unedited.plane)
        return Layers(lumas, raster.full_size, self._marking, self._filters, self._signatures)


def batch_changes(
    lumas: Array, payloads: Sequence[Packed | None], marking: Marking, filters: Filters, signatures: Signatures
) -> Array:
    """An embedder's first try for a batch of one size, as changes in grey levels."""
    ops, size = backend_for(lumas), (lumas.shape[-2], lumas.shape[-1])
    changes = ops.resize(Layers([lumas], size, marking, filters, signatures).change(payloads), size)
    # Rounding to eight bits, now or when the picture is saved, adds a twelfth to the square.
    gains = math.sqrt(max(0, 0.99 * rms_at(marking.psnr or LEAST_DEFAULT_PSNR) ** 2 - 1 / 12)) / ops.rms(changes)
    return changes * (ops.xp.clip(gains, 0, 1) if marking.psnr is None else gains)
