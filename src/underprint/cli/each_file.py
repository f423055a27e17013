"""Reporting on many files, so that a bad one does not stop the rest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from underprint.batch import Job, Listing
from underprint.batch.cores import Result
from underprint.console import terminal
from underprint.errors import DiskFullError, LedgerError, OptionError, PayloadError, PictureError, UnderprintError

Item = TypeVar("Item", Path, Job)

UNMARKED = "without a mark"
PARTLY_SEARCHED = "without a mark in the part that was searched"

_FAILED = "failed"
_HOPELESS = (OptionError, PayloadError, LedgerError, DiskFullError)  # the next file would fare no better


def introduce(listing: Listing) -> None:
    """Say what will not be worked on."""
    for error in listing.errors:
        terminal.complain(error)
    if listing.others:
        names = ", ".join(str(path) for path in listing.first_others)
        more = ", ..." if listing.others > len(listing.first_others) else ""
        terminal.note(f"Passing over other files ({listing.others}): {names}{more}")
    if not listing.count:
        raise PictureError("there are no pictures there")


def report_each(
    outcomes: Iterable[tuple[Item, Result | UnderprintError]],
    report: Callable[[Item, Result], str],
    listing: Listing,
    *,
    copies: int = 1,
    as_json: bool,
    on_failure: Callable[[Path, str], None] = lambda path, cause: None,
) -> int:
    """Print each failure, and `report` each result, which gives the word to count it under. Gives the exit code."""
    total, counts = listing.count * copies, Counter[str]()
    for number, (item, outcome) in enumerate(outcomes, 1):
        path = item.source if isinstance(item, Job) else item
        if isinstance(outcome, _HOPELESS):
            raise outcome
        if isinstance(outcome, UnderprintError):
            cause = terminal.explained(outcome).removeprefix(f"{path}: ")
            _report_failure(path, cause, as_json)
            on_failure(path, cause)
            counts[_FAILED] += 1
        else:
            counts[report(item, outcome)] += 1
        if total > 1:
            terminal.show_progress(f"[{number}/{total}] {path}")
    if total > 1:
        tally = ", ".join(f"{counts[word]} {word}" for word in sorted(counts, key=lambda word: word == _FAILED))
        terminal.note(f"{total} {'pictures' if copies == 1 else 'copies'}: {tally}.")
    if counts[_FAILED] or listing.errors:
        return terminal.FAILED
    return terminal.FOUND_NOTHING if set(counts) <= {UNMARKED, PARTLY_SEARCHED} else terminal.SUCCEEDED


def _report_failure(path: Path, cause: str, as_json: bool) -> None:
    terminal.complain(f"{path}: {cause}")
    if as_json:
        nothing: dict[str, object] = {"found": False, "log10_p": None, "payload": None, "marks": []}
        terminal.say_json({"path": str(path), **nothing, "error": cause})
