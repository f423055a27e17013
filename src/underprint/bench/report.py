"""What the benchmarks' commands share: running chosen tables, printing them and keeping them."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from underprint.bench.results import Results
from underprint.bench.tables import Table
from underprint.console import terminal
from underprint.errors import OptionError
from underprint.pictures import write_atomic


def add_results(parser: argparse.ArgumentParser, default: str = "") -> None:
    meaning = "keep the tables in this JSON file, with the command, the versions and the processor"
    parser.add_argument("--results", type=Path, metavar="FILE", help=meaning + (default and f" (default: {default})"))


def keeper(words: Sequence[str], path: Path | None) -> Callable[[str, Table], None]:
    """A function that adds a named table to the result file at `path`, if there is to be one."""
    if path is None:
        return lambda name, table: None
    results = Results.begin(words, path)

    def keep(name: str, table: Table) -> None:
        results.tables[name] = table
        results.save(path)

    return keep


def run_tables(
    tables: Mapping[str, Callable[[], Table]],
    only: Sequence[str] | None,
    folder: Path | None,
    keep: Callable[[str, Table], None],
) -> None:
    """Print and keep each table when it is ready. Its Markdown is also written to `folder`, under its name."""
    if unknown := [name for name in only or () if name not in tables]:
        raise OptionError(f"the tables here are {', '.join(tables)}, not {unknown[0]!r}")
    for name in only or tables:
        terminal.note(f"measuring {name}...")
        table = tables[name]()
        keep(name, table)
        if folder:
            write_atomic(folder / f"{name}.md", table.markdown().encode(), force=True)
        say_lines(table.markdown())


def say_lines(text: str) -> None:
    for line in text.split("\n"):
        terminal.say(line)
