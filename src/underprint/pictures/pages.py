"""The pages of a TIFF. Each is taken out as a file of its own, and such files are put together again."""

from __future__ import annotations

import functools
import math
import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from underprint.errors import PictureError
from underprint.pictures.files import read
from underprint.pictures.formats import tiff_metadata
from underprint.pictures.limits import too_many
from underprint.pictures.metadata import exif, ifd
from underprint.pictures.picture_file import PREVIEWS, SIGNATURE, Loss, PictureFile, truncated
from underprint.pictures.raster import MAX_PIXELS

MAX_PAGES = 2000

_PICTURES_OF_WORK = 40  # all pages or frames together may have this many times the pixels of the largest picture
_SUBFILE_TYPE, _SIDES, _PAGE_NUMBER = 254, (256, 257), 297
_SEGMENTS = {273: 279, 324: 325}  # the offsets of strips and of tiles, with their lengths
_CHILDREN = (exif.EXIF_DIRECTORY, exif.GPS_DIRECTORY, exif.INTEROPERABILITY_DIRECTORY)
_LONG8, _LARGEST_OFFSET = 16, 2**32 - 1


@dataclass(frozen=True)
class Page:
    """One picture of a file that has several. `read` gives None for one that is no photo, and is left as it is."""

    number: int | None
    read: Callable[[], PictureFile | None]


def check_total(pixels: int, name: str, max_pixels: int) -> None:
    """Refuse pages or frames that are too much work together."""
    if pixels > _PICTURES_OF_WORK * max_pixels:
        raise too_many(f"pixels in all its {name}", _PICTURES_OF_WORK * max_pixels)


class TiffPages:
    """The pages of a TIFF, without its previews.

    Attributes:
        losses: what a rewritten file lacks, besides what each page's own `losses` say.
    """

    format = "TIFF"

    def __init__(self, data: bytes, max_pixels: int = MAX_PIXELS) -> None:
        self._data, self._order, self._max_pixels = data, ifd.byte_order(data), max_pixels
        chain = ifd.read_chain(data, MAX_PAGES + 1)
        if len(chain) > MAX_PAGES:
            raise too_many("pages", MAX_PAGES)
        self._pages = [each for each in chain if not any(flags & 1 for flags in each.integers(_SUBFILE_TYPE, 1))]
        sizes = (math.prod(sum(page.integers(side, 1)) for side in _SIDES) for page in self._pages)
        check_total(sum(sizes), "pages", max_pixels)
        found = {
            PREVIEWS: len(self._pages) < len(chain) or any(exif.SUBDIRECTORIES in each.entries for each in chain),
            SIGNATURE: any(tiff_metadata.C2PA in each.entries for each in chain),
            Loss("its Photoshop layers", serious=True): any(tiff_metadata.LAYERS in each.entries for each in chain),
        }
        self.losses = [loss for loss, present in found.items() if present]

    def __len__(self) -> int:
        return len(self._pages)

    def file_of(self, index: int) -> bytes:
        """One page as a TIFF of its own, with its pixels coded as they were."""
        return self._joined([(self._data, self._pages[index])])

    def pages(self) -> Iterator[Page]:
        return (Page(index + 1, functools.partial(self._read, index)) for index in range(len(self)))

    def rewritten(self, copies: Iterable[bytes | None]) -> bytes:
        """The file with a new TIFF for each of `pages`, or None to leave that one."""

        def sources() -> Iterator[tuple[bytes, ifd.Directory]]:
            for page, copy in zip(self._pages, copies, strict=True):
                numbering = {tag: page.entries[tag] for tag in (_SUBFILE_TYPE, _PAGE_NUMBER) if tag in page.entries}
                yield (copy, ifd.Directory(ifd.read_first(copy).entries | numbering)) if copy else (self._data, page)

        return self._joined(sources())

    def _read(self, index: int) -> PictureFile:
        page = read(self.file_of(index), max_pixels=self._max_pixels)
        # A copy is written in the byte order of its EXIF, and all pages must share one.
        described = page.metadata.exif or ifd.finish(bytearray(16), [], self._order)
        return replace(page, metadata=replace(page.metadata, exif=described))

    def _joined(self, pages: Iterable[tuple[bytes, ifd.Directory]]) -> bytes:
        file, link = bytearray(ifd.header(self._order, 0)), 4
        try:
            for data, directory in pages:
                entries = list(self._moved(file, data, directory, 0))
                offset = ifd.append(file, entries, self._order)
                struct.pack_into(self._order + "I", file, link, offset)
                link = offset + 2 + 12 * len(entries)
        except struct.error:
            raise PictureError("its pages take more than the 4 GiB that a TIFF holds; split it up") from None
        return bytes(file)

    def _moved(self, file: bytearray, data: bytes, directory: ifd.Directory, depth: int) -> Iterator[ifd.Entry]:
        """A directory's entries as they are in `file`, to which all that they point to is added."""

        def longs(tag: int, values: Iterable[int]) -> ifd.Entry:
            return ifd.Entry.of_integers(tag, ifd.LONG, values, self._order)

        for tag, entry in directory.entries.items():
            if tag in _SEGMENTS and not depth:
                extents = list(zip(entry.integers(), directory.integers(_SEGMENTS[tag]), strict=False))
                if sum(length for _, length in extents) > len(data) or any(sum(each) > len(data) for each in extents):
                    raise truncated()
                offsets = []
                for start, length in extents:
                    offsets.append(len(file))
                    file += memoryview(data)[start : start + length]
                yield longs(tag, offsets)
            elif tag in _CHILDREN:
                if depth < 2:
                    child = list(self._moved(file, data, ifd.read_child(data, directory, tag), depth + 1))
                    yield longs(tag, [ifd.append(file, child, self._order)])
            elif entry.type == _LONG8:
                yield longs(tag, (min(value, _LARGEST_OFFSET) for value in entry.integers()))
            elif entry.type < ifd.POINTER and tag not in (
                exif.SUBDIRECTORIES,
                tiff_metadata.LAYERS,
                tiff_metadata.C2PA,
            ):
                yield entry
