"""Picture files to rasters and back."""

from __future__ import annotations

import io
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from underprint.pictures.memory import as_raster
from underprint.pictures.pillow_images import to_image
from underprint.pictures.raster import Pixels, Raster
from underprint.pictures.storage import StrPath

Source = StrPath | bytes


@dataclass(frozen=True)
class PictureFile:
    raster: Raster
    format: str


def format_for(path: StrPath) -> str:
    """The format that a file name's extension asks for."""
    return Image.registered_extensions()[Path(path).suffix.lower()]


def read(source: Source) -> PictureFile:
    """Decode a file, given by its path or as its bytes."""
    image = Image.open(io.BytesIO(source) if isinstance(source, bytes) else source)
    return PictureFile(as_raster(image), str(image.format))


def read_for_detection(source: Source, min_pixels: int) -> Raster:
    """Decode as cheaply as possible: perhaps luma only, and reduced to no fewer than `min_pixels`."""
    return read(source).raster


def encode(picture: PictureFile | None, new_colour: Pixels, format: str, *, exact: bool = False) -> bytes:
    """A file in `format` with `new_colour` and all else from `picture`. With `exact`, every sample is kept."""
    raster = Raster(new_colour) if picture is None else Raster(new_colour, picture.raster.alpha)
    buffer = io.BytesIO()
    to_image(raster).save(buffer, format, quality=95, lossless=exact)
    return buffer.getvalue()
