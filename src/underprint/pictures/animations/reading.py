"""An animation's frames, as a viewer shows them."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import AvifImagePlugin, GifImagePlugin, Image, PngImagePlugin, WebPImagePlugin

from underprint.pictures.files import explained
from underprint.pictures.formats import gif, png
from underprint.pictures.limits import too_many
from underprint.pictures.orientation import turned
from underprint.pictures.pages import check_total
from underprint.pictures.picture_file import PictureFile
from underprint.pictures.raster import MAX_PIXELS, Raster, check_size

MAX_FRAMES = 10_000

_READERS: dict[str, Any] = {
    "GIF": GifImagePlugin.GifImageFile,
    "PNG": PngImagePlugin.PngImageFile,
    "WEBP": WebPImagePlugin.WebPImageFile,
    "AVIF": AvifImagePlugin.AvifImageFile,
}
_PNG_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"acTL", b"fcTL", b"IDAT", b"fdAT", b"IEND")
_GIF_BLOCKS = (b",", b"!\xf9", b"!\xff\x0bNETSCAPE2.0")
_CLEARED = 2
_CLEARING = re.compile(rb"!\xf9\x04[\x08-\x0b]...\0,", re.DOTALL)
_AVIF_PLAYED_ONCE = re.compile(rb"edts\0\0\0.elst.\0\0\0", re.DOTALL)


@dataclass(frozen=True)
class Frame:
    """Upright 8-bit pixels, and how long they are shown. A PNG may begin with a still that is not shown at all."""

    raster: Raster
    milliseconds: float | None


class Animation:
    """The animation of which `picture` is the first frame.

    Attributes:
        plays: how often it is played; 0 for ever.
        has_alpha: whether any frame may be see-through.
        has_still: whether the first frame is one that only viewers of stills show.
    """

    def __init__(self, picture: PictureFile, max_pixels: int = MAX_PIXELS) -> None:
        self.picture, self._max_pixels = picture, max_pixels
        self._trouble = f"the {picture.format} file is damaged or truncated"
        with explained(self._trouble):
            self._data = _without_metadata(picture.data, picture.format)
            image = self._opened()
            self._count: int = image.n_frames
        if self._count > MAX_FRAMES:
            raise too_many("frames", MAX_FRAMES)
        check_total(self._count * image.width * image.height, "frames", max_pixels)
        # Many a GIF has a clear entry only so that a frame can show the one before it.
        self.has_alpha: bool = image.has_transparency_data and (
            picture.format != "GIF" or picture.raster.alpha is not None or bool(_CLEARING.search(self._data))
        )
        self.has_still = bool(image.info.get("default_image"))
        self.plays: int = image.info.get("loop", 0)
        if picture.format == "GIF":  # it counts the repeats
            self.plays = 1 if "loop" not in image.info else self.plays and self.plays + 1
        elif picture.format == "AVIF":
            self.plays = int(bool(_AVIF_PLAYED_ONCE.search(picture.data)))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Frame]:
        image = self._opened()
        for number in range(self._count):
            with explained(self._trouble):
                image.seek(number)
                check_size(image.height, image.width, self._max_pixels)
                image.load()
                if self.picture.format == "GIF" and image.mode == "RGBA" and image.disposal_method == _CLEARED:
                    # Browsers clear such a frame away. Pillow would paint the background, unless it has a clear entry.
                    image.dispose = Image.new("RGBA", image.dispose.size).im
                deep = image.mode.startswith("I")  # converting would clip, not scale
                shown = image.point(lambda level: level / 257) if deep else image
                raster = Raster.from_channels(np.asarray(shown.convert("RGBA" if self.has_alpha else "RGB")))
            if raster.alpha is not None and raster.alpha.min() == 255:
                raster = Raster(np.ascontiguousarray(raster.colour))
            milliseconds = None if self.has_still and not number else image.info.get("duration", 0)
            yield Frame(turned(raster, self.picture.orientation), milliseconds)

    def _opened(self) -> Any:
        return _READERS[self.picture.format](io.BytesIO(self._data))


def _without_metadata(data: bytes, format: str) -> bytes:
    """Pillow would read it all again, without our limits."""
    if format == "PNG":
        return png.join(chunk for chunk in png.split(data)[0] if chunk[0] in _PNG_CHUNKS)
    if format == "GIF":
        blocks = (block for block in gif.blocks_of(data) if block.startswith(_GIF_BLOCKS))
        return b"".join([data[: gif.first_block(data)], *blocks, b";"])
    return data
