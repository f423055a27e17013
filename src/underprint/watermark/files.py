"""Marking a file."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

from underprint.keys import Key
from underprint.pictures import (
    PictureFile,
    Pixels,
    Raster,
    Source,
    StrPath,
    check_destination,
    check_losses,
    encode,
    format_for,
    format_for_copy,
    read,
    read_for_detection,
    write_atomic,
)
from underprint.watermark.marking import prepare
from underprint.watermark.networks import pixels_needed
from underprint.watermark.options import Marking, MarkOptions
from underprint.watermark.payload import Payload, packed
from underprint.watermark.results import Detection


class FileOptions(MarkOptions, total=False):
    """How to mark a file; see `mark_file`."""

    allow_loss: bool


@dataclass(frozen=True)
class MarkedCopy:
    """A marked file that has been read back.

    Attributes:
        data: its bytes.
        format: its format's name, such as "JPEG".
        psnr: the size of the mark in decibels, before any lossy encoding.
        detection: what was read back from `data`.
        left_out: what the source holds and this file does not, in words.
        replaced: the earlier marks that were taken out.
    """

    data: bytes = field(repr=False)
    format: str
    psnr: float
    detection: Detection
    left_out: list[str]
    replaced: list[Detection]


@dataclass(frozen=True)
class MarkedFile(MarkedCopy):
    """A marked copy that has been written to `path`."""

    path: Path


class OriginalFile:
    """A file that is searched for earlier marks and analysed once, however many copies are then made of it.

    Args:
        format: the copies' format, such as "PNG"; by default the picture's own.
        allow_loss, options: as for `mark_file`.
    """

    def __init__(
        self,
        picture: PictureFile,
        key: Key,
        format: str | None = None,
        *,
        allow_loss: bool = False,
        **options: Unpack[MarkOptions],
    ) -> None:
        marking = Marking(**options)
        self.picture, self.format = picture, (format or format_for_copy(picture.format)).upper()
        self._left_out = check_losses(picture, self.format, allow_loss)
        self._original = prepare(picture.raster, key, marking)

    @property
    def replaced(self) -> list[Detection]:
        """The earlier marks that were taken out."""
        return self._original.replaced

    def copy(self, payload: Payload | None = None) -> MarkedCopy:
        """A marked copy that has been read back from its encoded bytes."""
        marked = self._original.mark(packed(payload), self._store)
        return MarkedCopy(marked.stored, self.format, marked.psnr, marked.detection, self._left_out, self.replaced)

    def _store(self, colour: Pixels) -> tuple[bytes, Raster]:
        data = encode(self.picture, colour, self.format)
        return data, read_for_detection(data, pixels_needed([self._original.key]))


def mark_file(
    source: Source,
    destination: StrPath,
    key: Key,
    *,
    payload: Payload | None = None,
    force: bool = False,
    keep_format: bool = False,
    **options: Unpack[FileOptions],
) -> MarkedFile:
    """Write a marked copy of a file, with its metadata. Nothing is written unless the mark reads back.

    Args:
        source: a path, or a file's bytes.
        destination: the copy's path; its extension picks the format.
        payload, psnr, alpha, effort, strong, replace, fresh: as for `mark`.
        force: replace `destination` if it exists, unless it is `source` itself.
        allow_loss: go ahead even if the copy loses frames, pages, transparency or a C2PA signature.
        keep_format: write the source's format, whatever the extension; HEIC becomes JPEG.
    """
    check_destination(destination, force, sources=[] if isinstance(source, bytes) else [source])
    format = None if keep_format else format_for(destination)
    copy = OriginalFile(read(source), key, format, **options).copy(payload)
    write_atomic(destination, copy.data, force)
    return MarkedFile(**vars(copy), path=Path(destination))
