"""A benchmark's result, as Markdown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""

    @classmethod
    def of_records(cls, title: str, records: Sequence[Mapping[str, object]]) -> Table:
        """A row for each record, and a column for each name that any of them has."""
        columns = list(dict.fromkeys(name for record in records for name in record))
        return cls(title, columns, [[record.get(name, "") for name in columns] for record in records])

    def markdown(self) -> str:
        lines = [_line(self.columns), "|" + "---|" * len(self.columns), *map(_line, self.rows)] if self.columns else []
        return "\n\n".join(filter(None, [f"### {self.title}", "\n".join(lines), self.note])) + "\n"


def _line(cells: Sequence[object]) -> str:
    return "| " + " | ".join(map(_cell, cells)) + " |"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3g}" if abs(value) < 1 else f"{value:.2f}"
    return str(value).replace("|", "\\|")
