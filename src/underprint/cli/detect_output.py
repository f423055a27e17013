"""What `detect` prints and writes: lines for each file as it comes, and then the tally and the report."""

from __future__ import annotations

import argparse
import hashlib
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from underprint.batch import Listing
from underprint.cli.each_file import PARTLY_SEARCHED, UNMARKED
from underprint.cli.results import examination_lines, examination_record
from underprint.console import terminal
from underprint.pictures import write_atomic
from underprint.workflows.trace import Examination, Examiner

if TYPE_CHECKING:
    from underprint.report import Exhibit


class Output:
    """`is_case` is whether a folder or several files were given."""

    def __init__(self, arguments: argparse.Namespace, examiner: Examiner, is_case: bool) -> None:
        self._arguments, self._examiner, self._is_case = arguments, examiner, is_case
        self._files_by_recipient: Counter[str | None] = Counter()
        self._missing_keys: dict[str, None] = {}
        self._exhibits: list[Exhibit] = []

    def add(self, path: Path, examination: Examination) -> str:
        """Gives the word to count the file under."""
        arguments = self._arguments
        if arguments.map and (drawing := examination.main_picture.map):
            write_atomic(arguments.map, drawing, arguments.force)
        if arguments.report:
            self._add_to_report(path, examination)
        if arguments.json:
            terminal.say_json(examination_record(path, examination))
        else:
            for line in examination_lines(examination, name_key=len(self._examiner.keys) > 1):
                terminal.say(f"{path}: {line}")
        if examination.caveat:
            terminal.note(f"{path}: {examination.caveat}")
        self._missing_keys |= dict.fromkeys(examination.missing_keys)
        if not examination.marks:
            return PARTLY_SEARCHED if examination.caveat else UNMARKED
        named: list[str | None] = list(dict.fromkeys(mark.recipient for mark in examination.marks if mark.recipient))
        self._files_by_recipient.update(named or [None])
        return "marked"

    def add_failure(self, path: Path, cause: str) -> None:
        if self._arguments.report:
            from underprint.report import Exhibit

            self._exhibits.append(Exhibit(str(path), _sha256_of(path), cause))

    def finish(self, listing: Listing) -> None:
        if self._missing_keys:
            keys = ", ".join(self._missing_keys)
            terminal.note(f"The ledger has records under keys that were not given; add them with --key: {keys}")
        if self._is_case and self._arguments.report:
            from underprint.report import Exhibit, case_page

            unlisted = [Exhibit("A folder", error=error) for error in listing.errors]
            page = case_page(self._exhibits + unlisted, listing.others)
            write_atomic(self._arguments.report, page, self._arguments.force)
        if self._is_case and self._examiner.ledger and self._files_by_recipient:
            self._print_tally()

    def _add_to_report(self, path: Path, examination: Examination) -> None:
        from underprint.report import Exhibit, file_page

        exhibit = Exhibit.of(str(path) if self._is_case else path.name, _sha256_of(path), examination, self._examiner)
        if self._is_case:
            self._exhibits.append(exhibit)
        else:
            write_atomic(self._arguments.report, file_page(exhibit, examination), self._arguments.force)

    def _print_tally(self) -> None:
        show = terminal.note if self._arguments.json else terminal.say  # JSON has one line a file, and no other
        show("Marked files, by recipient:")
        for name, count in sorted(self._files_by_recipient.most_common(), key=lambda item: item[0] is None):
            show(f"{count:6}  {name or '(nobody is named)'}")


def _sha256_of(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
