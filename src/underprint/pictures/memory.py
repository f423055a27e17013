"""Pictures that a caller holds in memory: to a raster, and back to the caller's own kind."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np
from PIL import ExifTags, Image

from underprint.errors import PictureError
from underprint.pictures.arrays import from_array, to_array
from underprint.pictures.metadata import exif, photoshop, previews, xmp
from underprint.pictures.orientation import UPRIGHT, inverse, turned
from underprint.pictures.pillow_images import from_image, to_image_like
from underprint.pictures.raster import Pixels, Raster
from underprint.pictures.transparency import without_hidden_pixels

Picture = Pixels | Image.Image
PictureT = TypeVar("PictureT", Pixels, Image.Image)


def as_raster(picture: Picture) -> Raster:
    """Check a NumPy array (RGB order) or a PIL image, and give its upright pixels."""
    if isinstance(picture, np.ndarray):
        return from_array(picture)
    if isinstance(picture, Image.Image):
        try:
            return turned(from_image(picture), _orientation(picture))
        except (OSError, ValueError, SyntaxError) as error:
            raise PictureError(f"the image cannot be loaded: {error}") from error
    raise PictureError(f"a picture is a NumPy array or a PIL image, not {type(picture).__name__}")


def to_same_kind(original: PictureT, raster: Raster, new_colour: Pixels) -> PictureT:
    """`original`, whose raster is `raster`, with `new_colour`: a new picture of the same kind, type, shape and mode."""
    changed = without_hidden_pixels(raster.recoloured(new_colour))
    if isinstance(original, np.ndarray):
        return to_array(changed, original)
    image = to_image_like(turned(changed, inverse(_orientation(original))), original)
    image.info = _info_without_previews(original) | image.info
    return image


def _orientation(image: Image.Image) -> int:
    orientation = image.getexif().get(ExifTags.Base.Orientation)
    return orientation if isinstance(orientation, int) else UPRIGHT


def _info_without_previews(image: Image.Image) -> dict[Any, Any]:
    """A caller who saves the new image with this metadata must not publish the old one inside it."""
    info = dict(image.info)
    if image.mode == "P":
        info.pop("transparency", None)
    if isinstance(info.get("exif"), bytes):
        info["exif"] = exif.PREFIX + exif.without_previews(info["exif"].removeprefix(exif.PREFIX))
    if isinstance(info.get("xmp"), bytes):
        info["xmp"] = xmp.without_credentials(xmp.without_previews(info["xmp"]))
    if isinstance(info.get("XML:com.adobe.xmp"), str):
        packet = xmp.without_previews(info["XML:com.adobe.xmp"].encode())
        info["XML:com.adobe.xmp"] = xmp.without_credentials(packet).decode()
    if isinstance(info.get("photoshop"), dict):
        info["photoshop"] = {code: data for code, data in info["photoshop"].items() if code not in photoshop.PREVIEWS}
    for name, value in info.items():
        if name == "comment" and isinstance(value, bytes):
            info[name] = previews.removed_from_text(value)
        elif isinstance(value, str) and name != "XML:com.adobe.xmp":
            text = value.encode(errors="replace")
            if (clean := previews.removed_from_text(text)) != text:
                info[name] = clean.decode(errors="replace")
    return info
