"""Marking a file of one picture."""

from __future__ import annotations

from typing import Unpack

from underprint.keys import Key
from underprint.pictures import (
    PictureFile,
    Pixels,
    Raster,
    StrPath,
    check_losses,
    encode,
    format_for_copy,
    read_for_detection,
)
from underprint.watermark.marking import prepare
from underprint.watermark.media.copies import MarkedCopy, Original, Progress
from underprint.watermark.networks import pixels_needed
from underprint.watermark.options import Marking, MarkOptions
from underprint.watermark.payload import Payload, packed


class OriginalFile(Original):
    """A picture that is analysed once too.

    Args:
        format: the copies' format, such as "PNG"; by default the picture's own.
        allow_loss, options: as for `mark_file`.
    """

    def __init__(
        self,
        picture: PictureFile,
        key: Key,
        format: str | None = None,
        *,
        allow_loss: bool = False,
        **options: Unpack[MarkOptions],
    ) -> None:
        marking = Marking(**options)
        self.picture, self.format = picture, (format or format_for_copy(picture.format)).upper()
        self.left_out = check_losses(picture, self.format, allow_loss)
        self._original = prepare(picture.raster, key, marking)
        self.replaced = self._original.replaced

    def stills(self) -> list[Raster]:
        return [self.picture.raster]

    def copy(
        self, payload: Payload | None = None, *, near: StrPath | None = None, progress: Progress | None = None
    ) -> MarkedCopy:
        marked = self._original.mark(packed(payload), self._store)
        return MarkedCopy(marked.stored, self.format, marked.psnr, marked.detection, self.left_out, self.replaced)

    def _store(self, colour: Pixels) -> tuple[bytes, Raster]:
        data = encode(self.picture, colour, self.format)
        return data, read_for_detection(data, pixels_needed([self._original.key]))
