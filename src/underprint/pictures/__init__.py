"""Files and in-memory pictures to pixels and back. This is the only place that decodes."""

from underprint.pictures.files import PictureFile, Source, encode, format_for, read, read_for_detection
from underprint.pictures.memory import Picture, PictureT, as_raster, like
from underprint.pictures.raster import MAX_PIXELS, Pixels, Raster, quantised, to_depth, white_level
from underprint.pictures.storage import StrPath, check_destination, write_atomic

__all__ = [
    "MAX_PIXELS",
    "Picture",
    "PictureFile",
    "PictureT",
    "Pixels",
    "Raster",
    "Source",
    "StrPath",
    "as_raster",
    "check_destination",
    "encode",
    "format_for",
    "like",
    "quantised",
    "read",
    "read_for_detection",
    "to_depth",
    "white_level",
    "write_atomic",
]
