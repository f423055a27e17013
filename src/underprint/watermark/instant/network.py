"""The instant key's two calls: `embed` and `evidence`."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from underprint.backend import Array, Size, backend_for
from underprint.errors import AlreadyMarkedError, CapacityError
from underprint.keys import Key
from underprint.pictures import Pixels, Raster, white_level
from underprint.watermark.instant.bands import Floats
from underprint.watermark.instant.embedding import embedding, marking_look
from underprint.watermark.instant.fields import Filters
from underprint.watermark.instant.frames import describe
from underprint.watermark.instant.looks import LUMA_SIDE, Look, Suspect
from underprint.watermark.instant.pilot import alike, autocorrelation
from underprint.watermark.instant.search import Searcher
from underprint.watermark.instant.signature import Reader, Reading, Signatures
from underprint.watermark.instant.tiers import WORKING_SIDES, side_of, tier_for
from underprint.watermark.instant.visibility import Visibility
from underprint.watermark.luma import Painter, luma, rms_at
from underprint.watermark.payload import Packed
from underprint.watermark.results import Evidence, Geometry

LEAST_DEFAULT_PSNR = 40.0

_SHORTEST_SIDE = 48
_MOST_ELONGATION = 40
_EDITED_SLACK = 3  # how far past those limits an edit can take a marked picture
_PILOT_SHARE, _BARE_PILOT_SHARE = 0.14, 0.3
_USUAL_PSNR = 44.0
_PILOT_PRECISION = 0.008
_DARK_WEIGHT = 0.8
_RETRY_STEPS = 6
_RETRY_GAINS = (1.0, 1.4, 2.0, 3.0)

_NO_EVIDENCE = Evidence(0.0, None, False, lambda: Geometry(1, 0, False, 1), lambda: np.zeros((1, 1), np.float32))


class InstantNetwork:
    """Everything that is drawn from one key."""

    default_alpha = 1e-9
    pixels_needed = LUMA_SIDE**2

    def __init__(self, key: Key) -> None:
        self.filters, self.signatures = Filters(key), Signatures(key)
        self.searcher = Searcher(self.filters)

    def embed(self, raster: Raster, payload: Packed | None, psnr: float | None, effort: int) -> Iterator[Pixels]:
        if problem := shape_problem(raster.full_size):
            raise CapacityError(problem)
        suspect = Suspect.of(raster)
        look = marking_look(suspect, self.filters)
        if self._carries_mark(look):
            raise AlreadyMarkedError("the picture already carries this key's mark; mark the original instead")
        signs, share = self._signs(look.plane, payload, suspect.tier), np.array(_pilot_share(payload), np.float32)
        visibility = _visibility(look, raster.full_size)
        dark, rms = self._look_on_black(raster), rms_at(psnr or _USUAL_PSNR)
        for retry, steps in enumerate((2 * effort, 2 * effort + _RETRY_STEPS)):
            change = embedding(look, visibility, signs, share, rms, steps)
            if dark and not retry:
                on_black = embedding(dark, visibility, signs, share, rms, steps)
                change = backend_for(change).unit(change + _DARK_WEIGHT * on_black)
            if psnr is not None:
                yield Painter(raster, change).at_psnr(psnr)
                continue
            painter = Painter(raster, visibility.invisible(change))
            for gain in _RETRY_GAINS if retry else (1.0,):
                yield painter.with_gain(gain, LEAST_DEFAULT_PSNR)

    def embed_batch(
        self, lumas: Array, payloads: Sequence[Packed | None], psnr: float | None, effort: int
    ) -> tuple[Array, list[bool]]:
        """The first try of `embed` for a batch: changes in grey levels, and which pictures have a mark already."""
        ops, size = backend_for(lumas), (lumas.shape[-2], lumas.shape[-1])
        suspect = Suspect(lumas, tier_for(size))
        look = marking_look(suspect, self.filters)
        signs = np.stack([self._signs(*pair, suspect.tier) for pair in zip(look.plane, payloads, strict=True)])
        shares = np.array([_pilot_share(payload) for payload in payloads], np.float32)
        visibility = _visibility(look, size)
        changes = embedding(look, visibility, signs, shares, rms_at(psnr or _USUAL_PSNR), 2 * effort)
        changes = ops.resize(visibility.invisible(changes) if psnr is None else changes, size)
        # Rounding to eight bits, now or when the picture is saved, adds a twelfth to the square.
        gains = math.sqrt(max(0, 0.99 * rms_at(psnr or LEAST_DEFAULT_PSNR) ** 2 - 1 / 12)) / ops.rms(changes)
        changes = changes * (ops.xp.clip(gains, 0, 1) if psnr is None else gains)
        return changes, [self._carries_mark(look[index]) for index in range(len(payloads))]

    def look_ahead(self, rasters: Sequence[Raster], lumas: Array) -> None:
        """Take the first look at a batch in one pass; `evidence` then goes on from it, on the same device."""
        if shape_problem(rasters[0].full_size, _EDITED_SLACK):
            return
        batch = Suspect(lumas, tier_for(rasters[0].full_size))
        look = next(self.searcher.unedited_looks(batch))
        for index, raster in enumerate(rasters):
            Suspect.of(raster, lumas[index]).first_looks[self.filters] = look[index]

    def _look_on_black(self, raster: Raster) -> Look | None:
        """A see-through picture has other shapes on a dark page than on white, and its mark must suit both."""
        if raster.alpha is None or raster.alpha.min() == white_level(raster.alpha.dtype):
            return None
        suspect = Suspect(luma(raster, LUMA_SIDE, backdrop=0), tier_for(raster.full_size))
        return marking_look(suspect, self.filters)

    def _signs(self, plane: Array, payload: Packed | None, tier: int) -> Floats:
        # Which sixths are the brightest hardly ever changes between sizes or encodings of one picture.
        ops = backend_for(plane)
        ranks = np.argsort(ops.numpy(ops.resize(plane, (2, 3))), axis=None, kind="stable")
        return self.signatures.of(payload, tier) * self.signatures.polarity(bytes(ranks.tolist()))

    def _carries_mark(self, look: Look) -> bool:
        return Reader(self.signatures).read(look.output).log_p <= math.log(self.default_alpha)

    def evidence(self, raster: Raster, *, search: bool = True) -> Iterator[Evidence]:
        if shape_problem(raster.full_size, _EDITED_SLACK):
            yield _NO_EVIDENCE
            return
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
        # A frame that is a few per cent out still reads, so the pilot corrects it, if the signature agrees.
        fitted = self.searcher.aligner.refined(autocorrelation(look.texture), look.adjustment)
        if not alike(fitted, look.adjustment, _PILOT_PRECISION):
            corrected = look.adjusted(np.linalg.solve(look.adjustment, fitted))
            look = max(look, corrected, key=lambda each: float(each.output @ reading.signs))
        linear = look.frame.linear @ look.adjustment
        return describe(linear, WORKING_SIDES[reading.tier], look.suspect_size)


def shape_problem(size: Size, slack: int = 1) -> str | None:
    """Why a picture of this size cannot be marked, with the limits widened `slack` times; None if it can."""
    picture = f"the picture ({size[1]}x{size[0]} pixels)"
    if min(size) * slack < _SHORTEST_SIDE:
        return f"{picture} is too small for any mark; each side needs {_SHORTEST_SIDE} pixels"
    if max(size) > min(size) * _MOST_ELONGATION * slack:
        return f"{picture} is too narrow for any mark; one side may be {_MOST_ELONGATION} times the other"
    return None


def _visibility(look: Look, size: Size) -> Visibility:
    return Visibility(look.plane, side_of(size) / side_of(look.frame.size))


def _pilot_share(payload: Packed | None) -> float:
    """A bare mark needs less evidence than a payload does, so it can spend more on being found."""
    return _BARE_PILOT_SHARE if payload is None else _PILOT_SHARE
