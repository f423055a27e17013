"""The instant key's two calls: `embed` and `evidence`."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from underprint.backend import Array, Size, backend_for
from underprint.errors import CapacityError
from underprint.keys import Key
from underprint.pictures import Pixels, Raster, white_level
from underprint.watermark.instant.bands import Floats
from underprint.watermark.instant.embedding import embedding, marking_look
from underprint.watermark.instant.fields import Filters
from underprint.watermark.instant.frames import describe
from underprint.watermark.instant.looks import Look
from underprint.watermark.instant.pilot import alike, autocorrelation
from underprint.watermark.instant.pyramid import LUMA_SIDE, Pyramid
from underprint.watermark.instant.search import Searcher
from underprint.watermark.instant.signature import MAX_LOOKS, Reader, Reading, Signatures
from underprint.watermark.instant.tiers import WORKING_SIDES, side_of, tier_for
from underprint.watermark.instant.visibility import Visibility
from underprint.watermark.luma import Painter, luma, rms_at
from underprint.watermark.network import Embedder, Network
from underprint.watermark.options import Marking, Scope, Search
from underprint.watermark.payload import Packed
from underprint.watermark.results import Detection, Geometry, Match, whole_outline
from underprint.watermark.suspect import Suspect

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


@dataclass(frozen=True)
class _Fit:
    look: Look
    signs: Floats

    def heat(self) -> Floats:
        return self.look.heat(self.signs)

    def subtracted(self, raster: Raster) -> Raster:
        return raster


class InstantNetwork(Network):
    """Everything that is drawn from one key."""

    default_alpha = 1e-9
    batch_size = 1
    pixels_needed = LUMA_SIDE**2

    def __init__(self, key: Key) -> None:
        self.filters, self.signatures = Filters(key), Signatures(key)
        self.searcher = Searcher(self.filters)

    def embedders(self, pictures: Sequence[Suspect], marking: Marking) -> Iterator[Embedder]:
        return (functools.partial(self._embed, picture, marking) for picture in pictures)

    def _embed(self, picture: Suspect, marking: Marking, payload: Packed | None) -> Iterator[Pixels]:
        raster, psnr, effort = picture.raster, marking.psnr, marking.effort or 1
        if problem := shape_problem(raster.full_size):
            raise CapacityError(problem)
        suspect = picture.pyramid
        look = marking_look(suspect, self.filters)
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

    def embed_batch(self, lumas: Array, payloads: Sequence[Packed | None], marking: Marking) -> Array | None:
        psnr, effort = marking.psnr, marking.effort or 1
        if shape_problem((lumas.shape[-2], lumas.shape[-1])):
            return None
        ops, size = backend_for(lumas), (lumas.shape[-2], lumas.shape[-1])
        suspect = Pyramid(lumas, tier_for(size))
        look = marking_look(suspect, self.filters)
        signs = np.stack([self._signs(*pair, suspect.tier) for pair in zip(look.plane, payloads, strict=True)])
        shares = np.array([_pilot_share(payload) for payload in payloads], np.float32)
        visibility = _visibility(look, size)
        changes = embedding(look, visibility, signs, shares, rms_at(psnr or _USUAL_PSNR), 2 * effort)
        changes = ops.resize(visibility.invisible(changes) if psnr is None else changes, size)
        # Rounding to eight bits, now or when the picture is saved, adds a twelfth to the square.
        gains = math.sqrt(max(0, 0.99 * rms_at(psnr or LEAST_DEFAULT_PSNR) ** 2 - 1 / 12)) / ops.rms(changes)
        return changes * (ops.xp.clip(gains, 0, 1) if psnr is None else gains)

    def _look_on_black(self, raster: Raster) -> Look | None:
        """A see-through picture has other shapes on a dark page than on white, and its mark must suit both."""
        if raster.alpha is None or raster.alpha.min() == white_level(raster.alpha.dtype):
            return None
        suspect = Pyramid(luma(raster, LUMA_SIDE, backdrop=0), tier_for(raster.full_size))
        return marking_look(suspect, self.filters)

    def _signs(self, plane: Array, payload: Packed | None, tier: int) -> Floats:
        # Which sixths are the brightest hardly ever changes between sizes or encodings of one picture.
        ops = backend_for(plane)
        ranks = np.argsort(ops.numpy(ops.resize(plane, (2, 3))), axis=None, kind="stable")
        return self.signatures.of(payload, tier) * self.signatures.polarity(bytes(ranks.tolist()))

    def matches(self, suspect: Suspect, search: Search) -> Iterator[Match]:
        yield Match(Detection(False, 0.0))
        if shape_problem(suspect.raster.full_size, _EDITED_SLACK):
            return
        reader, best = Reader(self.signatures), None
        looks = self.searcher.unedited_looks if search.scope == Scope.UNEDITED else self.searcher.looks
        for look in itertools.islice(looks(suspect.pyramid), MAX_LOOKS):
            reading = reader.read(look.output)
            if not search.finds(reading.log_p):
                yield Match(Detection(False, search.log10_p(reading.log_p)))
            elif best is None or reading.complete or reading.log_p < best[1].log_p:
                best = look, reading
                if reading.complete:
                    break
        if best:
            look, reading = best
            payload, outline = (
                reading.payload.value if reading.payload else None,
                whole_outline(suspect.raster.full_size),
            )
            log10_p, fingerprint = search.log10_p(reading.log_p), self.signatures.key.fingerprint
            detection = Detection(True, log10_p, payload, self._geometry(*best), fingerprint, outline=outline)
            yield Match(detection, reading.complete, _Fit(look, reading.signs))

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
