"""Copying sidecars and notes along with a delivery, without letting an unmarked picture or a secret out.

Only text is copied, since only text can be looked through. Anything else may hide a picture.
"""

from __future__ import annotations

import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from underprint import text
from underprint.batch import Job, places
from underprint.batch.marker import Marker, is_outdated
from underprint.errors import DiskFullError, OptionError, UnderprintError
from underprint.keys.line import looks_like_key
from underprint.pictures.metadata import xmp
from underprint.pictures.storage import already_exists

MAX_BYTES = 32 << 20

_SNIFFED_BYTES = 4096
_DRAWING = re.compile(r"\A\s*(?:%!PS|%PDF|P[1-3]\s|/\* XPM)|<svg[\s>]|\\pict\b")
# A long run of base 64 or hexadecimal, perhaps wrapped. Short lines end a run, so a list of words makes none.
_ENCODED = re.compile(r"(?:[\w+/%\\-]{32,}+(?:\s|&#x?\w{1,4};)*+)++", re.ASCII)
_LONGEST_HARMLESS_RUN = 1000
_LEDGER_EXPORT = re.compile(r"key_fingerprint")


@dataclass(frozen=True)
class OtherFile:
    """What became of a file that is not a picture. It was copied, or was there already, unless there is a `reason`."""

    job: Job
    reason: str | None = None
    error: UnderprintError | None = None


def copy_other_files(
    jobs: Iterable[Job], marker: Marker, recipients: Iterable[str], private: Iterable[Path]
) -> Iterator[OtherFile]:
    """Copy each job's source if that is safe. A file that names another of the `recipients` or is `private` is not."""
    names, secret = [name.casefold() for name in recipients], set(map(places.identity, private))
    for source, group in itertools.groupby(jobs, lambda job: job.source):
        try:
            if places.identity(source) in secret:
                raise OptionError("it is the list of recipients")
            data, words = _cleaned(source)
        except UnderprintError as refusal:
            yield OtherFile(next(group), reason=str(refusal))
            continue
        named = [name for name in names if name in words and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", words)]
        for job in group:
            own = (job.recipient or "").casefold()
            if any(name != own for name in named):
                yield OtherFile(job, reason="it names another recipient")
                continue
            try:
                _put(job, marker, data)
                yield OtherFile(job)
            except DiskFullError:
                raise
            except UnderprintError as error:
                yield OtherFile(job, error=error)


def _cleaned(path: Path) -> tuple[bytes, str]:
    """A file's content without XMP previews, and its text in lower case. Raises the reason why it cannot be sent."""
    start = places.start_of(path, _SNIFFED_BYTES)
    if not start and (start is None or not path.is_file() or path.stat().st_size):
        raise OptionError("it cannot be read as a file")
    if path.stat().st_size > MAX_BYTES or not text.encoding_of(start):
        raise OptionError("it may hold an unmarked picture")
    data = places.content_of(path)
    if b"adobe:ns:meta/" in start:
        data = xmp.without_previews(data)
    words = text.decode(data, errors="replace")
    if looks_like_key(words):
        raise OptionError("it holds a key")
    if _LEDGER_EXPORT.search(words):
        raise OptionError("it holds a ledger's records")
    opaque = "\0" in words or _DRAWING.search(words)
    if opaque or any(len(run[0]) > _LONGEST_HARMLESS_RUN for run in _ENCODED.finditer(words)):
        raise OptionError("it may hold an unmarked picture")
    return data, words.casefold()


def _put(job: Job, marker: Marker, data: bytes) -> None:
    sha256 = hashlib.sha256(data).hexdigest()
    places.check_place(job.destination, True, job.source)
    if taken := places.is_taken(job.destination):
        if (existing := places.content_of(job.destination)) == data:
            return
        if not (marker.force or is_outdated(job, marker.stamp(job, sha256, existing))):
            raise already_exists(job.destination)
    marker.store(job, sha256, data, replace=taken)
