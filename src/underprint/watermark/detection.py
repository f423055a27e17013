"""From evidence to a verdict."""

from __future__ import annotations

import io
import itertools
import math
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, overload

from underprint.backend.threads import one_blas_thread
from underprint.errors import OptionError, PictureError
from underprint.keys import Key
from underprint.pictures import Picture, Raster, Source, as_raster, read_for_detection
from underprint.stats.tails import log_union
from underprint.watermark.network import network_for
from underprint.watermark.options import checked_alpha
from underprint.watermark.payload import Packed
from underprint.watermark.results import Detection, Evidence

if TYPE_CHECKING:
    from torch import Tensor
    from typing_extensions import TypeIs

Keys = Key | Iterable[Key]


@dataclass(frozen=True)
class Finding:
    """The strongest evidence for any of the keys, with its p-value over all of them."""

    found: bool
    log_p: float
    key: Key
    evidence: Evidence

    def reads(self, payload: Packed | None) -> bool:
        """Whether a whole mark was found, with just this payload."""
        return self.found and self.evidence.complete and self.evidence.payload == payload

    def detection(self) -> Detection:
        """What a caller is told. Nothing but p-values is given unless the mark was found."""
        log10_p, payload, tests = self.log_p / math.log(10), self.evidence.payload, self.evidence.tests
        if not self.found:
            return Detection(False, log10_p, tests=tests)
        value = None if payload is None else payload.value
        return Detection(True, log10_p, value, self.evidence.geometry(), self.key.fingerprint, tests)


@overload
def detect(picture: Picture | Source, key: Keys, *, alpha: float | None = None) -> Detection: ...
@overload
def detect(picture: Tensor, key: Keys, *, alpha: float | None = None) -> list[Detection]: ...
def detect(picture: Picture | Source | Tensor, key: Keys, *, alpha: float | None = None) -> Detection | list[Detection]:
    """Look for a mark in a picture that may have been edited.

    Args:
        picture: a NumPy array (RGB order), a PIL image, a path, or a file's bytes; or a B x C x H x W tensor in
            0..1, which gives a list.
        key: one key or several. With several, the first mark found is reported.
        alpha: the highest acceptable chance of finding a mark that is not there. By default it is 1e-9, or 1e-6 if
            all the keys are trained.
    """
    if is_tensor(picture):
        from underprint.watermark.tensors import detect_batch

        return detect_batch(picture, key, alpha=alpha)
    keys = distinct_keys(key)
    return examine(suspect_raster(picture, keys), keys, alpha).detection()


def is_tensor(picture: object) -> TypeIs[Tensor]:
    """Whether this is a PyTorch tensor, without importing PyTorch to find out."""
    return isinstance(picture, getattr(sys.modules.get("torch"), "Tensor", ()))


def distinct_keys(key: Keys) -> list[Key]:
    """One key or several, as a list without repeats."""
    keys = list(key) if isinstance(key, Iterable) and not isinstance(key, str | bytes) else [key]
    if not keys:
        raise OptionError("at least one key is needed")
    for each in keys:
        network_for(each)
    return list(dict.fromkeys(keys))


def suspect_raster(picture: Picture | Source, keys: list[Key]) -> Raster:
    """The picture's pixels, as far as these keys need them."""
    if isinstance(picture, str | bytes | os.PathLike):
        return read_for_detection(picture, max(network_for(key).pixels_needed for key in keys))
    if isinstance(picture, io.IOBase):
        raise PictureError("give a file's path or its bytes, not the open file")
    return as_raster(picture)


def examine(raster: Raster, keys: list[Key], alpha: float | None, *, search: bool = True) -> Finding:
    """Let the keys look in turns, until one has read a whole mark or all have finished."""
    return _strongest(raster, keys, keys, alpha, search)


def examine_each(raster: Raster, keys: list[Key], alpha: float | None) -> list[Finding]:
    """Every key's own finding, so that one mark cannot hide another. `alpha` is still over all the keys."""
    return [_strongest(raster, [key], keys, alpha, search=True) for key in keys]


@one_blas_thread
def _strongest(raster: Raster, keys: list[Key], all_keys: list[Key], alpha: float | None, search: bool) -> Finding:
    log_alpha = math.log(checked_alpha(alpha, min(network_for(key).default_alpha for key in all_keys)))

    def findings(key: Key) -> Iterator[Finding]:
        for evidence in network_for(key).evidence(raster, search=search):
            log_p = log_union(evidence.log_p, math.log(len(all_keys)))
            yield Finding(log_p <= log_alpha, log_p, key, evidence)

    turns = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*map(findings, keys))))
    best = None
    for finding in turns:
        if finding.found and finding.evidence.complete:
            return finding
        if best is None or finding.log_p < best.log_p:
            best = finding
    assert best is not None, "every network takes at least one look"
    return best
