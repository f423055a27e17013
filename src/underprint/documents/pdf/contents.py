"""What there is to search in a PDF: each image, each part of a page that is sliced or masked, and attached files."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from typing import BinaryIO

from underprint.documents.limits import Budget
from underprint.documents.members import Item, Member
from underprint.documents.pdf import images
from underprint.documents.pdf.layout import Drawing, Layout
from underprint.documents.pdf.rendering import rendered
from underprint.documents.pdf.slices import mosaics, stacks
from underprint.documents.pdf.structure import Object, attachments, explained, is_truncated, opened
from underprint.errors import PictureError
from underprint.pictures import Raster

_SHORTEST_SIDE = 48  # nothing smaller can be marked
_FEW = 3  # strips; more of them are one picture, and are searched only together


def pdf_contents(file: BinaryIO, budget: Budget, max_pixels: int) -> Iterator[Item | Member]:
    """An image that several pages show is given once, for the first of them."""
    if is_truncated(file):
        yield Item.unreadable("the PDF file is truncated, so its end is missing")
    with opened(file, budget) as pdf:
        layout, seen = Layout(pdf, budget), set[object]()

        def is_new(*drawings: Drawing, whole: bool) -> bool:
            key = whole, frozenset(drawing.image.objgen for drawing in drawings)
            known = key in seen
            seen.add(key)
            return not known

        for damaged, trouble in layout.troubles.items():
            yield Item.unreadable(trouble, page=damaged)
        for page, drawings in layout.pages.items():
            whole = (drawing for stack in stacks(drawings) if len(stack) <= _FEW or not page for drawing in stack)
            large = [drawing for drawing in whole if min(drawing.size) >= _SHORTEST_SIDE]
            for drawing in large:
                if is_new(drawing, whole=True):
                    budget.spend(math.prod(drawing.size), "pixels")
                    yield Item(functools.partial(_load, file, page, drawing, max_pixels), page=page)
            if page is None:
                continue
            for group in [[drawing] for drawing in large if images.is_masked(drawing.image)] + mosaics(drawings):
                pixels = sum(math.prod(drawing.size) for drawing in group)
                if pixels >= _SHORTEST_SIDE**2 and is_new(*group, whole=False):
                    budget.spend(pixels, "pixels")
                    yield Item(functools.partial(rendered, file, page, group, max_pixels), page=page, repeats=True)

        attached = attachments(layout.objects)
        budget.spend(len(attached), "members")
        for name, stream in attached.items():
            yield Member(name, functools.partial(_read, stream, budget))


def _load(file: BinaryIO, page: int | None, drawing: Drawing, max_pixels: int) -> Raster | bytes:
    try:
        return images.as_jpeg(drawing.image) or images.pixels_of(drawing.image, max_pixels)
    except PictureError:
        if page is None:
            raise
        # PDFium knows every colour space and coding, but draws a damaged image as a blank without saying so.
        drawn = rendered(file, page, [drawing], max_pixels)
        if drawn.colour.min() == drawn.colour.max():
            raise
        return drawn


def _read(stream: Object, budget: Budget, length: int | None) -> bytes:
    with explained("it is damaged, or over the limit for one member"):
        data: bytes = stream.read_bytes()
    if length is not None:  # each member's start is read once
        budget.spend(len(data), "bytes when unpacked")
    return data[:length]
