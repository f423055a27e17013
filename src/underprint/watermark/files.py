"""Marking a file."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from underprint.keys import Key
from underprint.pictures import (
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


@dataclass(frozen=True)
class MarkedFile:
    """A marked file that has been written.

    Attributes:
        path: where it is.
        psnr: the size of the mark in decibels, before any lossy encoding.
        detection: what was read back from the file's own bytes.
        left_out: what the source holds and this file does not, in words.
    """

    path: Path
    psnr: float
    detection: Detection
    left_out: list[str]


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
    pixels_needed = network_for(key).pixels_needed
    check_destination(destination, force, sources=[] if isinstance(source, bytes) else [source])
    asked_format = None if keep_format else format_for(destination)
    picture = read(source)
    format = asked_format or format_for_copy(picture.format)
    left_out = check_losses(picture, format, allow_loss)

    def store(colour: Pixels) -> tuple[bytes, Raster]:
        data = encode(picture, colour, format)
        return data, read_for_detection(data, pixels_needed)

    marked = mark_raster(picture.raster, key, store, payload=payload, psnr=psnr, alpha=alpha, effort=effort)
    write_atomic(destination, marked.stored, force)
    return MarkedFile(Path(destination), marked.psnr, marked.detection, left_out)
