"""Marking a video as any other file is marked."""

from __future__ import annotations

import contextlib
import weakref
from typing import Unpack, cast

from underprint.errors import PictureError
from underprint.keys import Key
from underprint.pictures import Raster, Source, StrPath
from underprint.video.containers import container_named
from underprint.video.decoding import Samples
from underprint.watermark.media.copies import Draft, FileOptions, MarkedCopy, Original, Progress
from underprint.watermark.media.kinds import on_disk
from underprint.watermark.media.scenes import stills_of
from underprint.watermark.payload import Payload
from underprint.watermark.video import OriginalVideo

_STILLS_A_SECOND = 8


class OriginalClip(Original):
    """Its copies are streamed to the disk."""

    def __init__(
        self, source: Source, key: Key, format: str | None, max_pixels: int, **options: Unpack[FileOptions]
    ) -> None:
        if key.kind != "instant":  # a refusal of this file alone, so that the rest of a folder is still marked
            raise PictureError("a trained key cannot mark a video; use an instant key")
        with contextlib.ExitStack() as stack:
            self._path, self._max_pixels = stack.enter_context(on_disk(source)), max_pixels
            self._video = OriginalVideo(self._path, key, format=format, max_pixels=max_pixels, **options)
            weakref.finalize(self, stack.pop_all().close)
        self._container = container_named(format) if format else self._video.video.container
        self.format, self.replaced = self._container.name.upper(), self._video.replaced

    def stills(self) -> list[Raster]:
        samples = Samples(self._path, _STILLS_A_SECOND, self._max_pixels)
        return [self._video.poster, *stills_of((each.track, Raster(each.luma[..., None])) for each in samples)]

    def copy(
        self, payload: Payload | None = None, *, near: StrPath | None = None, progress: Progress | None = None
    ) -> MarkedCopy:
        draft = Draft(self._container.extensions[0], near)
        made = self._video.write(draft.path, payload, progress=progress)
        return MarkedCopy(
            cast(bytes, draft),
            self.format,
            made.psnr,
            made.detection,
            made.left_out,
            self.replaced,
            marked_share=made.marked_share,
        )
