"""Running one command over many files, so that a bad one does not stop the rest."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from underprint.batch import Listing
from underprint.cli import terminal
from underprint.errors import OptionError, PayloadError, PictureError

_NAMES_SHOWN = 3


def for_each_picture(listing: Listing, work: Callable[[Path], bool], *, as_json: bool) -> int:
    """Call `work`, which says whether it found anything, on each picture. Gives the command's exit code."""
    for error in listing.errors:
        terminal.complain(error)
    if listing.others:
        names = ", ".join(str(path) for path in listing.others[:_NAMES_SHOWN])
        more = ", ..." if len(listing.others) > _NAMES_SHOWN else ""
        terminal.note(f"Passing over {len(listing.others)} not named as pictures: {names}{more}")
    if not listing.pictures:
        raise PictureError("there are no pictures there")

    total, found, failed = len(listing.pictures), 0, 0
    for number, path in enumerate(listing.pictures, 1):
        if total > 1:
            terminal.show_progress(f"[{number}/{total}] {path}")
        try:
            found += work(path)
        except (OptionError, PayloadError, BrokenPipeError):
            # The next file would fare no better.
            raise
        except Exception as error:
            failed += 1
            _report_failure(path, error, as_json)
    if total > 1:
        counts = {"marked": found, "without a mark": total - found - failed, "failed": failed}
        terminal.note(f"{total} pictures: {', '.join(f'{count} {name}' for name, count in counts.items() if count)}.")
    if failed or listing.errors:
        return terminal.FAILED
    return terminal.SUCCEEDED if found else terminal.FOUND_NOTHING


def _report_failure(path: Path, error: Exception, as_json: bool) -> None:
    cause = terminal.cause_of(error).removeprefix(f"{path}: ")
    terminal.complain(f"{path}: {cause}")
    if as_json:
        terminal.say_json({"path": str(path), "found": False, "log10_p": None, "payload": None, "error": cause})
