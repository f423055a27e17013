"""Opening a PDF, and finding the objects in it."""

from __future__ import annotations

import contextlib
import io
import warnings
from collections.abc import Iterator
from typing import Any, BinaryIO

import pikepdf
from pikepdf import Array, Dictionary, Name, Pdf, Stream

from underprint.documents.archives import locked
from underprint.documents.limits import MAX_MEMBER_BYTES, Budget
from underprint.errors import PictureError

Object = Any  # pikepdf's objects take their methods from their content

_END, _END_WITHIN = b"%%EOF", 4096

# qpdf has these limits only for the whole process, and by default inflates a stream of any size.
pikepdf.settings.set_qpdf_limits(
    flate_max_memory=MAX_MEMBER_BYTES,
    png_max_memory=MAX_MEMBER_BYTES,
    tiff_max_memory=MAX_MEMBER_BYTES,
    run_length_max_memory=MAX_MEMBER_BYTES,
)


@contextlib.contextmanager
def explained(trouble: str) -> Iterator[None]:
    """A PDF may have any object where any other belongs, so its faults come as every exception type there is."""
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            yield
    except PictureError:
        raise
    except pikepdf.PasswordError:
        raise locked() from None
    except Exception as error:
        raise PictureError(trouble) from error


@contextlib.contextmanager
def opened(file: BinaryIO, budget: Budget) -> Iterator[Pdf]:
    with explained("the PDF file is damaged or truncated; copy or download it again"):
        file.seek(0)
        pdf = Pdf.open(file)
        budget.spend(len(pdf.pages), "pages")
    with pdf:
        yield pdf


def is_truncated(file: BinaryIO) -> bool:
    """qpdf recovers what it can of such a file, and nothing then tells what is missing."""
    file.seek(max(0, file.seek(0, io.SEEK_END) - _END_WITHIN))
    return _END not in file.read()


def dictionaries(pdf: Pdf) -> Iterator[Object]:
    """Every dictionary and stream that the document refers to. One may be changed before its values are visited."""
    waiting: list[Object] = [pdf.trailer]
    seen = set()
    while waiting:
        each = waiting.pop()
        if not isinstance(each, Array | Dictionary | Stream) or (each.is_indirect and each.objgen in seen):
            continue
        seen.add(each.objgen)
        if isinstance(each, Array):
            waiting.extend(each)
        else:
            yield each
            waiting.extend(value for _, value in each.items())


def is_image(each: Object) -> bool:
    """Whether this is an image with colours of its own, unlike a stencil."""
    return isinstance(each, Stream) and each.get("/Subtype") == Name.Image and not each.get("/ImageMask", False)


def attachments(objects: list[Object]) -> dict[str, Object]:
    """The streams of the attached files, by names that are made distinct."""
    found: dict[str, Object] = {}
    for each in objects:
        if isinstance(versions := each.get("/EF"), Dictionary):
            for stream in {value.objgen: value for _, value in versions.items() if isinstance(value, Stream)}.values():
                name = str(each.get("/UF") or each.get("/F") or "attachment")
                found[f"{len(found)}/{name}" if name in found else name] = stream
    return found
