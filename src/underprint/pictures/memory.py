"""Pictures that a caller holds in memory: to a raster, and back to the caller's own kind."""

from __future__ import annotations

from typing import TypeVar

import numpy as np
from PIL import ExifTags, Image

from underprint.errors import PictureError
from underprint.pictures.arrays import from_array, to_array
from underprint.pictures.orientation import UPRIGHT, inverse, turned
from underprint.pictures.pillow_images import from_image, to_image_like
from underprint.pictures.raster import Pixels, Raster

Picture = Pixels | Image.Image
PictureT = TypeVar("PictureT", Pixels, Image.Image)


def as_raster(picture: Picture) -> Raster:
    """Check a NumPy array (RGB order) or a PIL image, and give its upright pixels."""
    if isinstance(picture, np.ndarray):
        return from_array(picture)
    if isinstance(picture, Image.Image):
        return turned(from_image(picture), _orientation(picture))
    raise PictureError(f"a picture is a NumPy array or a PIL image, not {type(picture).__name__}")


def like(original: PictureT, raster: Raster, new_colour: Pixels) -> PictureT:
    """`original`, whose raster is `raster`, with `new_colour`: a new picture of the same kind, type, shape and mode."""
    changed = raster.recoloured(new_colour)
    if isinstance(original, np.ndarray):
        return to_array(changed, original)
    return to_image_like(turned(changed, inverse(_orientation(original))), original)


def _orientation(image: Image.Image) -> int:
    return int(image.getexif().get(ExifTags.Base.Orientation, UPRIGHT))
