"""Deciding where the copy of each picture goes."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath

import numpy as np

from underprint.batch.places import identity, is_folder, is_taken
from underprint.batch.stamps import Stamp, Stamps
from underprint.batch.walk import Entry, Listing
from underprint.errors import OptionError
from underprint.watermark.media.kinds import name_for_copy

_UNSAFE_IN_NAMES = re.compile(r"[^\w .,&'()+@-]|^[. -]|[. ]$|(?i:^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)))")
_FOLDER_LETTERS = 60


@dataclass(frozen=True)
class Job:
    """One copy to make.

    Attributes:
        name: what a ledger calls the picture.
        folder: the delivered folder that `destination` is somewhere in, unless it is a single file.
        stamps: what earlier runs noted there about `destination`.
        must_be_original: whether the source was merely come across in a folder, and so cannot be meant as a copy.
    """

    source: Path
    destination: Path
    name: str
    recipient: str | None = None
    folder: Path | None = None
    stamps: tuple[Stamp, ...] = field(default=(), repr=False)
    must_be_original: bool = False

    @property
    def copy_name(self) -> str:
        return self.destination.relative_to(self.folder or self.destination.parent).as_posix()


class _Tally:
    """How often each text occurs, in eight bytes a text."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._hashes = np.fromiter(map(hash, texts), np.int64)
        self._hashes.sort()

    def __getitem__(self, text: str) -> int:
        return int(self._hashes.searchsorted(hash(text), "right") - self._hashes.searchsorted(hash(text)))


def plan_copies(listing: Listing, folders: dict[str | None, Path], *, pictures: bool = True) -> Iterator[Job]:
    """A job for each original and recipient, mirroring the tree in that recipient's folder.

    The whole plan is checked first: no two copies share a place, and none takes the place of a source. With `pictures`
    false, the jobs are those of the other files.
    """
    for folder in folders.values():
        if is_taken(folder) and not is_folder(folder):
            raise OptionError(f"{folder} is a file, but these copies need a folder")
    listing = listing.originals()

    def mirrored() -> Iterator[tuple[Entry, Path]]:
        wanted = (entry for entry in listing.entries() if entry.is_picture == pictures)
        return ((entry, _relative(entry.path, entry.root, len(listing.roots) > 1)) for entry in wanted)

    claims = _Tally(str(name_for_copy(relative, entry.format)).casefold() for entry, relative in mirrored())

    def copy_name(entry: Entry, relative: Path) -> str:
        name = name_for_copy(relative, entry.format)
        if name == relative or claims[str(name).casefold()] == 1:
            return name.as_posix()
        # Beside a.jpg, a.heic becomes a.heic.jpg, and a plain "a" becomes a_.jpg.
        return relative.as_posix() + ("_" if name.stem == relative.name else "") + name.suffix

    names = _Tally(copy_name(*each) for each in mirrored())
    sources = _Tally(identity(entry.path) for entry, _ in mirrored())
    for entry, relative in mirrored():
        if names[name := copy_name(entry, relative)] > 1:
            rivals = " and ".join(str(each[0].path) for each in mirrored() if copy_name(*each) == name)
            raise OptionError(f"{rivals} would both become {name}; mark them apart")
        for destination in (folder / name for folder in folders.values()):
            if sources[identity(destination)]:
                raise OptionError(
                    f"the copy of {entry.path} would replace the original {destination}; choose another folder"
                )

    def jobs() -> Iterator[Job]:
        stamps = {folder: Stamps(folder) for folder in folders.values()}
        for entry, relative in mirrored():
            name, come_across = copy_name(entry, relative), entry.path != entry.root and entry.delivery is None
            for recipient, folder in folders.items():
                earlier = stamps[folder].of(folder / name)
                yield Job(entry.path, folder / name, relative.as_posix(), recipient, folder, earlier, come_across)

    return jobs()


def folder_for_each(recipients: Sequence[str], output: Path) -> dict[str | None, Path]:
    """A folder in `output` for each recipient. A name that had to be changed gets a tag, so that none is shared."""
    alike = Counter(name.casefold() for name in recipients)

    def folder_name(name: str) -> str:
        safe = _UNSAFE_IN_NAMES.sub("_", name[:_FOLDER_LETTERS])
        plain = safe == name and alike[name.casefold()] == 1
        return name if plain else f"{safe}~{hashlib.sha256(name.encode()).hexdigest()[:8]}"

    return {name: output / folder_name(name) for name in recipients}


def _relative(source: Path, root: Path, name_root: bool) -> Path:
    if source == root:
        return Path(source.name)
    return Path(PurePath(identity(root)).name if name_root else "", *source.parts[len(root.parts) :])
