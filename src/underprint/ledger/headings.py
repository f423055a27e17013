"""Finding the heading of a list of recipients, and the columns that name them.

A name can be any word, even "People" or "Client". So the heading is the first row that is one, never the one that
looks most like one, and a row above it is left out only if it cannot be a recipient's.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from underprint.errors import OptionError
from underprint.ledger.records import folded

Row = tuple[int, list[str]]  # a line's number, and its cells

MOST_TITLE_ROWS = 50

_FIRST = "first|firstnames?|givennames?|forenames?|vorname|prenom|voornaam"
_MIDDLE = "middle|middlenames?|middleinitial|tussenvoegsel"
_LAST = (
    "last|lastname|surname|familyname|secondname|nachname|familienname|nomdefamille|apellidos?|cognome|sobrenome"
    "|achternaam"
)
_NAME = "names?|nom|nombre|nome|naam"
# Each way of heading the columns that name a recipient, the best first.
_WAYS = (
    ("recipients?|recipientname|empfanger|destinataire|destinatario",),
    ("fullname|displayname",),
    (_FIRST, _MIDDLE, _LAST),
    (_FIRST, _LAST),
    (_FIRST, _NAME),
    (_NAME, _LAST),
    (_NAME,),
    ("(client|customer|contact)(s|name)?|kunde|cliente",),
    ("(company|organi[sz]ation|agency)(name)?|firma|societe|empresa",),
    ("(licensee|buyer|reviewer|publication|publisher|outlet|photographer|model|member)(s|name)?|person",),
    ("e?mail(address)?",),
)
# Words that head a column, and that nobody is called.
_ONLY_HEADINGS = (
    f"{_NAME}|{_FIRST}|{_LAST}|{_WAYS[0][0]}|\\w+name|e?mail(address)?"
    "|id|no|nr|number|date|phone|tel|telephone|address|city|country|role|type|notes?|title|status"
)
_HEADING_WORDS = "|".join([_ONLY_HEADINGS, "people", *(pattern for way in _WAYS for pattern in way)])
_PART_OF_A_NAME = r"\w*(surname|lastname|familyname|firstname|givenname|apellido|nachname|vorname)\w*|name\d"


@dataclass(frozen=True)
class Table:
    """The `rows` under a `heading`, whose `columns` name the recipients."""

    heading: list[str]
    columns: list[int]
    rows: list[Row]


def unclear(cause: str) -> OptionError:
    return OptionError(cause, hint="name the recipients' column with {column}, or head it 'recipient' on line 1")


def find_table(rows: list[Row], column: str | None) -> Table | None:
    """The table in `rows`, or None if they have no heading. `column` is the heading to look for, if it is known."""
    ways = _WAYS if column is None else ((re.escape(plain(column)),),)
    found = (_columns(cells, ways) for _, cells in rows[:MOST_TITLE_ROWS])
    if not (headed := [(number, columns) for number, columns in enumerate(found) if columns]):
        return None
    is_title = len(headed) > 1 and _is_title(rows[headed[0][0]][1], rows[headed[1][0]][1], column)
    number, columns = headed[1 if is_title else 0]
    line, heading = rows[number]
    if column is None:
        if not _is_surely_the_heading(rows[:number], rows[number], columns):
            raise unclear(f"line {line} may be the heading, or may name a recipient")
        _check_columns(heading, columns)
    if len(_find(re.escape(plain(heading[columns[0]])), heading)) > 1:
        raise OptionError(f"line {line} heads two columns {heading[columns[0]]!r}; rename one")
    return Table(heading, columns, rows[number + 1 :])


def is_sure_heading(cells: list[str]) -> bool:
    return bool(_find(_ONLY_HEADINGS, cells)) and not any("@" in cell for cell in cells)


def has_heading_word(cells: list[str]) -> bool:
    return bool(_find(_HEADING_WORDS, cells))


def plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", folded(heading))


def _is_title(first: list[str], second: list[str], column: str | None) -> bool:
    """Whether the first of two rows that read like headings is only a title, such as "Clients"."""
    return _filled(first) == 1 and first != second and (_filled(second) > 1 if column else is_sure_heading(second))


def _is_surely_the_heading(above: list[Row], row: Row, columns: list[int]) -> bool:
    line, heading = row
    above = [(at, cells) for at, cells in above if not cells[0].startswith(("#", "sep="))]
    after_a_gap, is_wide = bool(above) and above[-1][0] < line - 1, _filled(heading) > 1
    if not is_sure_heading(heading):
        # In "Bo Smith,Client" a name stands before the known word.
        leads = not any(heading[: columns[0]]) or len(_find(_HEADING_WORDS, heading)) == _filled(heading)
        if not leads or (above and not (is_wide and after_a_gap)):
            return False
    if is_wide:  # titles are narrower than the table, or are labelled as in "Exported:,2 May"
        return all(_filled(cells) < _filled(heading) or cells[0].endswith(":") for _, cells in above)
    if above and has_heading_word(above[0][1]):  # what follows it may be names
        return len(above) == 1
    return not above or after_a_gap


def _check_columns(heading: list[str], columns: list[int]) -> None:
    """Leaving out half of a name would give two people one id."""
    chosen = heading[columns[0]]
    if len(columns) == 1:
        (way,) = next(way for way in _WAYS if len(way) == 1 and _find(way[0], [chosen]))
        if len(rivals := _find(way, heading)) > 1 and plain(heading[rivals[1]]) != plain(chosen):
            raise unclear(f"both {chosen!r} and {heading[rivals[1]]!r} could name the recipients")
    if not re.fullmatch(_WAYS[1][0], plain(chosen)) and not re.fullmatch(_WAYS[-1][0], plain(chosen)):
        parts = [index for index in _find(f"{_PART_OF_A_NAME}|{_FIRST}|{_LAST}", heading) if index not in columns]
        if parts:
            raise unclear(f"{heading[parts[0]]!r} may be a part of the names under {chosen!r}")


def _columns(cells: list[str], ways: Sequence[Sequence[str]]) -> list[int]:
    found = ([_find(pattern, cells) for pattern in way] for way in ways)
    return next(([each[0] for each in columns] for columns in found if all(columns)), [])


def _find(pattern: str, cells: list[str]) -> list[int]:
    return [index for index, cell in enumerate(cells) if re.fullmatch(pattern, plain(cell))]


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))
