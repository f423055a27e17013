"""HEIC, which is only read: the encoders for it are under the GPL."""

from __future__ import annotations

import io

import numpy as np
import pi_heif  # type: ignore[import-untyped]

from underprint.pictures.formats.heif_boxes import Container
from underprint.pictures.metadata import Metadata, exif
from underprint.pictures.picture_file import DecodeOptions, PictureFile, lost_frames
from underprint.pictures.raster import Raster, check_size


def decode(data: bytes, options: DecodeOptions) -> PictureFile:
    container = Container.parse(data)
    check_size(*container.size, options.max_pixels)
    file = pi_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=False)
    codes = container.colour_codes
    metadata = Metadata(
        icc=file.info.get("icc_profile") or b"",
        exif=(file.info.get("exif") or b"").removeprefix(exif.PREFIX),
        xmp=file.info.get("xmp") or b"",
        cicp=codes[:2] if codes else None,
    )
    # libheif has applied the container's rotation, and the EXIF orientation only repeats it.
    raster = Raster.from_channels(np.array(file))
    return PictureFile(raster, "HEIC", metadata, lost_frames(len(file), "pictures") + container.losses())
