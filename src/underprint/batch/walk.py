"""Finding the pictures in folders."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from underprint.batch.places import is_folder
from underprint.pictures import has_picture_extension

_NAMES_KEPT = 3


class Listing:
    """What lies under some paths. Each loop over it walks them again, so a million names are never held at once.

    Attributes:
        count: how many pictures there are.
        others: how many files were passed over, since their names are not those of pictures.
        first_others: the first few of those.
        errors: one line for each folder that could not be listed.
    """

    def __init__(self, roots: Iterable[Path], avoid: Path | None = None) -> None:
        self.roots, self._closed = list(dict.fromkeys(roots)), {avoid.resolve()} if avoid else set()
        self.count = self.others = 0
        self.first_others: list[Path] = []
        self.errors: list[str] = []
        for path, _, is_picture in self._files():
            self.count += is_picture
            self.others += not is_picture
            if not is_picture and self.others <= _NAMES_KEPT:
                self.first_others.append(path)

    def __iter__(self) -> Iterator[tuple[Path, Path]]:
        """Each picture, in a stable order, with the path under which it was found."""
        return ((path, root) for path, root, is_picture in self._files() if is_picture)

    @property
    def pictures(self) -> list[Path]:
        return [path for path, _ in self]

    def _files(self) -> Iterator[tuple[Path, Path, bool]]:
        for root in self.roots:
            yield from self._walk(root, root, self._closed) if is_folder(root) else [(root, root, True)]

    def _walk(self, folder: Path, root: Path, closed: set[Path]) -> Iterator[tuple[Path, Path, bool]]:
        """Links are followed, but not into a `closed` folder, such as one that we are already inside."""
        closed = closed | {folder.resolve()}
        try:
            for name in sorted(entry.name for entry in folder.iterdir() if not entry.name.startswith(".")):
                entry = folder / name
                if not entry.is_dir():
                    yield entry, root, has_picture_extension(entry) and (entry.is_file() or not entry.exists())
                elif entry.resolve() not in closed:
                    yield from self._walk(entry, root, closed)
        except OSError as error:
            if (line := f"{folder}: cannot list it: {error.strerror or error}") not in self.errors:
                self.errors.append(line)


def find_pictures(paths: Iterable[Path], *, avoid: Path | None = None) -> Listing:
    """The files in `paths`, and the pictures at any depth of its folders, leaving out hidden ones and `avoid`."""
    return Listing(paths, avoid)
