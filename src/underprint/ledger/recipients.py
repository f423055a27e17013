"""Reading a list of recipients, as spreadsheets save it."""

from __future__ import annotations

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

import chardet

from underprint.atomic import StrPath
from underprint.errors import OptionError
from underprint.ledger.records import checked_recipient, folded

Row = tuple[int, list[str]]  # a line's number, and its cells

_DELIMITERS = ";,\t|"  # a tie goes to the first, so in a single column a comma is part of a name
_ERAS = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC  # Excel on a Mac has long saved Mac Roman
_RARE = ("mac-cyrillic", "mac-greek", "mac-iceland", "mac-latin2", "mac-turkish")
_WESTERN, _CLOSE, _TIED = "Windows-1252", 0.8, 0.95
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_RECIPIENT = "recipient|recipients|recipientname|empfänger|destinataire|destinatario"
_FIRST_NAME = "firstname|givenname|forename|vorname|prénom|nombre|nome|voornaam"
_LAST_NAME = "lastname|surname|familyname|nachname|name|nom|apellidos?|cognome|achternaam"
# Each way of heading the columns that name a recipient, the best first.
_HEADINGS = (
    (_RECIPIENT,),
    ("fullname|displayname",),
    (_FIRST_NAME, _LAST_NAME),
    ("names?|nom|nombre|nome|naam",),
    ("(client|customer|contact)(s|name)?|kunde|cliente",),
    ("(company|organi[sz]ation|agency)(name)?|firma|société|empresa",),
    ("(licensee|buyer|reviewer|publication|publisher|outlet|photographer|model|member)(s|name)?|person|people",),
    ("e?mail(address)?",),
)


@dataclass(frozen=True)
class _Table:
    heading: list[str]
    columns: list[int]
    rows: list[Row]

    @property
    def clarity(self) -> tuple[int, int]:
        """A title can look like a heading, but the real one has more known words, or at least more cells."""
        known = sum(any(_find(pattern, [cell]) == 0 for way in _HEADINGS for pattern in way) for cell in self.heading)
        return known, len(self.heading)


def read_recipients(path: StrPath, *, column: str | None = None, encoding: str | None = None) -> list[str]:
    """The different recipients in a CSV file, in order.

    Args:
        column: the heading of the column to use; by default one such as "recipient", "name" or "email".
        encoding: the file's encoding; by default it is recognised.
    """
    try:
        text = _text(Path(path).read_bytes(), encoding)
        recipients = _recipients(_table(text, column))
    except OSError as error:
        raise OptionError(f"cannot read {path}: {error.strerror}") from error
    except (OptionError, csv.Error) as error:
        raise OptionError(f"{path}: {error}") from None
    if not recipients:
        raise OptionError(f"{path} names no recipient")
    return recipients


def _text(data: bytes, encoding: str | None) -> str:
    if data.startswith(_WORKBOOK_STARTS):
        raise OptionError("this is a workbook or an archive; save the sheet as CSV")
    encoding = encoding or _encoding_of(data)
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except (LookupError, UnicodeError):
        raise OptionError(f"it cannot be read as {encoding}; name its encoding with --encoding") from None


def _encoding_of(data: bytes) -> str:
    best, *others = chardet.detect_all(
        data, True, encoding_era=_ERAS, exclude_encodings=_RARE, max_bytes=len(data) + 1, prefer_superset=True
    )
    if best["encoding"] is None:
        raise OptionError("this is not a text file; save the sheet as CSV")
    # A few names can fit several code pages. Rather than misspell one, ask on a tie, or if the commonest just lost.
    for rival in sorted(others, key=lambda rival: rival["encoding"] != _WESTERN):
        name, least = rival["encoding"], _CLOSE if rival["encoding"] == _WESTERN else _TIED
        if name and rival["confidence"] > least * best["confidence"]:
            readings = (re.split(r"[\s,;|]", data.decode(each, "replace")) for each in (name, best["encoding"]))
            if doubt := next((pair for pair in zip(*readings, strict=False) if pair[0] != pair[1]), None):
                raise OptionError(
                    f"its encoding is unclear: for {doubt[0]!r} add --encoding {name}, "
                    f"and for {doubt[1]!r} --encoding {best['encoding']}; or save it as CSV UTF-8"
                )
    return best["encoding"]


def _table(text: str, column: str | None) -> _Table:
    ways = _HEADINGS if column is None else ((re.escape(_plain(column)),),)
    tables = [table for delimiter in _DELIMITERS if (table := _headed(_rows(text, delimiter), ways))]
    if tables:
        return max(tables, key=lambda table: table.clarity)
    if column is not None:
        raise OptionError(f"no column is headed {column!r}")
    # A plain list needs no heading; but with more columns, or a gap that may follow a title, we would be guessing.
    readings = [_rows(text, delimiter) for delimiter in _DELIMITERS]
    rows = min(readings, key=lambda rows: sum(len(cells[0]) for _, cells in rows))
    has_gap = bool(rows) and rows[-1][0] - rows[0][0] >= len(rows)
    if has_gap or any(any(cells[1:]) or cells[0].startswith(("#", "sep=")) for _, cells in rows):
        raise OptionError("no column is headed 'recipient', 'name' or 'email'; add that, or pick one with --column")
    return _Table([""], [0], rows)


def _rows(text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return [(line, cells) for line, cells in rows if any(map(_plain, cells))]


def _headed(rows: list[Row], ways: tuple[tuple[str, ...], ...]) -> _Table | None:
    best = None
    for number, (_, cells) in enumerate(rows[:50]):
        found = ([_find(pattern, cells) for pattern in way] for way in ways)
        if columns := next((columns for columns in found if -1 not in columns), None):
            table = _Table(cells, columns, rows[number + 1 :])
            # A line of one cell, just before an equal heading, is a title.
            if best is None or table.clarity > best.clarity or (sum(map(bool, best.heading)) == 1 and number < 3):
                best = table
    return best


def _find(pattern: str, cells: list[str]) -> int:
    return next((index for index, cell in enumerate(cells) if re.fullmatch(pattern, _plain(cell))), -1)


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", folded(heading))


def _recipients(table: _Table) -> list[str]:
    seen: dict[str, Row] = {}
    for line, cells in table.rows:
        if cells == table.heading:
            continue
        if any(cells[len(table.heading) :]):
            raise OptionError(f"line {line} has more cells than the heading; put quotes around a name with a comma")
        written = " ".join(cells[column] for column in table.columns if column < len(cells))
        if not written.strip():
            raise OptionError(f"line {line} has nothing under {table.heading[table.columns[0]]!r}")
        try:
            name = checked_recipient(written)
        except OptionError as error:
            raise OptionError(f"line {line}: {error}") from None
        first_line, first_cells = seen.setdefault(name, (line, cells))
        if first_cells != cells and len(cells) > 1:
            raise OptionError(
                f"lines {first_line} and {line} differ but both name {name!r}, whose copies must be told apart; "
                "change one, or pick another column with --column"
            )
    return list(seen)
