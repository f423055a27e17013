"""Finding the pictures in folders."""

from __future__ import annotations

import copy
import io
import pickle
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from underprint.batch.places import content_of, is_folder, start_of
from underprint.batch.stamps import Stamps, has_stamps
from underprint.errors import PictureError
from underprint.pictures import SIGNATURE_BYTES
from underprint.watermark.media.kinds import format_of, kind_named, kind_of

_NAMES_KEPT = 3
_IMAGE_IN_PDF = re.compile(rb"/Subtype\s*/Image")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


class Entry(NamedTuple):
    """A file that was found under `root`.

    Attributes:
        is_picture: whether it is one to work on, which may be a video or a document too.
        format: the name of its format, if its first bytes show one that is read.
        delivery: the folder that it was delivered into, if it is an earlier run's copy.
    """

    path: Path
    root: Path
    is_picture: bool
    format: str | None
    delivery: Path | None = None


def recognise(path: Path, to_search: bool = False) -> tuple[bool, str | None]:
    """Whether a walk takes this file, and its format.

    Content decides, since downloads have names such as "a.jpg?w=800". A file that is only named as a picture is taken
    too, so that it is reported as damaged rather than passed over. Any document can be searched, but only a PDF that
    has images can be marked.
    """
    start = start_of(path, SIGNATURE_BYTES)
    if start is None:  # a pipe or a device, which reading could wait on for ever
        return False, None
    kind, format = kind_of(start), format_of(start)
    if kind == "document" and not to_search:
        return format == "PDF" and _has_images(path), format
    if start.startswith(_OLD_OFFICE):  # as Windows's caches of thumbnails do too
        kind = None
    kind = kind or kind_named(path)
    return kind is not None and (to_search or kind != "document"), format


def _has_images(pdf: Path) -> bool:
    """An image's description is never compressed or encrypted."""
    try:
        return bool(_IMAGE_IN_PDF.search(content_of(pdf)))
    except PictureError:
        return True


def walk(
    root: Path, avoid: Path | None = None, on_error: Callable[[str], object] = len, to_search: bool = False
) -> Iterator[Entry]:
    """`root` if it is a file, or else the files at any depth in it, in a stable order and without hidden ones."""

    def inside(folder: Path, closed: set[Path], deliveries: tuple[Stamps, ...]) -> Iterator[Entry]:
        # Links are followed, but not into a closed folder, such as one that we are already inside.
        closed = closed | {folder.resolve()}
        try:
            names = sorted(entry.name for entry in folder.iterdir() if not entry.name.startswith("."))
            deliveries = (Stamps(folder), *deliveries) if has_stamps(folder) else deliveries
            for path in (folder / name for name in names):
                if not path.is_dir():
                    delivery = next((stamps.folder for stamps in deliveries if stamps.of(path)), None)
                    yield Entry(path, root, *recognise(path, to_search), delivery)
                elif path.resolve() not in closed:
                    yield from inside(path, closed, deliveries)
        except OSError as error:
            on_error(f"{folder}: cannot list it: {error.strerror or error}")

    if is_folder(root):
        yield from inside(root, {avoid.resolve()} if avoid else set(), ())
    else:
        yield Entry(root, root, True, format_of(start_of(root, SIGNATURE_BYTES) or b""))


class Listing:
    """What lay under some paths when it was made. It is kept packed, so that a million names take little room.

    Attributes:
        count: how many pictures there are.
        others: how many files were passed over, since they are not pictures.
        first_others: the first few of those.
        deliveries: the folders of earlier deliveries that were passed over; see `originals`.
        errors: one line for each folder that could not be listed.
    """

    def __init__(self, roots: Iterable[Path], avoid: Path | None = None, to_search: bool = False) -> None:
        self.roots = list(dict.fromkeys(roots))
        self.errors: list[str] = []
        self.deliveries: list[Path] = []
        self._delivered: dict[Path | None, int] = {None: 0}
        packed = io.BytesIO()
        for number, root in enumerate(self.roots):
            for entry in walk(root, avoid, self.errors.append, to_search):
                delivery = self._delivered.setdefault(entry.delivery, len(self._delivered))
                parts = entry.path.parts[len(root.parts) :]
                pickle.dump((number, parts, entry.is_picture, entry.format, delivery), packed)
        self._packed = packed.getvalue()
        self._count()

    def __iter__(self) -> Iterator[tuple[Path, Path]]:
        """Each picture, in a stable order, with the path under which it was found."""
        return ((entry.path, entry.root) for entry in self.entries() if entry.is_picture)

    @property
    def pictures(self) -> list[Path]:
        return [path for path, _ in self]

    def entries(self) -> Iterator[Entry]:
        """Every file, be it a picture or not."""
        packed, folders, skipped = io.BytesIO(self._packed), list(self._delivered), set(self.deliveries)
        while packed.tell() < len(self._packed):
            number, parts, is_picture, format, delivery = pickle.load(packed)
            if folders[delivery] not in skipped:
                root = self.roots[number]
                yield Entry(root.joinpath(*parts), root, is_picture, format, folders[delivery])

    def originals(self) -> Listing:
        """This listing without the copies of earlier deliveries, unless nothing but such a delivery was asked for."""
        if not (deliveries := [folder for folder in self._delivered if folder is not None]):
            return self
        if not any(entry.is_picture and entry.delivery is None for entry in self.entries()):
            deliveries = [folder for folder in deliveries if folder not in self.roots]
        listing = copy.copy(self)
        listing.deliveries = deliveries
        listing._count()
        return listing

    def _count(self) -> None:
        self.count = self.others = 0
        self.first_others: list[Path] = []
        for entry in self.entries():
            self.count += entry.is_picture
            self.others += not entry.is_picture
            if not entry.is_picture and self.others <= _NAMES_KEPT:
                self.first_others.append(entry.path)


def find_pictures(paths: Iterable[Path], *, avoid: Path | None = None, to_search: bool = False) -> Listing:
    """The files in `paths`, and the pictures at any depth of its folders, leaving out hidden ones and `avoid`."""
    return Listing(paths, avoid, to_search)
