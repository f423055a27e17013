"""`mark` and `detect`, for each kind of picture that a program can hold."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Unpack, overload

from underprint.errors import UnderprintError
from underprint.keys import Key
from underprint.pictures import Picture, PictureT, Pixels, Raster, Source, as_raster, to_same_kind
from underprint.watermark.detection import search_with
from underprint.watermark.marking import mark_each, prepare
from underprint.watermark.media.copies import FileOptions
from underprint.watermark.media.medium import Medium
from underprint.watermark.media.searching import FileSearch, first_of, searchable
from underprint.watermark.networks import Keys, distinct_keys
from underprint.watermark.options import Marking, MarkOptions, SearchOptions
from underprint.watermark.payload import Payload, Payloads, one_for_each, packed
from underprint.watermark.results import Detection

if TYPE_CHECKING:
    from torch import Tensor
    from typing_extensions import TypeIs


@overload
def mark(
    picture: PictureT, key: Key, *, payload: Payload | None = None, **options: Unpack[MarkOptions]
) -> PictureT: ...
@overload
def mark(picture: Source, key: Key, *, payload: Payload | None = None, **options: Unpack[FileOptions]) -> bytes: ...
@overload
def mark(picture: Tensor, key: Key, *, payload: Payloads = None, **options: Unpack[MarkOptions]) -> Tensor: ...
def mark(picture: Any, key: Key, *, payload: Any = None, **options: Any) -> Any:
    """Put an invisible mark in a copy of `picture`. The same inputs give the same pixels.

    Args:
        picture: a NumPy array (RGB order), a PIL image or a B x C x H x W tensor in 0..1; the result is of that kind.
            A path or a file's bytes gives the bytes of a marked file in the same format, which may be a video or a
            PDF.
        payload: text, an integer, a UUID or bytes, of 1 to 64 bytes; None for a bare mark. For a tensor, it may
            be a list with one for each picture. A trained key takes none.
        psnr: the least PSNR in decibels. By default the strength follows visibility, and stays above 40; a trained
            key takes 42, or 40 where that does not read back.
        alpha: the false-positive probability at which the mark must read back; 1e-9 by default, and 1e-6 with a
            trained key.
        effort: 1 (the default) to 10; more spends longer on making the mark outlast edits.
        strong: add a coarse layer, which is less well hidden but outlasts small thumbnails.
        replace: if the picture carries this key's mark, take that out first.
        fresh: do not search for an earlier mark, since the picture is known to have none.
        allow_loss: for a file, as for `mark_file`.

    Raises:
        AlreadyMarkedError: the picture carries this key's mark.
        CapacityError: the picture is too small or too flat; the message says what would fit.
    """
    if _is_tensor(picture):
        from underprint.watermark import tensors

        marked, errors = tensors.mark_each(picture, key, payload=payload, **options)
        _raise_first(errors)
        return marked
    carried = packed(payload)
    if isinstance(picture, str | bytes | os.PathLike):
        return Medium(picture).prepare(key, **options).copy(payload).data
    marking = Marking(**options)
    raster = as_raster(picture)
    return prepare(raster, key, marking).mark(carried, functools.partial(_store, picture, raster)).stored


def mark_many(
    pictures: Iterable[PictureT], key: Key, *, payload: Payloads = None, **options: Unpack[MarkOptions]
) -> list[PictureT]:
    """`mark` for pictures of any sizes, which a trained key works on together. A refusal gives its picture's index.

    `payload` is one for them all, or a list with one for each.
    """
    originals = list(pictures)
    rasters = [as_raster(picture) for picture in originals]
    stores = [functools.partial(_store, *pair) for pair in zip(originals, rasters, strict=True)]
    outcomes = mark_each(rasters, one_for_each(payload, len(rasters)), stores, key, Marking(**options))
    _raise_first(outcomes)
    return [outcome for outcome in outcomes if not isinstance(outcome, UnderprintError)]


@overload
def detect(picture: Picture | Source, key: Keys, **options: Unpack[SearchOptions]) -> Detection: ...
@overload
def detect(picture: Tensor, key: Keys, **options: Unpack[SearchOptions]) -> list[Detection]: ...
def detect(picture: Any, key: Keys, **options: Unpack[SearchOptions]) -> Detection | list[Detection]:
    """Look for a mark in a picture that may have been edited, and stop at the first that is read.

    Args:
        picture: a NumPy array (RGB order), a PIL image, a path, or a file's bytes; or a B x C x H x W tensor in
            0..1, which gives a list. A file may be an animation, a video or a document. If only a part of it can be
            searched, a `PartialSearchWarning` says why.
        key: one key or several.
        alpha: the highest acceptable chance of finding a mark that is not there. By default it is 1e-9, or 1e-6 if
            all the keys are trained.
        quick: try only everyday edits, in order to screen many pictures.
        corners: four points as (x, y) in pixels, if the picture is skewed in a way that the search cannot work out.
    """
    keys = distinct_keys(key)
    search = search_with(keys, **options)
    if _is_tensor(picture):
        from underprint.watermark.tensors import detect_batch

        return detect_batch(picture, keys, search)
    return first_of(FileSearch(searchable(picture), keys, search, first_only=True).matches()).detection


def detect_all(picture: Picture | Source, key: Keys, **options: Unpack[SearchOptions]) -> list[Detection]:
    """As `detect`, but give every mark in the picture, the strongest first. The list is empty if there is none."""
    keys = distinct_keys(key)
    search = search_with(keys, **options)
    detections = [match.detection for match in FileSearch(searchable(picture), keys, search).matches()]
    return sorted(filter(None, detections), key=lambda detection: detection.log10_p)


def _store(picture: PictureT, raster: Raster, colour: Pixels) -> tuple[PictureT, Raster]:
    marked = to_same_kind(picture, raster, colour)
    return marked, as_raster(marked)


def _raise_first(outcomes: Iterable[object]) -> None:
    for index, outcome in enumerate(outcomes):
        if isinstance(outcome, UnderprintError):
            raise outcome.about(f"picture {index} of the batch")


def _is_tensor(picture: object) -> TypeIs[Tensor]:
    """Whether this is a PyTorch tensor, without importing PyTorch to find out."""
    return isinstance(picture, getattr(sys.modules.get("torch"), "Tensor", ()))
