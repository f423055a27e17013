"""HEIC, which is only read: the encoders for it are under the GPL."""

from __future__ import annotations

import io
import re
from dataclasses import replace

import numpy as np
from pi_heif import libheif_version, open_heif  # type: ignore[attr-defined]

from underprint.errors import PictureError
from underprint.pictures.formats import heif_metadata
from underprint.pictures.formats.heif_boxes import Container
from underprint.pictures.formats.heif_coding import picture_alone
from underprint.pictures.metadata import xmp
from underprint.pictures.orientation import turned
from underprint.pictures.picture_file import DecodeOptions, PictureFile
from underprint.pictures.pillow_images import saved
from underprint.pictures.raster import Raster
from underprint.pictures.transparency import unpremultiplied

_LEAST_LIBHEIF = (1, 23, 4)
_BRANDS = b"heicmif1miaf"
_TRANSFORMS = (b"clap", b"irot", b"imir")
_APPLE_GAIN_MAP = b"urn:com:apple:photo:2020:aux:hdrgainmap"
# In a JPEG, this is what tells a gain map from any other second picture.
_GAIN_MAP_TYPE = b'xmlns:apdi="http://ns.apple.com/pixeldatainfo/1.0/" apdi:AuxiliaryImageType="%s"' % _APPLE_GAIN_MAP
_GAIN_MAP_VERSION = b'xmlns:HDRGainMap="http://ns.apple.com/HDRGainMap/1.0/" HDRGainMap:HDRGainMapVersion="65536"'
_GAIN_MAP_QUALITY = 85


def decode(data: bytes, options: DecodeOptions) -> PictureFile:
    _check_library()
    container = Container.parse(data)
    raster, damaged = _stored(container, container.primary, options)
    metadata, losses = heif_metadata.read(container), heif_metadata.losses(container)
    orientation = heif_metadata.orientation(container.items[container.primary])
    if not options.salvage and (gain_map := _gain_map(container, orientation, options)):
        metadata = replace(metadata, gain_map=gain_map)
        losses.remove(heif_metadata.GAIN_MAP)
    return PictureFile(raster, "HEIC", metadata, losses, orientation, lossy=True, damaged=damaged)


def _check_library() -> None:
    """The discontinued pi-heif installs under the same module name, and can take the place of its successor."""
    version = libheif_version()
    if tuple(map(int, re.findall(r"\d+", version))) < _LEAST_LIBHEIF:
        raise PictureError(
            f"libheif {version} is not safe for reading HEIC",
            hint="run: pip uninstall pi-heif, and then: pip install --force-reinstall pi-heif-decoder",
        )


def _stored(container: Container, number: int, options: DecodeOptions) -> tuple[Raster, bool]:
    """A picture, cropped but not turned; and whether it is damaged."""
    alone, damaged = picture_alone(container, number, b"hvc1", options)
    for own, item in alone.items.items():
        dropped = (*_TRANSFORMS, b"auxC") if own == number else _TRANSFORMS
        alone.items[own] = replace(item, properties=[box for box in item.properties if box[0] not in dropped])
    alone.items[number].hidden = False
    file = open_heif(io.BytesIO(alone.to_bytes(_BRANDS)), convert_hdr_to_8bit=False)
    raster = Raster.from_channels(heif_metadata.cropped(np.array(file), container.items[number]))
    if raster.alpha is not None and file.premultiplied_alpha:
        raster = Raster(unpremultiplied(raster.colour, raster.alpha), raster.alpha)
    return raster, damaged


def _gain_map(container: Container, orientation: int, options: DecodeOptions) -> bytes:
    """An iPhone's gain map, upright, as the iPhone itself would put it in a JPEG."""
    for number, item in container.pointing_to(container.primary, b"auxl").items():
        if _APPLE_GAIN_MAP in item.find(b"auxC"):
            grey = Raster(_stored(container, number, options)[0].colour[..., :1]).at_depth(np.uint8)
            packet = xmp.without_previews(heif_metadata.xmp_of(container, number)) or xmp.packet(_GAIN_MAP_VERSION)
            if _APPLE_GAIN_MAP not in packet:
                packet = xmp.merged(packet, xmp.packet(_GAIN_MAP_TYPE))
            return saved(turned(grey, orientation), "JPEG", quality=_GAIN_MAP_QUALITY, optimize=True, xmp=packet)
    return b""
