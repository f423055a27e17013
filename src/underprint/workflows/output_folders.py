"""Making sure that a folder which goes to one recipient holds nobody else's copies.

Whoever gets somebody else's copy can leak it in that person's name.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import itertools
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from underprint.batch import places
from underprint.batch.cores import on_every_core
from underprint.batch.stamps import Stamp, Stamps, has_stamps, stamp_for
from underprint.batch.walk import Entry, walk
from underprint.errors import OptionError, PictureError, UnderprintError
from underprint.keys import Key
from underprint.watermark.media.searching import FileSearch
from underprint.watermark.networks import default_alpha
from underprint.watermark.options import Scope, Search

if TYPE_CHECKING:
    from underprint.ledger import Ledger, Record

_UNKNOWN = "somebody else"


@dataclass(frozen=True)
class _Occupant:
    """A picture that would reach `recipient` along with `folder`, or that `folder` would be sent along with."""

    folder: Path
    recipient: str | None
    path: Path
    name: str
    stamps: tuple[Stamp, ...]


@contextlib.contextmanager
def locked(output: Path, on_wait: Callable[[], object]) -> Iterator[None]:
    """Let this user's runs into `output` take turns, since two at once would both find it empty."""
    from fasteners import InterProcessLock  # type: ignore[import-untyped]

    name = hashlib.sha256(ascii((str(Path.home()), places.identity(output))).encode()).hexdigest()[:32]
    lock = InterProcessLock(Path(tempfile.gettempdir(), f"underprint-{name}.lock"))
    if not lock.acquire(blocking=False):
        on_wait()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def check_folders(folders: Mapping[str | None, Path], key: Key, ledger: Ledger | None, workers: int | None) -> None:
    """Refuse a folder that holds another recipient's copies, and a folder or file inside another's delivery."""
    outcomes = on_every_core(functools.partial(_other_holder, key, ledger), _occupants(folders), workers)
    with contextlib.closing(outcomes):
        for occupant, holder in outcomes:
            if isinstance(holder, UnderprintError):
                raise holder.about(f"cannot tell whose copies {occupant.folder} holds")
            if holder is not None:
                where = "holds" if occupant.path.is_relative_to(occupant.folder) else "lies in a delivery with"
                raise OptionError(
                    f"{occupant.folder} {where} a copy that was marked for {holder}: {occupant.path}",
                    hint="give each recipient a folder of their own",
                )
    for folder in filter(has_stamps, folders.values()):
        Stamps(folder).keep_only(entry.path for entry in walk(folder))


def _occupants(folders: Mapping[str | None, Path]) -> Iterator[_Occupant]:
    stamps_in, copy_in = functools.lru_cache(8)(Stamps), functools.cache(_first_copy)
    for recipient, folder in folders.items():
        # A run for nobody in particular reads no pictures, so it need only look where there are stamps.
        entries = walk(folder) if places.is_folder(folder) and (recipient is not None or has_stamps(folder)) else ()
        around = filter(has_stamps, folder.resolve().parents if recipient is not None else ())
        for entry in itertools.chain(entries, filter(None, map(copy_in, around))):
            if entry.is_picture:
                delivery = entry.delivery or folder
                stamps, name = stamps_in(delivery).of(entry.path), entry.path.relative_to(delivery).as_posix()
                if recipient is not None or any(stamp.has_recipient for stamp in stamps):
                    yield _Occupant(folder, recipient, entry.path, name, stamps)


def _first_copy(folder: Path) -> Entry | None:
    """A recipient's copy in a folder that holds only copies. One with originals too, such as a desktop, is not sent."""
    first, stamps = None, Stamps(folder)
    for entry in walk(folder):
        if entry.is_picture and entry.delivery is None:
            return None
        if entry.is_picture and first is None and any(stamp.has_recipient for stamp in stamps.of(entry.path)):
            first = entry
    return first


def _other_holder(key: Key, ledger: Ledger | None, occupant: _Occupant) -> str | None:
    """Whom a picture was marked for, unless that is nobody or the folder's own recipient. Cheap tests come first."""

    def other(record: Record) -> str | None:
        return record.holder if record.erased or record.recipient not in (None, occupant.recipient) else None

    sha256 = places.sha256_of(occupant.path)
    if ledger and (record := ledger.record_of_file(sha256)):
        return other(record)
    if ledger is None or occupant.recipient is None:
        return _UNKNOWN
    ours = stamp_for(key, occupant.name, occupant.recipient, copy_sha256=sha256)
    if any(stamp.copy == ours.copy for stamp in occupant.stamps):
        return None
    stamped_as_ours = any(stamp.holder == ours.holder for stamp in occupant.stamps)
    try:
        search = FileSearch(places.as_source(occupant.path), [key], Search(default_alpha([key]), Scope.QUICK))
        matches = [replace(match, fit=None) for searched in search for match in searched.found]
    except PictureError:
        matches = []
    if not matches:
        return _UNKNOWN if occupant.stamps and not stamped_as_ours else None

    from underprint.ledger.originals import records_for

    for match in matches:
        records = records_for(ledger, [match.detection])
        if records and (holder := other(records[0])):
            return holder
        if not (records or match.reads(None) or stamped_as_ours):
            return _UNKNOWN
    return None
