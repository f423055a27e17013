"""Marking one original for its recipients, with a record of each copy."""

from __future__ import annotations

import functools
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Unpack

import numpy as np
from PIL import Image

from underprint.errors import AlreadyMarkedError
from underprint.keys import Key
from underprint.ledger.records import ID_BYTES, Record, checked_recipient, storable
from underprint.ledger.store import RecordStore
from underprint.ledger.thumbnails import thumbnail_of
from underprint.pictures import Picture, PictureFile, Source, StrPath, as_raster, read
from underprint.pictures.metadata import Metadata
from underprint.watermark.media.copies import FileOptions, MarkedCopy, Progress
from underprint.watermark.media.medium import Medium
from underprint.watermark.results import Detection


@dataclass(frozen=True)
class RecordedCopy(MarkedCopy):
    """A marked file, and the `record` of it that is already on the disk."""

    record: Record


class RecordedOriginal:
    """A file whose copies get their ids from a ledger. `name` is what the ledger calls the picture."""

    def __init__(
        self,
        store: RecordStore,
        picture: PictureFile | Medium,
        key: Key,
        name: str,
        format: str | None = None,
        **options: Unpack[FileOptions],
    ) -> None:
        medium = picture if isinstance(picture, Medium) else Medium(picture)
        try:
            self._original = medium.prepare(key, format, **options)
        except AlreadyMarkedError as error:
            if records := records_for(store, error.detections):
                whose = ", and ".join(f"for {record.holder} (id {record.id})" for record in records)
                cause = f"{error.args[0]}: it was marked {whose}"
                raise AlreadyMarkedError(cause, hint=error.hint, detections=error.detections) from None
            raise
        self._store, self._key, self._name, self._sha256 = store, key, storable(name), medium.sha256

    def copy_for(
        self, recipient: str | None, *, near: StrPath | None = None, progress: Progress | None = None
    ) -> RecordedCopy:
        """The recipient's copy, once it is recorded. It has the id of any earlier one, and otherwise a random id."""
        recipient = None if recipient is None else checked_recipient(recipient)
        earlier = self._store.records_of(self._sha256, self._key.fingerprint, recipient)
        # Merged and older ledgers can have several. The one under this name is likeliest to be in the output already.
        record = min(earlier, key=lambda each: each.picture_name != self._name) if earlier else self._new(recipient)
        while True:
            copy = self._original.copy(record.payload, near=near, progress=progress)
            recorded = self._store.add_copy(record, self._thumbnails[0], copy.sha256, self._thumbnails[1:])
            if recorded == record:
                return RecordedCopy(**vars(copy), record=record)
            record = recorded  # another run got there first

    def _new(self, recipient: str | None) -> Record:
        # An id that was worked out from the name would let the key's holder test names after they are erased.
        id, moment = secrets.token_hex(ID_BYTES), datetime.now(UTC)
        return Record(
            id, self._key.fingerprint, self._sha256, self._name, recipient, False, moment, made_from=self._made_from
        )

    @functools.cached_property
    def _made_from(self) -> str | None:
        # A copy that was made under another key shows no mark to this one, but its hash is known.
        known = self._store.record_of_file(self._sha256)
        sources = [known] if known else records_for(self._store, self._original.replaced)
        return max(sources, key=lambda record: record.marked_at).id if sources else None

    @functools.cached_property
    def _thumbnails(self) -> list[bytes]:
        return list(dict.fromkeys(map(thumbnail_of, self._original.stills())))


def records_for(store: RecordStore, detections: list[Detection]) -> list[Record]:
    """The records of the ids that were read, where they are under the key that read them."""
    records = (
        record
        for detection in detections
        if isinstance(detection.payload, bytes)
        and (record := store.record(detection.payload.hex()))
        and record.key_fingerprint == detection.key_fingerprint
    )
    return list(dict.fromkeys(records))


def as_medium(source: Picture | Source | PictureFile) -> Medium:
    """A file of any kind, or a picture in memory."""
    return Medium(as_picture_file(source) if isinstance(source, np.ndarray | Image.Image) else source)


def as_picture_file(source: Picture | Source | PictureFile) -> PictureFile:
    """A file as it is read, or a picture in memory as if it came from a lossless file."""
    if isinstance(source, PictureFile):
        return source
    if not isinstance(source, np.ndarray | Image.Image):
        return read(source)
    raster = as_raster(source)
    profile = source.info.get("icc_profile") if isinstance(source, Image.Image) else None
    metadata = Metadata(icc=profile) if profile else Metadata()
    needs_tiff = raster.colour.dtype.kind == "f" or getattr(source, "mode", None) == "CMYK"
    return PictureFile(raster, "TIFF" if needs_tiff else "PNG", metadata)
