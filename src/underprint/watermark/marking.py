"""Marking that is only called done once the mark has been read back."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

from underprint.backend.threads import one_blas_thread
from underprint.errors import AlreadyMarkedError, CapacityError
from underprint.keys import Key
from underprint.pictures import PictureT, Pixels, Raster, as_raster, to_same_kind
from underprint.watermark.detection import Finding, examine, is_tensor
from underprint.watermark.luma import psnr_between
from underprint.watermark.network import begun_together, network_for
from underprint.watermark.options import checked_alpha, checked_effort, checked_psnr
from underprint.watermark.payload import Packed, Payload, Payloads, one_for_each, pack
from underprint.watermark.results import Detection

if TYPE_CHECKING:
    from torch import Tensor

Stored = TypeVar("Stored")
Store = Callable[[Pixels], tuple[Stored, Raster]]  # keeps marked colours, and gives what a reader would then see

_SHORTER_PAYLOADS = (16, 8, 4, 1)


@dataclass(frozen=True)
class Marked(Generic[Stored]):
    """A marked picture, as it was stored and read back."""

    stored: Stored
    _original: Pixels = field(repr=False)
    _colour: Pixels = field(repr=False)
    _finding: Finding = field(repr=False)

    @functools.cached_property
    def psnr(self) -> float:
        """The size of the mark in decibels, before any lossy encoding."""
        return psnr_between(self._original, self._colour)

    @functools.cached_property
    def detection(self) -> Detection:
        """The read-back."""
        return self._finding.detection()


@overload
def mark(
    picture: PictureT,
    key: Key,
    *,
    payload: Payload | None = None,
    psnr: float | None = None,
    alpha: float | None = None,
    effort: int | None = None,
) -> PictureT: ...
@overload
def mark(
    picture: Tensor,
    key: Key,
    *,
    payload: Payloads = None,
    psnr: float | None = None,
    alpha: float | None = None,
    effort: int | None = None,
) -> Tensor: ...
def mark(
    picture: Any,
    key: Key,
    *,
    payload: Any = None,
    psnr: float | None = None,
    alpha: float | None = None,
    effort: int | None = None,
) -> Any:
    """Put an invisible mark in a copy of `picture`. The same inputs give the same pixels.

    Args:
        picture: a NumPy array (RGB order), a PIL image or a B x C x H x W tensor in 0..1; the result is of that kind.
        payload: text, an integer, a UUID or bytes, of 1 to 32 bytes; None for a bare mark. For a tensor, it may
            be a list with one for each picture. A trained key takes none.
        psnr: the least PSNR in decibels. By default the strength follows visibility, and stays above 40; a trained
            key takes 42, or 40 where that does not read back.
        alpha: the false-positive probability at which the mark must read back; 1e-9 by default, and 1e-6 with a
            trained key.
        effort: 1 (the default) to 10; more spends longer on making the mark outlast edits.

    Raises:
        AlreadyMarkedError: the picture carries this key's mark.
        CapacityError: the picture is too small or too flat; the message says what would fit.
    """
    if is_tensor(picture):
        from underprint.watermark.tensors import mark_batch

        return mark_batch(picture, key, payload=payload, psnr=psnr, alpha=alpha, effort=effort)
    raster = as_raster(picture)
    store = _in_memory(picture, raster)
    return mark_raster(raster, key, store, payload=payload, psnr=psnr, alpha=alpha, effort=effort).stored


def mark_many(
    pictures: Iterable[PictureT],
    key: Key,
    *,
    payload: Payloads = None,
    psnr: float | None = None,
    alpha: float | None = None,
    effort: int | None = None,
) -> list[PictureT]:
    """`mark` for pictures of any sizes, which a trained key works on together. A refusal gives its picture's index.

    `payload` is one for them all, or a list with one for each.
    """
    originals, network = list(pictures), network_for(key)
    rasters = [as_raster(picture) for picture in originals]
    payloads = one_for_each(payload, len(rasters))
    packed = [None if each is None else pack(each) for each in payloads]
    all_tries = begun_together(network, rasters, packed, checked_psnr(psnr), checked_effort(effort))
    marked = functools.partial(mark_raster, psnr=psnr, alpha=alpha, effort=effort)
    copies = []
    for index, (picture, raster, tries) in enumerate(zip(originals, rasters, all_tries, strict=True)):
        try:
            copies.append(marked(raster, key, _in_memory(picture, raster), payload=payloads[index], tries=tries).stored)
        except (AlreadyMarkedError, CapacityError) as error:
            raise error.about(f"picture {index} of the batch") from None
    return copies


def _in_memory(picture: PictureT, raster: Raster) -> Store[PictureT]:
    def store(colour: Pixels) -> tuple[PictureT, Raster]:
        marked = to_same_kind(picture, raster, colour)
        return marked, as_raster(marked)

    return store


@one_blas_thread
def mark_raster(
    raster: Raster,
    key: Key,
    store: Store[Stored],
    *,
    payload: Payload | None = None,
    psnr: float | None = None,
    alpha: float | None = None,
    effort: int | None = None,
    tries: Iterator[Pixels] | None = None,
) -> Marked[Stored]:
    """Mark `raster`, trying harder until the mark can be read from what `store` keeps.

    `tries` are the network's own for these options, if a batch has begun them.
    """
    network = network_for(key)
    packed = None if payload is None else pack(payload)
    psnr, alpha, effort = checked_psnr(psnr), checked_alpha(alpha, network.default_alpha), checked_effort(effort)

    def attempt(carried: Packed | None, begun: Iterator[Pixels] | None = None) -> Marked[Stored] | None:
        for colour in begun or network.embed(raster, carried, psnr, effort):
            stored, seen = store(colour)
            finding = examine(seen, [key], alpha, search=False)
            if finding.reads(carried):
                return Marked(stored, raster.colour, colour, finding)
        return None

    if marked := attempt(packed, tries):
        return marked
    height, width = raster.full_size
    wanted = "a mark" if packed is None else f"a payload of {_bytes(len(packed.data))}"
    strength = "" if psnr is None else f" at {psnr:g} dB"
    raise CapacityError(
        f"the picture ({width}x{height} pixels) is too small or too flat to hold {wanted}{strength}; "
        + _what_fits(packed, attempt)
    )


def _what_fits(payload: Packed | None, attempt: Callable[[Packed | None], object]) -> str:
    """Advice that has been tried."""
    if payload is None or not attempt(None):
        return "not even a bare mark fits, which takes more pixels, more visible detail or a lower PSNR"
    for length in _SHORTER_PAYLOADS:
        if length < len(payload.data) and attempt(pack(payload.data[:length])):
            return f"{_bytes(length)} would fit"
    return "a bare mark, with no payload, would fit"


def _bytes(count: int) -> str:
    return "1 byte" if count == 1 else f"{count} bytes"
