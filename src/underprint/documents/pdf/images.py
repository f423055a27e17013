"""A PDF's image objects to pixels and back."""

from __future__ import annotations

import io
import struct
from dataclasses import replace

import imagecodecs
import numpy as np
from pikepdf import Array, Dictionary, Name, Pdf, PdfImage

from underprint.documents.pdf.structure import Object, explained
from underprint.errors import PictureError
from underprint.pictures import Pixels, Raster
from underprint.pictures.formats import jpeg_stream
from underprint.pictures.inks import Inks
from underprint.pictures.pillow_images import from_image
from underprint.pictures.raster import check_size

_UNREADABLE = "it is damaged, or in spot colours or a coding that is not read"
_DEVICE_SPACES = {1: Name.DeviceGray, 3: Name.DeviceRGB, 4: Name.DeviceCMYK}
_COMPONENTS = {"L": 1, "I;16": 1, "RGB": 3, "CMYK": 4}
_AS_STORED: tuple[list[int], ...] = ([], [0, 1], [0, 1] * 3)
_INVERTED_INKS = [1, 0] * 4  # as a JPEG file stores them
_PNG_PREDICTORS = 15
_DEFLATE_LEVEL = 4


def is_masked(image: Object) -> bool:
    return "/SMask" in image or "/Mask" in image


def is_lossy(image: Object) -> bool:
    with explained(_UNREADABLE):
        return bool({"/DCTDecode", "/JPXDecode"}.intersection(PdfImage(image).filters))


def as_jpeg(image: Object) -> bytes | None:
    """The JPEG file that an image is, if by itself that looks as it does in the PDF."""
    with explained(_UNREADABLE):
        readable, file = PdfImage(image), io.BytesIO()
        if "/DCTDecode" not in readable.filters or isinstance(image.get("/Mask"), Array):
            return None
        if list(image.get("/Decode", ())) not in ([_INVERTED_INKS] if readable.mode == "CMYK" else _AS_STORED):
            return None
        return file.getvalue() if readable.extract_to(stream=file, apply_mask=False) == ".jpg" else None


def pixels_of(image: Object, max_pixels: int) -> Raster:
    """An image's colours. It has alpha only if that would be lost with them, as a separate mask is not."""
    with explained(_UNREADABLE):
        readable = PdfImage(image)
        check_size(readable.height, readable.width, max_pixels)
        decoded = readable.as_pil_image(apply_mask=isinstance(image.get("/Mask"), Array))
        check_size(decoded.height, decoded.width, max_pixels)
        raster = from_image(decoded)
        if _components(image) == 1:  # a palette of greys is decoded as RGB
            raster = replace(raster, colour=raster.colour[..., :1])
    return raster if isinstance(raster.native, Inks) else replace(raster, native=None)


def samples_of(raster: Raster) -> Pixels:
    return raster.native.amounts if isinstance(raster.native, Inks) else raster.colour


def write_jpeg(image: Object, data: bytes) -> None:
    frame = jpeg_stream.parse(data).frame
    if frame is None:
        raise PictureError("the picture was not encoded as a JPEG")
    _describe(image, components := frame.content[5], 8)
    image.write(data, filter=Name.DCTDecode)
    if components == 4:
        image.Decode = Array(_INVERTED_INKS)


def write_samples(pdf: Pdf, image: Object, samples: Pixels, alpha: Pixels | None = None) -> None:
    """Store H x W x 1, 3 or 4 `samples` without loss."""
    _, width, components = samples.shape
    _describe(image, components, bits := 8 * samples.itemsize)
    rows = Dictionary(Predictor=_PNG_PREDICTORS, Colors=components, BitsPerComponent=bits, Columns=width)
    image.write(_png_rows(samples), filter=Name.FlateDecode, decode_parms=rows)
    if alpha is not None:
        image.SMask = pdf.make_stream(b"", Type=Name.XObject, Subtype=Name.Image, Width=width, Height=len(alpha))
        write_samples(pdf, image.SMask, alpha[..., None])


def _describe(image: Object, components: int, bits: int) -> None:
    """Make the dictionary true of plain new samples, keeping the colour space where it still fits."""
    if _components(image) != components:
        image.ColorSpace = _DEVICE_SPACES[components]
    elif PdfImage(image).indexed:
        image.ColorSpace = image.ColorSpace[1]
    image.BitsPerComponent = bits
    keyed = ["/Mask"] if isinstance(image.get("/Mask"), Array) else []
    for key in ("/Decode", "/DecodeParms", "/SMaskInData", "/DL", *keyed):
        if key in image:
            del image[key]


def _components(image: Object) -> int | None:
    if "/ColorSpace" not in image:
        return None
    readable = PdfImage(image)
    return _COMPONENTS.get(readable.palette.base_colorspace if readable.palette else readable.mode)


def _png_rows(samples: Pixels) -> bytes:
    """The rows as a PNG stores them, which is a coding that PDF has too."""
    png, position, rows = bytes(imagecodecs.png_encode(np.ascontiguousarray(samples), _DEFLATE_LEVEL)), 8, []
    while position < len(png):
        length, kind = struct.unpack_from(">I4s", png, position)
        rows += [png[position + 8 : position + 8 + length]] * (kind == b"IDAT")
        position += length + 12
    return b"".join(rows)
