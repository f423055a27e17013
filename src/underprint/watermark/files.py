"""Marking a file."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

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
from underprint.watermark.marking import mark_raster
from underprint.watermark.network import network_for
from underprint.watermark.payload import Payload
from underprint.watermark.results import Detection


class MarkOptions(TypedDict, total=False):
    """How to mark a file, for callers that pass it on; see `mark_file`."""

    psnr: float | None
    alpha: float | None
    effort: int | None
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
    """

    data: bytes = field(repr=False)
    format: str
    psnr: float
    detection: Detection
    left_out: list[str]


@dataclass(frozen=True)
class MarkedFile(MarkedCopy):
    """A marked copy that has been written to `path`."""

    path: Path


def mark_file(
    source: Source,
    destination: StrPath,
    key: Key,
    *,
    payload: Payload | None = None,
    psnr: float | None = None,
    alpha: float | None = None,
    effort: int | None = None,
    force: bool = False,
    allow_loss: bool = False,
    keep_format: bool = False,
) -> MarkedFile:
    """Write a marked copy of a file, with its metadata. Nothing is written unless the mark reads back.

    Args:
        source: a path, or a file's bytes.
        destination: the copy's path; its extension picks the format.
        payload, psnr, alpha, effort: as for `mark`.
        force: replace `destination` if it exists, unless it is `source` itself.
        allow_loss: go ahead even if the copy loses frames, pages, transparency or a C2PA signature.
        keep_format: write the source's format, whatever the extension; HEIC becomes JPEG.
    """
    check_destination(destination, force, sources=[] if isinstance(source, bytes) else [source])
    format = None if keep_format else format_for(destination)
    copy = marked_copy(
        read(source), key, format, payload=payload, psnr=psnr, alpha=alpha, effort=effort, allow_loss=allow_loss
    )
    write_atomic(destination, copy.data, force)
    return MarkedFile(**vars(copy), path=Path(destination))


def marked_copy(
    picture: PictureFile,
    key: Key,
    format: str | None = None,
    *,
    payload: Payload | None = None,
    psnr: float | None = None,
    alpha: float | None = None,
    effort: int | None = None,
    allow_loss: bool = False,
) -> MarkedCopy:
    """What `mark_file` writes, in `format` or else the picture's own."""
    pixels_needed = network_for(key).pixels_needed
    format = (format or format_for_copy(picture.format)).upper()
    left_out = check_losses(picture, format, allow_loss)

    def store(colour: Pixels) -> tuple[bytes, Raster]:
        data = encode(picture, colour, format)
        return data, read_for_detection(data, pixels_needed)

    marked = mark_raster(picture.raster, key, store, payload=payload, psnr=psnr, alpha=alpha, effort=effort)
    return MarkedCopy(marked.stored, format, marked.psnr, marked.detection, left_out)
