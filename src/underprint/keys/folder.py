"""Telling the key files in a folder from whatever else lies there."""

from __future__ import annotations

import re
from pathlib import Path

from underprint.errors import KeyFileError
from underprint.keys.line import holds_line

_EXTENSIONS = (".key", ".trained")
_START_BYTES = 4096
_KEY_START = re.compile(r"\W*underprint\d+-", re.IGNORECASE)
# Others' files that are often named .key: PEM, a Keynote archive, and what macOS puts beside a file on a card.
_FOREIGN_STARTS = (b"-----BEGIN ", b"PK\3\4", b"\0\5\x16\7")


def key_files_in(folder: Path) -> list[Path]:
    """The files that are keys or once were, by name or by content. A damaged one is listed, and so fails to load."""
    try:
        files = [path for path in sorted(folder.iterdir()) if _is_key_file(path)]
    except OSError as error:
        raise KeyFileError(f"cannot read {error.filename}, which may hold a key: {error.strerror}") from error
    if not files:
        raise KeyFileError(f"there are no keys in the folder {folder}")
    return files


def _is_key_file(path: Path) -> bool:
    is_named_so = path.suffix.lower() in _EXTENSIONS
    if not path.is_file():
        return is_named_so and not path.exists()  # a link to a drive that is not there
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    text = start.replace(b"\0", b"").decode("ascii", "ignore")  # UTF-16 too
    return (is_named_so and not start.startswith(_FOREIGN_STARTS)) or bool(_KEY_START.match(text)) or holds_line(text)
