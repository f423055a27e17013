"""BMP. Pillow writes only the oldest header, which has no place for alpha or a profile."""

from __future__ import annotations

import io
import struct
from dataclasses import replace

import numpy as np
from PIL import BmpImagePlugin

from underprint.errors import PictureError
from underprint.pictures import colour
from underprint.pictures.metadata import Metadata
from underprint.pictures.picture_file import DecodeOptions, EncodeOptions, Loss, PictureFile, lost_low_depth
from underprint.pictures.pillow_images import from_image, saved
from underprint.pictures.raster import Raster, check_size

_FILE_HEADER, _CORE_HEADER, _OLD_HEADER, _V5_HEADER = 14, 12, 40, 124
# What BITMAPV5HEADER adds: four channel masks, the colour space, calibration, intent, and the profile's place and size.
_V5_FIELDS = struct.Struct("<4I4s48xIII4x")
_MASKS = (0x00FF0000, 0x0000FF00, 0x000000FF, 0xFF000000)
_V4_HEADER, _SPACE = 108, 70
_EMBEDDED, _LINKED, _CALIBRATED, _SRGB = b"DEBM", b"KNIL", bytes(4), b"BGRs"
_BIT_FIELDS, _PERCEPTUAL = 3, 4


def decode(data: bytes, options: DecodeOptions) -> PictureFile:
    image = BmpImagePlugin.BmpImageFile(io.BytesIO(data))
    check_size(image.height, image.width, options.max_pixels)
    header_size, profile = data[_FILE_HEADER], b""
    if header_size == _V5_HEADER:
        *_, space, _, start, length = _V5_FIELDS.unpack_from(data, _FILE_HEADER + _OLD_HEADER)
        profile = data[_FILE_HEADER + start :][:length] if space == _EMBEDDED else b""
    raster, dpi = from_image(image), image.info.get("dpi")
    space = data[_SPACE : _SPACE + 4] if header_size >= _V4_HEADER else _SRGB
    implied = _calibration(data, grey=raster.colour.shape[2] == 1) if space == _CALIBRATED else b""
    metadata = Metadata(icc=profile or implied, dpi=dpi if dpi and min(dpi) > 0 else None)
    losses = lost_low_depth(data[24 if header_size == _CORE_HEADER else 28])
    if space == _LINKED:
        losses.append(Loss("its colour profile, which is in another file", serious=True))
    return PictureFile(raster, "BMP", metadata, losses)


def _calibration(data: bytes, *, grey: bool) -> bytes:
    """The profile for the header's primaries, which are X, Y and Z, and its gamma."""
    *ends, _, gamma, _ = struct.unpack_from("<9i3I", data, _SPACE + 4)
    primaries = np.reshape(ends, (3, 3)).astype(float)
    points = np.vstack([primaries.sum(axis=0), primaries])
    if not gamma or points.sum(axis=1).min() <= 0:
        return b""
    chromaticities = (points[:, :2] / points.sum(axis=1, keepdims=True)).ravel().tolist()
    # Many writers give x, y and z instead, which tell nothing of white.
    if np.allclose(primaries.sum(axis=1), 2**30, rtol=0.01):
        chromaticities[:2] = colour.SRGB[:2]
    return colour.profile_for(chromaticities, gamma / 2**16, grey=grey)


def encode(raster: Raster, metadata: Metadata, options: EncodeOptions) -> bytes:
    if raster.alpha is not None:
        if options.exact and raster.colour.shape[2] == 1:
            raise PictureError("BMP cannot keep grey with transparency exactly; write a PNG or TIFF")
        raster = replace(raster, colour=raster.colour.repeat(3 // raster.colour.shape[2], axis=2), native=None)
    data = saved(raster, "BMP", dpi=metadata.dpi or (96, 96))
    if raster.alpha is None and not metadata.icc:
        return data

    growth, end_of_header = _V5_HEADER - _OLD_HEADER, _FILE_HEADER + _OLD_HEADER
    profile = (len(data) + growth - _FILE_HEADER, len(metadata.icc)) if metadata.icc else (0, 0)
    fields = _V5_FIELDS.pack(*_MASKS, _EMBEDDED if metadata.icc else _SRGB, _PERCEPTUAL, *profile)
    file = bytearray(data[:end_of_header] + fields + data[end_of_header:] + metadata.icc)
    struct.pack_into("<I4xII", file, 2, len(file), int.from_bytes(data[10:14], "little") + growth, _V5_HEADER)
    if raster.alpha is not None:
        struct.pack_into("<I", file, 30, _BIT_FIELDS)
    return bytes(file)
