"""Replacing the photos of a PDF, and leaving the rest as it was."""

from __future__ import annotations

import contextlib
import io
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from pikepdf import Pdf

from underprint.documents.limits import Budget
from underprint.documents.pdf import images
from underprint.documents.pdf.layout import Drawing, Layout
from underprint.documents.pdf.leftovers import remove_leftovers
from underprint.documents.pdf.slices import mosaics, stacks
from underprint.documents.pdf.structure import explained, is_truncated, opened
from underprint.errors import PictureError
from underprint.pictures import MAX_PIXELS, Loss, PictureFile, Raster, read
from underprint.pictures.formats import tiff
from underprint.pictures.inks import Inks
from underprint.pictures.pages import Page
from underprint.pictures.picture_file import truncated
from underprint.pictures.pillow_images import to_image
from underprint.pictures.raster import check_size

_SHORTEST_SIDE = 64  # smaller images are icons and ornaments
_MOST_GRAPHIC_COLOURS = 16  # a bar code, a flat logo or a scan in black and white is no photo
_LEAST_SLICED_PIXELS = 200**2
_UNCOMPRESSED = tiff.Encoding(compression=1)


class PdfPhotos:
    """The photos of a PDF, each as a picture file.

    Attributes:
        losses: what a rewritten file lacks.
    """

    format = "PDF"

    def __init__(self, data: bytes, max_pixels: int = MAX_PIXELS) -> None:
        self._data, self._max_pixels = data, max_pixels
        if is_truncated(io.BytesIO(data)):
            raise truncated()
        with self._opened() as (_, _, losses):
            self.losses = losses

    def pages(self) -> Iterator[Page]:
        """Each photo. It can be read only until the next is asked for."""
        with self._opened() as (_, photos, _):
            yield from (Page(photo.page, photo.read) for photo in photos)

    def rewritten(self, copies: Iterable[bytes | None]) -> bytes:
        """The PDF with a new file in the same format for each of `pages`, or None to leave that one."""
        with self._opened() as (pdf, photos, _):
            for photo, copy in zip(photos, copies, strict=True):
                if copy is not None:
                    photo.write(pdf, copy)
            file, locked = io.BytesIO(), pdf.is_encrypted
            with explained("the PDF file is damaged, and cannot be written again"):
                pdf.save(file, encryption=locked, deterministic_id=not locked, fix_metadata_version=False)
        return file.getvalue()

    @contextlib.contextmanager
    def _opened(self) -> Iterator[tuple[Pdf, list[_Photo], list[Loss]]]:
        budget = Budget()
        with opened(io.BytesIO(self._data), budget) as pdf:
            with explained("the PDF file is damaged"):
                losses = remove_leftovers(pdf)
            layout = Layout(pdf, budget)
            for page, trouble in layout.troubles.items():
                raise PictureError(trouble).about(f"page {page}")
            photos = list(_photos(layout, self._max_pixels))
            budget.spend(len(photos), "pictures")
            budget.spend(sum(math.prod(_size(photo.strips)) for photo in photos), "pixels")
            yield pdf, photos, losses + list(_sliced_too_finely(layout, photos))


@dataclass(frozen=True)
class _Photo:
    """One image, or several strips from the top down."""

    page: int | None
    strips: list[Drawing]
    max_pixels: int

    def read(self) -> PictureFile | None:
        """None if it turns out to be no photo."""
        image, is_whole = self.strips[0].image, len(self.strips) == 1
        if is_whole and (jpeg := images.as_jpeg(image)):
            return read(jpeg, max_pixels=self.max_pixels)
        check_size(*_size(self.strips), self.max_pixels)
        raster = _stacked([images.pixels_of(strip.image, self.max_pixels) for strip in self.strips])
        if to_image(raster.at_depth(np.uint8)).getcolors(_MOST_GRAPHIC_COLOURS):
            return None
        if is_whole and images.is_lossy(image) and raster.alpha is None and raster.colour.dtype == np.uint8:
            return PictureFile(raster, "JPEG")
        shallower = image.get("/BitsPerComponent") == 16 and raster.colour.dtype == np.uint8
        return PictureFile(raster, "TIFF", losses=[Loss("its full bit depth")] * shallower, encoding=_UNCOMPRESSED)

    def write(self, pdf: Pdf, copy: bytes) -> None:
        if copy.startswith(b"\xff\xd8"):
            images.write_jpeg(self.strips[0].image, copy)
            return
        raster, top = read(copy, max_pixels=self.max_pixels).raster, 0
        for strip in self.strips:
            rows = slice(top, top := top + strip.size[0])
            alpha = None if raster.alpha is None else raster.alpha[rows]
            images.write_samples(pdf, strip.image, images.samples_of(raster)[rows], alpha)


def _photos(layout: Layout, max_pixels: int) -> Iterator[_Photo]:
    seen = set[tuple[int, int]]()
    for page, drawings in layout.pages.items():
        for stack in stacks(drawings):
            new = list({strip.image.objgen: strip for strip in stack if strip.image.objgen not in seen}.values())
            if new and min(_size(new)) >= _SHORTEST_SIDE and new[0].image.get("/BitsPerComponent") != 1:
                seen.update(strip.image.objgen for strip in new)
                yield _Photo(page, new, max_pixels)


def _sliced_too_finely(layout: Layout, photos: list[_Photo]) -> Iterator[Loss]:
    taken = {strip.image.objgen for photo in photos for strip in photo.strips}
    for page, drawings in layout.pages.items():
        left = [
            each for each in drawings if each.image.objgen not in taken and each.image.get("/BitsPerComponent") != 1
        ]
        pieces = ({each.image.objgen: math.prod(each.size) for each in group} for group in mosaics(left))
        if page and any(sum(sizes.values()) >= _LEAST_SLICED_PIXELS for sizes in pieces):
            yield Loss(f"the mark on a picture on page {page}, which is cut into pieces too small to mark", True)


def _size(strips: list[Drawing]) -> tuple[int, int]:
    return sum(strip.size[0] for strip in strips), strips[0].size[1]


def _stacked(strips: list[Raster]) -> Raster:
    if len(strips) == 1:
        return strips[0]
    samples = [images.samples_of(strip) for strip in strips]
    if len({(each.shape[1:], each.dtype) for each in samples}) > 1 or any(strip.alpha is not None for strip in strips):
        raise PictureError("it is cut into strips of different kinds")
    whole = np.concatenate(samples)
    return Inks(whole).raster() if isinstance(strips[0].native, Inks) else Raster(whole)
