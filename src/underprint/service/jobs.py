"""What workers do: calls into the library, from bytes to bytes. Only a video is put on the disk, for ffmpeg."""

from __future__ import annotations

from dataclasses import dataclass, replace

from underprint import pictures
from underprint.keys import Key
from underprint.ledger import RecordedCopy
from underprint.service.host import LedgerAddress
from underprint.watermark.detection import search_with
from underprint.watermark.files import FileOptions
from underprint.watermark.media.kinds import kind_of_file
from underprint.watermark.media.medium import Medium
from underprint.watermark.media.parts import Part
from underprint.watermark.media.samples import first_picture
from underprint.watermark.payload import parse_payload
from underprint.workflows.deliver import mark_copy
from underprint.workflows.trace import Examination, Examiner, preview_of


@dataclass(frozen=True)
class Download:
    """A file, its format if it has one, and what to tell the caller about it."""

    data: bytes
    format: str | None
    result: dict[str, object]


def mark(
    picture: bytes,
    *,
    ledger: LedgerAddress,
    key: Key,
    name: str,
    recipient: str | None,
    payload: str | None,
    format: str | None,
    max_pixels: int,
    options: FileOptions,
) -> Download:
    copy = mark_copy(
        Medium(picture, max_pixels),
        key,
        ledger=ledger.open(),
        recipient=recipient,
        payload=None if payload is None else parse_payload(payload),
        name=name,
        format=format,
        **options,
    )
    result: dict[str, object] = {
        "id": copy.record.id if isinstance(copy, RecordedCopy) else None,
        "key": key.fingerprint,
        "psnr": copy.psnr,
        "left_out": copy.left_out,
        "replaced": len(copy.replaced),
        "marked_share": copy.marked_share,
    }
    return Download(copy.data, copy.format, result)


def examine(picture: bytes, *, examiner: Examiner, ledger: LedgerAddress) -> Examination:
    return replace(examiner, ledger=ledger.open()).examine(picture)


def preview(picture: bytes, *, side: int, max_pixels: int) -> Download:
    if kind_of_file(picture) == "picture":
        raster = pictures.read(picture, max_pixels=max_pixels).raster
    else:
        raster = first_picture(picture, max_pixels)
    height, width = raster.full_size
    return Download(preview_of(raster, side), "JPEG", {"width": width, "height": height})


def keys_found(parts: list[Part], *, keys: list[Key], alpha: float) -> set[str | None]:
    """The fingerprints of the keys whose marks are there."""
    return {
        mark.detection.key_fingerprint for mark in Examiner(keys, search_with(keys, alpha=alpha)).examine(parts).marks
    }


def bindings_in(parts: list[Part], *, ledgers: dict[LedgerAddress, list[Key]]) -> list[bytes]:
    """The ids of the recorded copies that the pictures show. A mark on other content gives none."""
    examiners = (Examiner(keys, search_with(keys), ledger.open()) for ledger, keys in ledgers.items())
    traces = [mark.trace for examiner in examiners for mark in examiner.examine(parts).marks if mark.trace]
    ids = (trace.record.payload for trace in traces if trace.record and trace.status in ("traced", "erased"))
    return list(dict.fromkeys(ids))
