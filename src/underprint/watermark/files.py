"""Marking a file."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from underprint.keys import Key
from underprint.pictures import Source, StrPath, check_destination
from underprint.watermark.media.copies import FileOptions, MarkedCopy
from underprint.watermark.media.kinds import format_for
from underprint.watermark.media.medium import Medium
from underprint.watermark.media.picture import OriginalFile
from underprint.watermark.payload import Payload

__all__ = ["FileOptions", "MarkedCopy", "MarkedFile", "OriginalFile", "mark_file"]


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
    force: bool = False,
    keep_format: bool = False,
    **options: Unpack[FileOptions],
) -> MarkedFile:
    """Write a marked copy of a file, with its metadata. Nothing is written unless the mark reads back.

    Args:
        source: the path or the bytes of a picture, an animation, a video or a PDF.
        destination: the copy's path; its extension picks the format.
        payload, psnr, alpha, effort, strong, replace, fresh: as for `mark`.
        force: replace `destination` if it exists, unless it is `source` itself.
        allow_loss: go ahead even if the copy loses frames, pages, transparency or a C2PA signature.
        keep_format: write the source's format, whatever the extension; HEIC becomes JPEG.
    """
    check_destination(destination, force, sources=[] if isinstance(source, bytes) else [source])
    format = None if keep_format else format_for(destination)
    copy = Medium(source).prepare(key, format, **options).copy(payload, near=destination)
    copy.save(destination, force)
    return MarkedFile(**vars(copy), path=Path(destination))
