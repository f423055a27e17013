"""What workers do: calls into the library, from bytes to bytes, so that no upload gets a name on the disk."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

from underprint import pictures
from underprint.errors import NothingHiddenError, OptionError, PictureError
from underprint.hiding import methods
from underprint.hiding.contents import Parcel
from underprint.hiding.files import container_files, picture_secret
from underprint.hiding.memory import as_secret, container_pixels
from underprint.keys import Key
from underprint.ledger import Record, Trace
from underprint.pictures.catalogue import SIGNATURE_BYTES, identify
from underprint.service.host import LedgerAddress
from underprint.watermark.detection import all_marks, search_with, suspect_raster
from underprint.watermark.evidence_map import draw_map
from underprint.watermark.files import FileOptions, OriginalFile
from underprint.watermark.payload import parse_payload
from underprint.watermark.suspect import Suspect


@dataclass(frozen=True)
class Made:
    """A file, its picture format if it has one, and what to tell the caller about it."""

    data: bytes
    format: str | None
    result: dict[str, object]


@dataclass(frozen=True)
class Examined:
    """An owner's view of a suspect. `where` is the map of its mark, as a JPEG."""

    sha256: str
    trace: Trace
    thumbnail: bytes | None
    where: bytes | None


def mark(
    picture: bytes,
    *,
    ledger: LedgerAddress,
    key: Key,
    name: str,
    recipient: str | None,
    payload: str | None,
    format: str | None,
    options: FileOptions,
) -> Made:
    record: Record | None = None
    if payload is not None:
        copy = OriginalFile(pictures.read(picture), key, format, **options).copy(parse_payload(payload))
    else:
        copy = recorded = ledger.open().mark(picture, key, recipient=recipient, name=name, format=format, **options)
        record = recorded.record
    result: dict[str, object] = {
        "id": record and record.id,
        "key": key.fingerprint,
        "psnr": copy.psnr,
        "left_out": copy.left_out,
    }
    return Made(copy.data, copy.format, result)


def trace(picture: bytes, *, ledger: LedgerAddress, keys: list[Key], alpha: float, with_map: bool) -> Examined:
    book = ledger.open()
    raster = suspect_raster(picture, keys)
    matches = all_marks(Suspect(raster), keys, search_with(keys, alpha=alpha))
    traced = book.follow(raster, matches, keys)[0]
    thumbnail = book.thumbnail(traced.record) if traced.record else None
    where = draw_map(pictures.read(picture).raster, matches) if with_map and traced.detection else None
    jpeg = None if where is None else pictures.encode(None, where, "JPEG")
    return Examined(hashlib.sha256(picture).hexdigest(), traced, thumbnail, jpeg)


def marks_present(picture: bytes, *, keys: list[Key], alpha: float) -> tuple[str, list[bool]]:
    """The picture's hash, and each key's verdict."""
    matches = all_marks(Suspect(suspect_raster(picture, keys)), keys, search_with(keys, alpha=alpha))
    found = {match.detection.key_fingerprint for match in matches}
    return hashlib.sha256(picture).hexdigest(), [key.fingerprint in found for key in keys]


def bindings_in(picture: bytes, *, ledgers: dict[LedgerAddress, list[Key]]) -> list[bytes]:
    """The ids of the recorded copies that the picture shows. A mark on other content gives none."""
    traces = [ledger.open().trace(picture, keys) for ledger, keys in ledgers.items()]
    return [each.record.payload for each in traces if each.record and each.content_matches]


def hide(cover: bytes, secret: bytes, *, key: Key, method: str, as_picture: bool, allow_loss: bool) -> Made:
    """The container is a PNG, which every method survives."""
    chosen, file = methods.choose(method, None, [key]), pictures.read(cover)
    content = picture_secret(pictures.read(secret), allow_loss) if as_picture else as_secret(secret)
    (container,), left_out = container_files([file], ["PNG"], [Parcel(key, [content])], chosen, allow_loss)
    return Made(container, "PNG", {"method": method, "left_out": left_out})


def reveal(container: bytes, *, keys: list[Key], number: int) -> Made:
    pixels = container_pixels(pictures.read(container).raster.colour)
    for key in keys:
        try:
            method, secrets = methods.search([pixels], key, None, 1)
        except NothingHiddenError:
            continue
        if number > len(secrets):
            raise OptionError(f"the container holds no secret {number}; its last is number {len(secrets)}")
        secret = secrets[number - 1]
        data = secret if isinstance(secret, bytes) else pictures.encode(None, secret, "PNG", exact=True)
        return Made(data, format_of(data), {"method": method, "key": key.fingerprint, "secrets": len(secrets)})
    raise NothingHiddenError("nothing here for your keys")


def format_of(data: bytes) -> str | None:
    """The picture format that `data` starts as, if any."""
    try:
        return identify(data[:SIGNATURE_BYTES]).name
    except PictureError:
        return None
