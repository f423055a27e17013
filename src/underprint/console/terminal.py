"""What commands print and return. Results go to stdout; progress, notes and errors go to stderr."""

from __future__ import annotations

import json
import shutil
import sys
import unicodedata
from collections.abc import Mapping
from typing import TextIO

from underprint.errors import cause_of

SUCCEEDED, FOUND_NOTHING, FAILED = 0, 1, 2

_ERASE_PROGRESS = "\x1b[K"
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def say(line: str) -> None:
    """Print one line of results."""
    _print(line, sys.stdout)


def say_json(record: Mapping[str, object]) -> None:
    """Print one line of results as a JSON object."""
    say(json.dumps(record, allow_nan=False))


def note(line: str) -> None:
    """Print one line that is not a result."""
    _print(line, sys.stderr)


def complain(cause: str) -> None:
    """Print one error."""
    note(f"underprint: {cause}")


def show_progress(line: str) -> None:
    """Say what is being worked on: at a terminal until the next line is printed, and elsewhere as a line of a log."""
    if sys.stderr.isatty():
        _print(line[: shutil.get_terminal_size().columns // 2], sys.stderr, end="\r")
    else:
        note(line)


def _print(line: str, stream: TextIO, end: str = "\n") -> None:
    """File names and payloads come from strangers, so nothing in them may move the cursor or start a line."""
    shown = "".join(ascii(letter)[1:-1] if _steers_terminal(letter) else letter for letter in line)
    encoding = stream.encoding or "utf-8"
    if sys.stderr.isatty():
        print(_ERASE_PROGRESS, end="", file=sys.stderr, flush=True)
    print(shown.encode(encoding, "backslashreplace").decode(encoding), end=end, file=stream, flush=True)


def _steers_terminal(letter: str) -> bool:
    return unicodedata.category(letter) in ("Cc", "Zl", "Zp") or unicodedata.bidirectional(letter) in _REORDERING


def explained(error: Exception) -> str:
    """An error's line, with the library's options named as the command's flags."""
    return cause_of(error, lambda option: "--" + option.replace("_", "-"))
