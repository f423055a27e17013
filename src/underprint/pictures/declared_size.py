"""A picture's size as the start of its file declares it, to refuse a huge one before it joins a queue."""

from __future__ import annotations

import io
import warnings

from PIL import BmpImagePlugin, GifImagePlugin, JpegImagePlugin, PngImagePlugin, TiffImagePlugin

HEAD_BYTES = 1 << 17

_HEADER_READERS = (
    JpegImagePlugin.JpegImageFile,
    PngImagePlugin.PngImageFile,
    TiffImagePlugin.TiffImageFile,
    GifImagePlugin.GifImageFile,
    BmpImagePlugin.BmpImageFile,
)


def declared_size(head: bytes) -> tuple[int, int] | None:
    """The (width, height) in a file's first `HEAD_BYTES`, or None if they do not tell. Nothing is decoded."""
    with warnings.catch_warnings(action="ignore"):
        for reader in _HEADER_READERS:
            try:
                return reader(io.BytesIO(head[:HEAD_BYTES])).size
            except Exception:  # what is wrong with the file is for `read` to say
                continue
    return None
