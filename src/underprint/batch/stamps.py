"""A hidden file in each delivered folder, with a line about each copy that was put there.

It lets a later run know the copies without their key, and tell which of them are out of date. The folder goes to its
recipient, so a line holds only hashes, and all but that of the copy's own name are keyed. docs/batches.md specifies it.
"""

from __future__ import annotations

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from underprint.atomic import write_whole
from underprint.batch.places import identity, is_local
from underprint.keys import Key
from underprint.pictures.storage import cannot_write

STAMP_FILE = ".underprint-delivery"

_TAG_BYTES = 8
_FOR_RECIPIENT, _FOR_NOBODY = "r", "p"
_LINE = re.compile(rb"^[0-9a-f]{16} 1[rp](?: [0-9a-f]{16}){5}", re.MULTILINE)
_LINE_TYPE = "S104"


class Stamp(NamedTuple):
    """Hashes of how one copy was made. Each of the last five is keyed, and covers the holder and the name too.

    Attributes:
        name: of the copy's path within the folder.
        kind: the format's version, and whether the holder is a recipient.
        holder: of the recipient, or else the payload.
        copy: of the copy's bytes.
        source: of the original's path.
        original: of the original's bytes.
        options: of the options that shaped the copy.
    """

    name: str
    kind: str
    holder: str
    copy: str
    source: str
    original: str
    options: str

    @property
    def has_recipient(self) -> bool:
        return self.kind.endswith(_FOR_RECIPIENT)


def stamp_for(
    key: Key,
    name: str,
    recipient: str | None,
    *,
    payload: object = None,
    copy_sha256: str = "",
    source: Path | None = None,
    original_sha256: str = "",
    options: object = None,
) -> Stamp:
    """The stamp of the copy called `name` in its folder."""
    # The folder's real path, but the file's own name: a link that now points to a newer edit is still the same source.
    place = source and f"{identity(source.parent)}/{source.name}"
    facts = ("", copy_sha256, place, original_sha256, options)
    contexts = (ascii((_name_hash(name), recipient, payload, *fact)).encode() for fact in enumerate(facts))
    kind = "1" + (_FOR_NOBODY if recipient is None else _FOR_RECIPIENT)
    return Stamp(_name_hash(name), kind, *(key.stream("delivery stamp", _TAG_BYTES, each).hex() for each in contexts))


class Stamps:
    """The stamps that `folder` had when this was made, in about a hundred bytes each. A URL has none."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            data = (folder / STAMP_FILE).read_bytes() if has_stamps(folder) else b""
        except OSError:
            data = b""
        self._lines = np.unique(np.fromiter((line[0] for line in _LINE.finditer(data)), _LINE_TYPE))

    def __len__(self) -> int:
        return len(self._lines)

    def of(self, path: Path) -> tuple[Stamp, ...]:
        """The stamps of each version of the copy at `path`."""
        if not self:
            return ()
        return tuple(Stamp(*line.decode().split()) for line in self._lines[self._span(path)])

    def keep_only(self, paths: Iterable[Path]) -> None:
        """Take the stamps of all other copies off the disk, so that a folder which is used again tells no tales."""
        kept = np.zeros(len(self), bool)
        for path in paths:
            kept[self._span(path)] = True
        if not kept.all():
            target = self.folder / STAMP_FILE
            try:
                write_whole(target, b"".join(line + b"\n" for line in self._lines[kept]), replace=True)
            except OSError as error:
                raise cannot_write(target, error) from error

    def _span(self, path: Path) -> slice:
        name = _name_hash(path.relative_to(self.folder).as_posix()).encode()
        return slice(*self._lines.searchsorted(np.array([name, name + b"~"], _LINE_TYPE)))


def has_stamps(folder: Path) -> bool:
    return is_local(folder) and os.path.isfile(folder / STAMP_FILE)  # noqa: PTH113 (is_file raises where it may not look)


def add_stamp(folder: Path, stamp: Stamp) -> None:
    """One short write to the end of the file, so that workers need not take turns."""
    if is_local(folder):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with (folder / STAMP_FILE).open("ab") as file:
                # The break comes first, so that a line which a full disk cut short does not spoil the next.
                file.write(f"\n{' '.join(stamp)}".encode())
        except OSError as error:
            raise cannot_write(folder / STAMP_FILE, error) from error


def _name_hash(name: str) -> str:
    composed = unicodedata.normalize("NFC", name)  # some of Apple's file systems split accents off
    return hashlib.sha256(composed.encode(errors="surrogatepass")).hexdigest()[: 2 * _TAG_BYTES]
