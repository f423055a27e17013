"""Delivering marked copies: one for an upload, or a tree of them for each recipient."""

from __future__ import annotations

import contextlib
import itertools
import math
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from underprint.atomic import StrPath
from underprint.batch import Job, Listing, find_pictures, folder_for_each, place, plan_copies
from underprint.batch.copier import copier
from underprint.batch.cores import on_every_core
from underprint.batch.marker import Done, Marker
from underprint.batch.places import is_folder, is_local
from underprint.errors import OptionError, UnderprintError
from underprint.keys import Key
from underprint.watermark.files import FileOptions, MarkedCopy
from underprint.watermark.media.kinds import kind_named
from underprint.watermark.media.medium import Medium
from underprint.watermark.payload import Payload
from underprint.workflows.other_files import OtherFile, copy_other_files
from underprint.workflows.output_folders import check_folders, locked

if TYPE_CHECKING:
    from underprint.ledger import Ledger, RecordedCopy

# How many copies of one source a worker makes in one go. Reading the source costs a few copies, so fewer would
# waste the cores; more would keep progress and Ctrl-C waiting.
_FEWEST_TOGETHER, _MOST_TOGETHER = 4, 64


def mark_copy(
    medium: Medium,
    key: Key,
    *,
    ledger: Ledger | None = None,
    recipient: str | None = None,
    payload: Payload | None = None,
    name: str = "",
    format: str | None = None,
    **options: Unpack[FileOptions],
) -> MarkedCopy | RecordedCopy:
    """One copy, which carries `payload` if there is one, and otherwise an id from `ledger` if there is one."""
    ledger = ledger if payload is None else None
    if recipient is not None and ledger is None:
        raise OptionError("a recipient is recorded in a ledger, and the payload is then the copy's id")
    return copier(medium, key, ledger, payload, name, format, **options)(recipient)


@dataclass(frozen=True)
class Delivery:
    """Which originals go where; see `plan_delivery`.

    Attributes:
        folders: each recipient's folder, or file if not `into_folders`. The recipient is None if nobody was named.
    """

    listing: Listing
    output: Path
    folders: dict[str | None, Path]
    into_folders: bool

    def marker(
        self,
        key: Key,
        *,
        ledger: Ledger | None = None,
        payload: Payload | None = None,
        force: bool = False,
        progress: Callable[[Job, float], None] | None = None,
        **options: Unpack[FileOptions],
    ) -> Marker:
        """How to make these copies. A single file is known for an earlier run's copy only through a ledger."""
        resume = self.into_folders or ledger is not None
        return Marker(key, payload, ledger, options, force, resume, keep_format=self.into_folders, progress=progress)

    def run(
        self,
        marker: Marker,
        *,
        workers: int | None = None,
        ray: bool = False,
        on_wait: Callable[[], object] = tuple,
    ) -> Generator[tuple[Job, Done | UnderprintError]]:
        """Check the folders, make the copies, and give each job's outcome.

        `on_wait` is called if another run is filling the same output, which this one then waits for.
        """
        with contextlib.ExitStack() as stack:
            if self.into_folders:
                jobs: Iterable[Job] = plan_copies(self.listing, self.folders)
                stack.enter_context(locked(self.output, on_wait))
            else:
                (source,) = self.listing.roots
                jobs = [Job(source, self.output, source.name, recipient) for recipient in self.folders]
            check_folders(self.folders, marker.key, marker.ledger, workers)
            groups = self._grouped(jobs, workers or os.cpu_count() or 1)
            outcomes = _on_ray(marker, groups) if ray else on_every_core(marker.mark_together, groups, workers)
            for group, outcome in stack.enter_context(contextlib.closing(outcomes)):
                each = [outcome] * len(group) if isinstance(outcome, UnderprintError) else outcome
                yield from zip(group, each, strict=True)

    def copy_other_files(self, marker: Marker, *, private: Iterable[Path] = ()) -> Iterator[OtherFile]:
        """After `run`, copy the sidecars and notes that are safe to send, but never one that is `private`."""
        jobs = plan_copies(self.listing, self.folders, pictures=False)
        return copy_other_files(jobs, marker, marker.ledger.recipients() if marker.ledger else [], private)

    def _grouped(self, jobs: Iterable[Job], workers: int) -> Iterator[tuple[Job, ...]]:
        """Each source's jobs together, split only as far as it takes to give every worker some."""
        copies = len(self.folders)
        shares = min(math.ceil(workers / max(1, self.listing.count)), max(1, copies // _FEWEST_TOGETHER))
        size = math.ceil(copies / max(shares, math.ceil(copies / _MOST_TOGETHER)))
        for _, of_one_source in itertools.groupby(jobs, lambda job: job.source):
            while group := tuple(itertools.islice(of_one_source, size)):
                yield group


def plan_delivery(
    sources: Sequence[StrPath],
    output: StrPath,
    recipients: Sequence[str] = (),
    *,
    folder_each: bool = False,
    absolute: bool = False,
) -> Delivery:
    """Find the originals, and decide whether `output` is a file, a folder, or a folder of recipients' folders.

    Args:
        sources: pictures and folders, as paths or fsspec URLs.
        folder_each: give even a single recipient a folder inside `output`.
        absolute: use absolute paths, as Ray needs, whose workers have working folders of their own.
    """
    target, *roots = (
        path.absolute() if absolute and is_local(path) else path for path in map(place, (output, *sources))
    )
    if recipients:
        from underprint.ledger.records import checked_recipient

        recipients = list(dict.fromkeys(map(checked_recipient, recipients)))
    folder_each = bool(recipients) and (folder_each or len(recipients) > 1)
    folders = folder_for_each(recipients, target) if folder_each else {next(iter(recipients), None): target}
    is_a_folder = str(output).endswith(("/", os.sep)) or is_folder(target)
    into_folders = folder_each or is_a_folder or len(roots) > 1 or is_folder(roots[0])
    if into_folders and not is_a_folder and kind_named(target):
        raise OptionError(f"these copies need a folder, and {output} is named like one {kind_named(target)}")
    return Delivery(find_pictures(roots, avoid=target).originals(), target, folders, into_folders)


def _on_ray(
    marker: Marker, groups: Iterable[tuple[Job, ...]]
) -> Generator[tuple[tuple[Job, ...], list[Done | UnderprintError] | UnderprintError]]:
    from underprint.batch.cluster import on_ray

    in_a_file = marker.ledger is not None and marker.ledger.database.path is not None
    reason = "machines cannot share a SQLite ledger safely; use PostgreSQL" if in_a_file else None
    return on_ray(marker.mark_together, groups, one_machine_only=reason)
