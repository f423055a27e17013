"""Finding the pictures in folders."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from underprint.pictures import has_picture_extension


@dataclass
class Listing:
    """What was found under some paths.

    Attributes:
        pictures: each picture, in a stable order, with the path under which it was found.
        others: files that were passed over, since their names are not those of pictures.
        errors: one line for each folder that could not be listed.
    """

    pictures: dict[Path, Path] = field(default_factory=dict)
    others: list[Path] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def find_pictures(paths: Iterable[Path], *, avoid: Path | None = None) -> Listing:
    """The files in `paths`, and the pictures at any depth of its folders, leaving out hidden ones and `avoid`."""
    listing = Listing()
    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where it may not look)
            _walk(path, path, listing, {avoid.resolve()} if avoid else set())
        else:
            listing.pictures.setdefault(path, path)
    return listing


def _walk(folder: Path, root: Path, listing: Listing, closed: set[Path]) -> None:
    """Links are followed, but not into a `closed` folder, such as one that we are already inside."""
    closed = closed | {folder.resolve()}
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
        for entry in entries:
            if entry.is_dir():
                if entry.resolve() not in closed:
                    _walk(entry, root, listing, closed)
            elif has_picture_extension(entry) and (entry.is_file() or not entry.exists()):
                listing.pictures.setdefault(entry, root)
            else:
                listing.others.append(entry)
    except OSError as error:
        listing.errors.append(f"{folder}: cannot list it: {error.strerror}")
