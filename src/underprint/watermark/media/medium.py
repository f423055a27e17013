"""The one place where a file of any kind is opened to be marked."""

from __future__ import annotations

import functools
import hashlib
from pathlib import Path
from typing import Unpack

import numpy as np

from underprint.errors import PictureError
from underprint.keys import Key
from underprint.pictures import MAX_PIXELS, PictureFile, Source, format_for_copy, is_format, read
from underprint.pictures.catalogue import ANIMATED
from underprint.pictures.picture_file import VIDEO
from underprint.watermark.media.copies import FileOptions, Original
from underprint.watermark.media.kinds import format_of, kind_named, kind_of_file, naming, start_of, unmarkable_document
from underprint.watermark.media.picture import OriginalFile


class Medium:
    """A file, given by its path or its bytes, or a picture that has been read. A video is never held whole."""

    def __init__(self, source: Source | PictureFile, max_pixels: int = MAX_PIXELS) -> None:
        self._max_pixels = max_pixels
        if not isinstance(source, PictureFile):
            with naming(source):
                self._kind = kind_of_file(source)
            source = read(source, max_pixels=max_pixels) if self._kind == "picture" else source
        self._source = source

    @functools.cached_property
    def sha256(self) -> str:
        """The hash of the file; or of the pixels, for a picture that never was one."""
        source = self._source
        if not isinstance(source, PictureFile | bytes):
            with Path(source).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        digest = hashlib.sha256(source if isinstance(source, bytes) else source.data)
        if isinstance(source, PictureFile) and not source.data:
            for pixels in (source.raster.colour, source.raster.alpha):
                if pixels is not None:
                    digest.update(f"{pixels.shape} {pixels.dtype.str}".encode())
                    digest.update(np.ascontiguousarray(pixels).data)
        return digest.hexdigest()

    def prepare(self, key: Key, format: str | None = None, **options: Unpack[FileOptions]) -> Original:
        """Make it ready for any number of copies in `format`, which is by default its own."""
        source, format = self._source, format and format.upper()
        if isinstance(source, PictureFile):
            return self._picture(source, key, format or format_for_copy(source.format), options)
        with naming(source):
            own = format_of(start_of(source))
            if own is None:
                raise unmarkable_document()
            if format and (is_format(format) or (format == "PDF") != (own == "PDF")):
                raise PictureError(f"a {'PDF' if own == 'PDF' else 'video'} cannot be written as {format}")
            if own != "PDF":
                from underprint.watermark.media.clip import OriginalClip

                return OriginalClip(source, key, format, self._max_pixels, **options)
            from underprint.documents.pdf.photos import PdfPhotos
            from underprint.watermark.media.pages import OriginalPages

            data = source if isinstance(source, bytes) else Path(source).read_bytes()
            return OriginalPages(PdfPhotos(data, self._max_pixels), key, **options)

    def _picture(self, picture: PictureFile, key: Key, format: str, options: FileOptions) -> Original:
        """What `format` cannot hold of a file's frames, pages or video is a loss, as any other is."""
        if not is_format(format) and kind_named(Path(f"a.{format}")) in ("video", "document"):
            raise PictureError(f"a picture cannot be written as {format}")
        if VIDEO in picture.losses and format == "JPEG":
            from underprint.watermark.media.motion_photo import OriginalMotionPhoto

            return OriginalMotionPhoto(picture, key, self._max_pixels, **options)
        if picture.has_more and picture.format == format == "TIFF":
            from underprint.pictures.pages import TiffPages
            from underprint.watermark.media.pages import OriginalPages

            return OriginalPages(TiffPages(picture.data, self._max_pixels), key, **options)
        if picture.has_more and picture.format in ANIMATED and format in ANIMATED:
            from underprint.pictures.animations import Animation
            from underprint.watermark.media.animation import OriginalAnimation

            return OriginalAnimation(Animation(picture, self._max_pixels), key, format, **options)
        return OriginalFile(picture, key, format, **options)
