"""Ways to build and bend picture files."""

import io
import struct
import zlib

import numpy as np
import tifffile

from underprint.pictures import encode, read
from underprint.pictures.formats.heif_boxes import Container

WRITTEN = ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "JXL"]


def rewritten(data, format=None):
    picture = read(data)
    return encode(picture, picture.raster.colour, format or picture.format)


def error_between(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


def tiff(samples, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, samples, **options)
    return buffer.getvalue()


def chunk(kind, content):
    return struct.pack(">I4s", len(content), kind) + content + zlib.crc32(kind + content).to_bytes(4)


def with_chunks(png, *chunks):
    return png[:33] + b"".join(chunk(*each) for each in chunks) + png[33:]


def with_properties(avif, *properties):
    container = Container.parse(avif)
    container.items[container.primary].properties += properties
    return container.to_bytes(b"avifmif1miaf")
