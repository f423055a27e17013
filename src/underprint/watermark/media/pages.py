"""Marking each photo of a PDF, or each page of a TIFF, with the same payload."""

from __future__ import annotations

import contextlib
import math
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Protocol, Unpack

from underprint.errors import AlreadyMarkedError, CapacityError, PictureError
from underprint.keys import Key
from underprint.pictures import Loss, PictureFile, Raster, StrPath, losses_in
from underprint.pictures.conversion import accepted
from underprint.pictures.pages import Page
from underprint.watermark.media.copies import MarkedCopy, Original, Progress
from underprint.watermark.media.picture import OriginalFile
from underprint.watermark.media.searching import read_back_file
from underprint.watermark.options import MarkOptions
from underprint.watermark.payload import Payload, packed
from underprint.watermark.results import Detection, Place

_KEPT_PIXELS = 50_000_000  # so many stay analysed; the other pictures are decoded again for each copy
_USUAL_PAYLOAD = bytes(8)


class Pages(Protocol):
    """A file whose pictures can be taken out and put back."""

    format: str
    losses: list[Loss]

    def pages(self) -> Iterator[Page]: ...

    def rewritten(self, copies: Iterable[bytes | None]) -> bytes: ...


class OriginalPages(Original):
    """A picture that is too small or too flat for a usual mark is left as it is, so long as another takes the mark."""

    def __init__(self, file: Pages, key: Key, *, allow_loss: bool = False, **options: Unpack[MarkOptions]) -> None:
        self.format, self.replaced = file.format, []
        self._file, self._key, self._options = file, key, options
        self._kept: dict[int, OriginalFile] = {}
        self._had_marks: dict[int, bool] = {}  # of each photo, by its index in `pages`
        losses, pixels = list(file.losses), 0
        accepted(losses, allow_loss)
        for index, page in enumerate(file.pages()):
            try:
                if (picture := page.read()) is None:
                    continue
            except PictureError as error:
                losses.append(Loss(f"the mark on {_picture_on(page)} ({error})", serious=True))
                continue
            losses += losses_in(picture, picture.format)
            original = self._searched(page, picture)
            self._had_marks[index] = bool(original.replaced)
            self.replaced += [_placed(page, detection) for detection in original.replaced]
            if (pixels := pixels + math.prod(picture.raster.full_size)) <= _KEPT_PIXELS:
                self._kept[index] = original
        self._left_out = accepted(losses, allow_loss)
        if not self._had_marks:
            raise CapacityError(f"the {self.format} has no photo to mark; text and drawings cannot carry a mark")

    def stills(self) -> Iterator[Raster]:
        return (original.picture.raster for _, original in self._originals() if original)

    def copy(
        self, payload: Payload | None = None, *, near: StrPath | None = None, progress: Progress | None = None
    ) -> MarkedCopy:
        psnrs: list[float] = []
        refusals: list[tuple[Page, CapacityError]] = []

        def copies() -> Iterator[bytes | None]:
            for page, original in self._originals():
                try:
                    copy = original and original.copy(payload)
                except CapacityError as error:
                    if original and self._holds_a_usual_mark(original.picture, payload):
                        raise error.about(_picture_on(page)) from None
                    copy = None
                    refusals.append((page, error))
                psnrs.extend([copy.psnr] if copy else [])
                if progress:
                    progress((len(psnrs) + len(refusals)) / len(self._had_marks))
                yield copy.data if copy else None

        data = self._file.rewritten(copies())
        if not psnrs:
            raise refusals[0][1].about(f"none of the {self.format}'s pictures can be marked")
        if not (match := read_back_file(data, self._key, self._options.get("alpha"))).reads(packed(payload)):
            raise PictureError("the mark cannot be read from the finished file, so no copy was made")
        unmarked = [f"the mark on {_picture_on(page)}, which is too small or too flat" for page, _ in refusals]
        left_out, share = self._left_out + list(dict.fromkeys(unmarked)), len(psnrs) / len(self._had_marks)
        return MarkedCopy(
            data, self.format, statistics.fmean(psnrs), match.detection, left_out, self.replaced, marked_share=share
        )

    def _searched(self, page: Page, picture: PictureFile) -> OriginalFile:
        try:
            return OriginalFile(picture, self._key, allow_loss=True, **self._options)
        except AlreadyMarkedError as error:
            error.detections = [_placed(page, detection) for detection in error.detections]
            raise (error.about(f"page {page.number}") if page.number else error) from None

    def _originals(self) -> Iterator[tuple[Page, OriginalFile | None]]:
        for index, page in enumerate(self._file.pages()):
            original = self._kept.get(index)
            if original is None and index in self._had_marks and (picture := page.read()):
                known: MarkOptions = {} if self._had_marks[index] else {"fresh": True, "replace": False}
                original = OriginalFile(picture, self._key, allow_loss=True, **(self._options | known))
            yield page, original

    def _holds_a_usual_mark(self, picture: PictureFile, payload: Payload | None) -> bool:
        """If so it is a real photo, which must not leave unmarked because too much was asked of it."""
        carried = packed(payload)
        if self._options.get("psnr") is None and (carried is None or len(carried.data) <= len(_USUAL_PAYLOAD)):
            return False
        with contextlib.suppress(CapacityError):
            usual = None if carried is None else _USUAL_PAYLOAD
            return bool(OriginalFile(picture, self._key, allow_loss=True, fresh=True).copy(usual))
        return False


def _picture_on(page: Page) -> str:
    return f"a picture on page {page.number}" if page.number else "a picture that no page shows"


def _placed(page: Page, detection: Detection) -> Detection:
    return replace(detection, place=Place(page=page.number))
