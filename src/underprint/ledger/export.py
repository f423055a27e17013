"""Records as CSV that a spreadsheet shows as written."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable
from pathlib import Path

from underprint.atomic import StrPath, drafting
from underprint.errors import OptionError
from underprint.ledger.records import FIELDS, Record
from underprint.pictures.storage import cannot_write, check_destination

# Where a formula could start, also for a spreadsheet that splits at semicolons; and what it would take for a number.
_NOT_TEXT = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])|^(?=[\d\W]+(?:[eE]\d+)?$)")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


def export_csv(records: Iterable[Record], destination: StrPath, *, force: bool = False) -> int:
    """Write a new file, and count its rows. A cell that would not stay text gets an apostrophe before it."""
    target, count = Path(destination), 0
    if target.suffix.lower() in _WORKBOOKS:
        raise OptionError(f"an export is CSV, which a spreadsheet will not open as {target.suffix}; name it .csv")
    check_destination(target, force)
    try:
        # Without the byte-order mark, Excel reads UTF-8 as a Windows encoding.
        with drafting(target, replace=force) as draft, draft.open("x", encoding="utf-8-sig", newline="") as file:
            writer = csv.DictWriter(file, FIELDS)
            writer.writeheader()
            for record in records:
                writer.writerow({name: _as_text(value) for name, value in record.as_json().items()})
                count += 1
    except OSError as error:
        raise cannot_write(target, error) from error
    return count


def _as_text(value: object) -> object:
    return _NOT_TEXT.sub("'", value) if isinstance(value, str) else value
