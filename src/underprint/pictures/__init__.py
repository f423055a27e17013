"""Files and in-memory pictures to pixels and back. This is the only place that decodes."""

from underprint.atomic import StrPath
from underprint.pictures.catalogue import (
    SIGNATURE_BYTES,
    format_for,
    format_for_copy,
    format_of,
    has_picture_extension,
    is_format,
    is_picture,
    name_for_copy,
)
from underprint.pictures.conversion import check_losses, losses_in
from underprint.pictures.files import Source, encode, read, read_for_detection
from underprint.pictures.memory import Picture, PictureT, as_raster, to_same_kind
from underprint.pictures.picture_file import Loss, PictureFile
from underprint.pictures.raster import LUMA, MAX_PIXELS, Pixels, Raster, quantised, to_depth, white_level
from underprint.pictures.storage import check_destination, write_atomic
from underprint.pictures.transparency import without_hidden_pixels

__all__ = [
    "LUMA",
    "MAX_PIXELS",
    "SIGNATURE_BYTES",
    "Loss",
    "Picture",
    "PictureFile",
    "PictureT",
    "Pixels",
    "Raster",
    "Source",
    "StrPath",
    "as_raster",
    "check_destination",
    "check_losses",
    "encode",
    "format_for",
    "format_for_copy",
    "format_of",
    "has_picture_extension",
    "is_format",
    "is_picture",
    "losses_in",
    "name_for_copy",
    "quantised",
    "read",
    "read_for_detection",
    "to_depth",
    "to_same_kind",
    "white_level",
    "without_hidden_pixels",
    "write_atomic",
]
