"""Which images each page of a PDF draws, and where."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import pikepdf
from pikepdf import Dictionary, Matrix, Page, Pdf, Rectangle, Stream

from underprint.documents.limits import Budget, LimitError
from underprint.documents.pdf.structure import Object, dictionaries, explained, is_image
from underprint.errors import PictureError

_MAX_CONTENT_BYTES = 2**26
_MAX_DRAWINGS = 100_000
_OPERATORS = "q Q cm Do gs scn BI ID EI"
_LEAST_INLINE_BYTES = 128  # smaller inline images are bullets and rules


@dataclass(frozen=True)
class Drawing:
    """An image on a page. `matrix` takes the unit square to where it lies, in points."""

    image: Object
    matrix: Matrix

    @property
    def size(self) -> tuple[int, int]:
        """The height and width in pixels."""
        height, width = (self.image.get(side) for side in ("/Height", "/Width"))
        return (height, width) if isinstance(height, int) and isinstance(width, int) else (0, 0)

    @property
    def bounds(self) -> Rectangle:
        return self.matrix.transform(Rectangle(0, 0, 1, 1))


class Layout:
    """The images of a whole PDF. Inline ones are made objects first, which does not change how a page looks.

    Attributes:
        pages: each page's drawings, by its number. Under None are the images that are in the file but on no page.
        troubles: why a page could not be read, by its number.
        objects: every dictionary and stream in the file.
    """

    def __init__(self, pdf: Pdf, budget: Budget) -> None:
        self.pages: dict[int | None, list[Drawing]] = {}
        self.troubles: dict[int, str] = {}
        self._budget, self._masks = budget, set[tuple[int, int]]()
        self._forms: dict[tuple[int, int], list[Drawing]] = {}
        for number, page in enumerate(pdf.pages, 1):
            try:
                with explained("the page is damaged"):
                    self.pages[number] = self._drawn_by(page.obj, None) + list(self._in_annotations(page))
            except LimitError:
                raise
            except PictureError as error:
                self.troubles[number] = str(error)
        with explained("the PDF file is damaged"):
            self.objects = list(dictionaries(pdf))
        others = (each.get(key) for each in self.objects for key in ("/SMask", "/Mask", "/Thumb"))
        known = self._masks | {each.objgen for each in others if isinstance(each, Stream)}
        known |= {drawing.image.objgen for drawings in self.pages.values() for drawing in drawings}
        self.pages[None] = [
            Drawing(each, Matrix()) for each in self.objects if is_image(each) and each.objgen not in known
        ]

    def _in_annotations(self, page: Page) -> Iterator[Drawing]:
        for annotation in page.obj.get("/Annots") or ():
            looks = annotation.get("/AP") if isinstance(annotation, Dictionary) else None
            if isinstance(looks, Dictionary) and isinstance(form := looks.get("/N"), Stream):
                corner = Rectangle(pikepdf.Array(annotation.Rect))
                yield from _moved(self._in_form(form, None), Matrix().translated(corner.llx, corner.lly))

    def _in_form(self, form: Object, resources: Object) -> list[Drawing]:
        """Each form is read once, however often it is drawn. One that draws itself finds nothing there."""
        if form.objgen not in self._forms:
            self._forms[form.objgen] = []
            own = Matrix(form.Matrix) if "/Matrix" in form else Matrix()
            self._forms[form.objgen] = _moved(self._drawn_by(form, resources), own)
        return self._forms[form.objgen]

    def _drawn_by(self, holder: Object, inherited: Object) -> list[Drawing]:
        instructions = self._instructions(holder)
        resources = holder.get("/Resources", inherited)

        def named(kind: str, name: Object) -> Object:
            table = resources.get(kind) if isinstance(resources, Dictionary) else None
            return table.get(name) if isinstance(table, Dictionary) and isinstance(name, pikepdf.Name) else None

        drawings, matrix, saved = [], Matrix(), []
        for instruction in instructions:
            operator, operands = str(instruction.operator), instruction.operands
            if operator == "q":
                saved.append(matrix)
            elif operator == "Q" and saved:
                matrix = saved.pop()
            elif operator == "cm" and len(operands) == 6:
                matrix = Matrix(*map(float, operands)) @ matrix
            elif operator == "Do" and operands and isinstance(drawn := named("/XObject", operands[0]), Stream):
                if is_image(drawn):
                    drawings.append(Drawing(drawn, matrix))
                elif drawn.get("/Subtype") == pikepdf.Name.Form:
                    drawings += _moved(self._in_form(drawn, resources), matrix)
            elif operator == "scn" and operands and isinstance(pattern := named("/Pattern", operands[-1]), Stream):
                drawings += self._in_form(pattern, resources)
            elif operator == "gs" and operands and isinstance(state := named("/ExtGState", operands[0]), Dictionary):
                mask = state.get("/SMask")
                if isinstance(mask, Dictionary) and isinstance(mask.get("/G"), Stream):
                    self._masks.update(drawing.image.objgen for drawing in self._in_form(mask.G, resources))
            if len(drawings) > _MAX_DRAWINGS:
                raise PictureError(f"the page draws more than {_MAX_DRAWINGS:,} images, which is over the limit")
        return drawings

    def _instructions(self, holder: Object) -> list[Object]:
        content = holder if isinstance(holder, Stream) else holder.get("/Contents")
        size = 0
        for stream in [content] if isinstance(content, Stream) else content or ():
            size += (length := len(stream.get_stream_buffer()) if isinstance(stream, Stream) else 0)
            self._budget.spend(length, "bytes when unpacked")
            if size > _MAX_CONTENT_BYTES:
                raise PictureError(f"the page's content is over the limit of {_MAX_CONTENT_BYTES >> 20} MiB")
        instructions = pikepdf.parse_content_stream(holder, _OPERATORS)
        if any(isinstance(each, pikepdf.ContentStreamInlineImage) for each in instructions):
            Page(holder).externalize_inline_images(_LEAST_INLINE_BYTES, shallow=True)
            instructions = pikepdf.parse_content_stream(holder, _OPERATORS)
        return instructions


def _moved(drawings: list[Drawing], matrix: Matrix) -> list[Drawing]:
    return [Drawing(drawing.image, drawing.matrix @ matrix) for drawing in drawings]
