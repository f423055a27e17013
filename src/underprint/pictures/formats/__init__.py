"""One module for each file format, imported when a file of that format turns up.

Each has `decode(data, options) -> PictureFile`, whose raster is as stored, and, if the format is written,
`encode(raster, metadata, options) -> bytes`, whose raster is one that the catalogue says the format holds.
"""

import logging

# These log each oddity that they cope with, and with no handler at all Python would print it.
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())
