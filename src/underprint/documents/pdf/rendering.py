"""Drawing a part of a page as a viewer shows it."""

from __future__ import annotations

import math
import threading
from typing import BinaryIO

import numpy as np

from underprint.documents.pdf.layout import Drawing
from underprint.documents.pdf.slices import bounds_of
from underprint.documents.pdf.structure import explained
from underprint.errors import PictureError
from underprint.pictures import Raster
from underprint.pictures.raster import check_size

_MOST_PIXELS = 2048**2  # a search uses no more
_PDFIUM = threading.Lock()  # it allows one call at a time in a process, even on different documents


def rendered(file: BinaryIO, number: int, drawings: list[Drawing], max_pixels: int) -> Raster:
    """The part of a page that `drawings` cover, at about their own resolution."""
    import pypdfium2  # type: ignore[import-untyped]

    for drawing in drawings:
        check_size(*drawing.size, max_pixels)
    box, pixels = bounds_of(drawings), sum(math.prod(drawing.size) for drawing in drawings)
    with _PDFIUM, explained("the page cannot be drawn"), pypdfium2.PdfDocument(file) as document:
        page = document[number - 1]
        left, bottom, right, top = page.get_mediabox()
        shown = max(left, box.llx), max(bottom, box.lly), min(right, box.urx), min(top, box.ury)
        if shown[0] >= shown[2] or shown[1] >= shown[3]:
            raise PictureError("a picture lies off the page")
        page.set_cropbox(*shown)
        width, height = page.get_size()
        scale = min(math.sqrt(min(pixels, _MOST_PIXELS) / (width * height)), _MOST_PIXELS**0.6 / max(width, height))
        return Raster(np.array(page.render(scale, rev_byteorder=True).to_numpy()[..., :3]))
