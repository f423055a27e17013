"""Reading a list of recipients, as spreadsheets save it. Nobody is dropped or merged; what is unclear is refused."""

from __future__ import annotations

import csv
import io
import itertools
import re
from dataclasses import dataclass
from pathlib import Path

from underprint import text
from underprint.atomic import StrPath
from underprint.errors import OptionError
from underprint.ledger.headings import (
    MOST_TITLE_ROWS,
    Row,
    Table,
    find_table,
    has_heading_word,
    is_sure_heading,
    plain,
    unclear,
)
from underprint.ledger.records import checked_recipient

_DELIMITERS = ";,\t|"  # a tie goes to the first, so in a single column a comma is part of a name
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ACCENTED = re.compile(r"[a-zA-Z][^\0-\x7f]|[^\0-\x7f][a-zA-Z]")
_LAST_LINE = "end of the list"
_LAST_PUNCTUATION = 0x25FF  # a line of dashes or box rules is blank, but a name may be made of emoji


@dataclass(frozen=True)
class RecipientList:
    """The different `names` in a file, in order, and the `encoding` that it was read in."""

    names: list[str]
    encoding: str


def read_recipients(path: StrPath, *, column: str | None = None, encoding: str | None = None) -> RecipientList:
    """Read a CSV file.

    Args:
        column: the heading of the column to use; by default one such as "recipient", "name" or "email".
        encoding: the file's encoding; by default it is recognised.
    """
    try:
        data = Path(path).read_bytes()
        if data.startswith(_WORKBOOK_STARTS):
            raise OptionError("this is a workbook or an archive; save the sheet as CSV")
        if (used := encoding or text.encoding_of(data)) is None:
            raise OptionError("this is not a text file; save the sheet as CSV")
        names = _names(_table(text.decode(data, used), column))
        if encoding is None:
            _check_spelling(names, used)
    except OSError as error:
        raise OptionError(f"cannot read {path}: {error.strerror}") from error
    except csv.Error as error:
        raise OptionError(f"{path}: {error}") from None
    except OptionError as error:
        raise error.about(path) from None
    if not names:
        raise OptionError(f"{path} names no recipient")
    return RecipientList(names, used)


def _check_spelling(names: list[str], encoding: str) -> None:
    """A few accents fit many code pages, so a name that would read otherwise in the commonest is put to the user."""
    doubtful = (
        name
        for name in filter(_ACCENTED.search, names)
        if name.encode(encoding, "replace") != name.encode("cp1252", "replace")
    )
    if not encoding.lower().startswith("utf") and (accented := next(doubtful, None)):
        raise OptionError(
            f"it seems to be in {encoding}, which gives the name {accented!r}",
            hint="save it as CSV UTF-8, or name its encoding with {encoding} (in the West, cp1252 or mac-roman)",
        )


def _table(content: str, column: str | None) -> Table:
    readings = [_rows(content, delimiter) for delimiter in _DELIMITERS]
    rows = max(readings, key=lambda rows: _heading_width(rows, column))
    if _heading_width(rows, column) < 2:
        # There is one column, or no heading. The delimiter is then one that only pads lines or sets quotes apart.
        padded = [rows for rows in readings if not any(any(cells[1:]) for _, cells in rows)]
        rows = min(padded or readings, key=lambda rows: sum(len(cells[0]) for _, cells in rows))
    *rows, (line, cells) = rows
    if cells != [_LAST_LINE]:
        raise OptionError(f"a quotation mark on line {line} is never closed")
    if table := find_table(rows, column):
        return table
    if column is not None:
        raise OptionError(f"no column is headed {column!r}")
    # A plain list needs no heading; but with more columns, or a gap that may follow a title, we would be guessing.
    has_gap = bool(rows) and rows[-1][0] - rows[0][0] >= len(rows)
    has_columns = any(any(cells[1:]) or cells[0].startswith(("#", "sep=")) for _, cells in rows)
    has_columns |= any(any(cells[1:]) for reading in readings for _, cells in reading if not cells[0].startswith('"'))
    if has_gap or has_columns or any(has_heading_word(cells) for _, cells in rows[:1]):
        raise unclear("no column is headed 'recipient', 'name' or 'email'")
    return Table([""], [0], rows)


def _heading_width(rows: list[Row], column: str | None) -> int:
    """How many cells the heading has. The right delimiter gives the most."""
    top = [cells for _, cells in rows[:MOST_TITLE_ROWS]]
    if column is not None:
        headings = [cells for cells in top if plain(column) in map(plain, cells)]
    else:
        headings = [*filter(is_sure_heading, top), *itertools.islice(filter(has_heading_word, top), 1)]
    return max(map(len, headings), default=0)


def _rows(content: str, delimiter: str) -> list[Row]:
    """The rows that are not blank, each with the line it starts on. An open quotation mark swallows the last."""
    reader = csv.reader(
        io.StringIO(f"{content}\n{_LAST_LINE}", newline=None), delimiter=delimiter, skipinitialspace=True
    )
    rows, line = [], 1
    for cells in reader:
        if any(letter.isalnum() or ord(letter) > _LAST_PUNCTUATION for cell in cells for letter in cell.strip()):
            rows.append((line, [cell.strip() for cell in cells]))
        line = reader.line_num + 1
    return rows


def _names(table: Table) -> list[str]:
    seen: dict[str, Row] = {}
    for line, cells in table.rows:
        if cells == table.heading:
            continue
        if any(cells[len(table.heading) :]):
            raise OptionError(f"line {line} has more cells than the heading; put quotes around a name with a comma")
        parts = [cells[column] for column in table.columns if column < len(cells)]
        if not any(parts):
            raise OptionError(f"line {line} has nothing under {table.heading[table.columns[0]]!r}")
        if is_sure_heading(parts) and sum(map(has_heading_word, ([cell] for cell in cells))) > 1:
            raise OptionError(f"line {line} is the heading of a second table; give each table a file of its own")
        if any("\n" in part for part in parts):
            raise OptionError(f"line {line} has a name that runs over several lines; give each recipient one row")
        try:
            name = checked_recipient(" ".join(parts))
        except OptionError as error:
            hint = "correct it, or name the file's encoding with {encoding}"
            raise OptionError(f"line {line}: {error}", hint=hint) from None
        first_line, first_cells = seen.setdefault(name, (line, cells))
        if first_cells != cells and len(cells) > 1:
            raise OptionError(
                f"lines {first_line} and {line} differ but both name {name!r}, whose copies must be told apart",
                hint="change one, or pick another column with {column}",
            )
    return list(seen)
