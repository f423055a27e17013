"""What workers do: calls into the library, from bytes to bytes, so that no upload gets a name on the disk."""

from __future__ import annotations

from dataclasses import dataclass, replace

from underprint import pictures
from underprint.keys import Key
from underprint.ledger import RecordedCopy
from underprint.pictures import Raster
from underprint.service.host import LedgerAddress
from underprint.watermark.detection import search_with
from underprint.watermark.files import FileOptions
from underprint.watermark.payload import parse_payload
from underprint.workflows.deliver import mark_copy
from underprint.workflows.trace import Examination, Examiner, preview_of


@dataclass(frozen=True)
class Download:
    """A file, its picture format if it has one, and what to tell the caller about it."""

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
        pictures.read(picture, max_pixels=max_pixels),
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
    }
    return Download(copy.data, copy.format, result)


def examine(picture: bytes, *, examiner: Examiner, ledger: LedgerAddress) -> Examination:
    return replace(examiner, ledger=ledger.open()).examine(picture)


def preview(picture: bytes, *, side: int, max_pixels: int) -> Download:
    raster = pictures.read(picture, max_pixels=max_pixels).raster
    height, width = raster.full_size
    return Download(preview_of(raster, side), "JPEG", {"width": width, "height": height})


def keys_found(raster: Raster, *, keys: list[Key], alpha: float) -> set[str | None]:
    """The fingerprints of the keys whose marks are there."""
    searched = Examiner(keys, search_with(keys, alpha=alpha)).search_picture(raster)
    return {mark.detection.key_fingerprint for mark in searched.found}


def bindings_in(raster: Raster, *, ledgers: dict[LedgerAddress, list[Key]]) -> list[bytes]:
    """The ids of the recorded copies that the picture shows. A mark on other content gives none."""
    examiners = (Examiner(keys, search_with(keys), ledger.open()) for ledger, keys in ledgers.items())
    traces = [mark.trace for examiner in examiners for mark in examiner.search_picture(raster).found if mark.trace]
    return [trace.record.payload for trace in traces if trace.record and trace.status in ("traced", "erased")]
