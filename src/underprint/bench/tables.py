"""A benchmark's result, as Markdown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""

    def markdown(self) -> str:
        lines = [_line(self.columns), "|" + "---|" * len(self.columns), *map(_line, self.rows)] if self.columns else []
        return "\n\n".join(filter(None, [f"### {self.title}", "\n".join(lines), self.note])) + "\n"


def _line(cells: Sequence[object]) -> str:
    return "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |"
