"""Marking a photo and the video that follows it in its file."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

from underprint.errors import CapacityError, PictureError
from underprint.keys import Key
from underprint.pictures import PictureFile, Raster, StrPath
from underprint.pictures.motion_photos import announcing, video_in
from underprint.pictures.picture_file import VIDEO
from underprint.watermark.media.clip import OriginalClip
from underprint.watermark.media.copies import FileOptions, MarkedCopy, Original, Progress
from underprint.watermark.media.picture import OriginalFile
from underprint.watermark.payload import Payload


class OriginalMotionPhoto(Original):
    """Its copies are JPEGs. A video that cannot be marked is a loss, and never leaves unmarked."""

    format = "JPEG"

    def __init__(self, picture: PictureFile, key: Key, max_pixels: int, **options: Unpack[FileOptions]) -> None:
        self._allow_loss = options.get("allow_loss", False)
        still = replace(picture, losses=[loss for loss in picture.losses if loss != VIDEO])
        self._still, self._clip = OriginalFile(still, key, self.format, **options), None
        try:
            self._clip = OriginalClip(video_in(picture.data), key, "MP4", max_pixels, **options)
        except (PictureError, CapacityError) as error:
            self._lose_the_video(error)
        self.replaced = self._still.replaced + (self._clip.replaced if self._clip else [])

    def stills(self) -> Iterable[Raster]:
        return itertools.chain(self._still.stills(), self._clip.stills() if self._clip else ())

    def copy(
        self, payload: Payload | None = None, *, near: StrPath | None = None, progress: Progress | None = None
    ) -> MarkedCopy:
        still, video, left_out = copy.copy(self._still), b"", [VIDEO.what]
        try:
            if self._clip:
                marked = self._clip.copy(payload, progress=progress)
                video, left_out = marked.data, marked.left_out
                still.picture = announcing(still.picture, len(video))
        except (PictureError, CapacityError) as error:
            self._lose_the_video(error)
        photo = still.copy(payload)
        return replace(photo, data=photo.data + video, left_out=photo.left_out + left_out, replaced=self.replaced)

    def _lose_the_video(self, error: PictureError | CapacityError) -> None:
        if not self._allow_loss:
            cause = f"the copy would lose {VIDEO.what}, which cannot be marked ({error.args[0]})"
            raise PictureError(cause, hint="accept that with {allow_loss}") from None
