"""Marking for a recipient, and tracing a copy back to them."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Self, Unpack

from underprint.atomic import StrPath
from underprint.keys import Key
from underprint.ledger import tracing
from underprint.ledger.backup import back_up
from underprint.ledger.database import Database
from underprint.ledger.merging import MergeResult, merge
from underprint.ledger.originals import RecordedCopy, RecordedOriginal, as_medium
from underprint.ledger.records import DEFAULT_OWNER, checked_recipient
from underprint.ledger.store import RecordStore
from underprint.ledger.tracing import Trace
from underprint.pictures import Picture, PictureFile, Source, check_destination
from underprint.watermark.detection import search_with
from underprint.watermark.files import FileOptions
from underprint.watermark.media.kinds import format_for
from underprint.watermark.media.searching import FileSearch, first_of, searchable
from underprint.watermark.networks import Keys, distinct_keys
from underprint.watermark.options import SearchOptions
from underprint.watermark.results import Match


class Ledger(RecordStore):
    """One owner's view of a ledger.

    Args:
        location: a SQLite file's path, a postgresql:// URL, or an open `Database`.
        owner: whose records these are; no call reaches another's, except `backup`.
        create: make the ledger if there is none.
    """

    def __init__(self, location: StrPath | Database, *, owner: str = DEFAULT_OWNER, create: bool = True) -> None:
        super().__init__(location if isinstance(location, Database) else Database(location, create), owner)

    def for_owner(self, owner: str) -> Ledger:
        """Another owner's view, over the same connections."""
        return Ledger(self.database, owner=owner)

    def mark(
        self,
        source: Picture | Source | PictureFile,
        key: Key,
        *,
        recipient: str | None = None,
        name: str | None = None,
        format: str | None = None,
        **options: Unpack[FileOptions],
    ) -> RecordedCopy:
        """Mark a picture with a random id, and commit the record before giving the copy out.

        The same original, key and recipient get the same id again under any name, so a repeat makes no second record.

        Args:
            source: a path, a file's bytes, a NumPy array or a PIL image. A video or a PDF gets one id and one record.
            recipient: who the copy is for.
            name: what to call the picture; by default its file's name.
            format: such as "PNG"; by default the source's own, or a lossless one for a picture in memory.
            options: psnr, alpha, effort, strong, replace, fresh and allow_loss, as for `underprint.mark_file`.
        """
        return self._mark(source, key, recipient, name, format, options)

    def mark_file(
        self,
        source: Picture | Source,
        destination: StrPath,
        key: Key,
        *,
        recipient: str | None = None,
        name: str | None = None,
        force: bool = False,
        **options: Unpack[FileOptions],
    ) -> RecordedCopy:
        """`mark`, and then write the copy in the format of its extension. Only `force` replaces a file."""
        check_destination(destination, force, sources=[source] if isinstance(source, str | os.PathLike) else [])
        copy = self._mark(source, key, recipient, name, format_for(destination), options, destination)
        copy.save(destination, force)
        return copy

    def trace(self, suspect: Picture | Source, key: Keys, **options: Unpack[SearchOptions]) -> Trace:
        """The first of `trace_all`, or a trace whose status is "no mark"."""
        return self._traces(suspect, key, options)[0]

    def trace_all(self, suspect: Picture | Source, key: Keys, **options: Unpack[SearchOptions]) -> list[Trace]:
        """Find every mark as `underprint.detect_all` does, look each id up, and check what the suspect shows there."""
        return [trace for trace in self._traces(suspect, key, options) if trace.detection.found]

    def follow(self, matches: list[Match], keys: list[Key]) -> list[Trace]:
        """A trace for each of the `matches` in one picture or video, those that name somebody first."""
        return tracing.follow(self, matches, keys)

    def _mark(
        self,
        source: Picture | Source | PictureFile,
        key: Key,
        recipient: str | None,
        name: str | None,
        format: str | None,
        options: FileOptions,
        near: StrPath | None = None,
    ) -> RecordedCopy:
        recipient = None if recipient is None else checked_recipient(recipient)
        if name is None:
            name = Path(source).name if isinstance(source, str | os.PathLike) else ""
        return RecordedOriginal(self, as_medium(source), key, name, format, **options).copy_for(recipient, near=near)

    def _traces(self, suspect: Picture | Source, key: Keys, options: SearchOptions) -> list[Trace]:
        keys = distinct_keys(key)
        search, traces, misses = FileSearch(searchable(suspect), keys, search_with(keys, **options)), [], []
        for searched in search:
            if searched.found:
                traces += self.follow(searched.matches, keys)
            else:
                misses += searched.matches
        search.warn()
        return sorted(traces, key=lambda trace: trace.recipient is None) or self.follow([first_of(misses)], keys)

    def backup(self, destination: StrPath) -> None:
        """Copy every owner's records to a new SQLite file or an empty PostgreSQL database. The copy is a ledger."""
        back_up(self.database, destination)

    def merge(self, other: StrPath) -> MergeResult:
        """Add this owner's records from the ledger at `other`, which is left as it is. All are added, or none."""
        return merge(self, other)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
