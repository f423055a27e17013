"""Running chosen tables, and keeping them in a folder."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from underprint.bench.tables import Table
from underprint.errors import OptionError
from underprint.pictures import write_atomic


def run_tables(
    tables: Mapping[str, Callable[[], Table]], only: Sequence[str] | None, folder: Path | None
) -> Iterator[str]:
    """Each table as Markdown when it is ready, which is also written to `folder` under its name."""
    if unknown := [name for name in only or () if name not in tables]:
        raise OptionError(f"the tables here are {', '.join(tables)}, not {unknown[0]!r}")
    for name in only or tables:
        text = tables[name]().markdown()
        if folder:
            write_atomic(folder / f"{name}.md", text.encode(), force=True)
        yield text
