"""Deciding where the copy of each picture goes."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

import numpy as np

from underprint.batch.places import identity, is_folder, is_taken
from underprint.batch.walk import Listing
from underprint.errors import OptionError
from underprint.pictures import name_for_copy

_UNSAFE_IN_NAMES = re.compile(r"[^\w .,&'()+@-]|^[. -]|[. ]$|(?i:^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)))")
_FOLDER_LETTERS = 60


@dataclass(frozen=True)
class Job:
    """One copy to make. `name` is what a ledger calls the picture."""

    source: Path
    destination: Path
    name: str
    recipient: str | None = None


class _Tally:
    """How often each text occurs, in eight bytes a text."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._hashes = np.fromiter(map(hash, texts), np.int64)
        self._hashes.sort()

    def __getitem__(self, text: str) -> int:
        return int(self._hashes.searchsorted(hash(text), "right") - self._hashes.searchsorted(hash(text)))


def plan_copies(listing: Listing, folders: dict[str | None, Path]) -> Iterator[Job]:
    """A job for each picture and recipient, mirroring the tree in that recipient's folder.

    The whole plan is checked first: no two copies share a place, and none takes the place of a source.
    """
    for folder in folders.values():
        if is_taken(folder) and not is_folder(folder):
            raise OptionError(f"{folder} is a file, but these copies need a folder")

    def mirrored() -> Iterator[tuple[Path, Path]]:
        return ((source, _relative(source, root, len(listing.roots) > 1)) for source, root in listing)

    claims = _Tally(str(name_for_copy(relative)).casefold() for _, relative in mirrored())

    def copy_name(relative: Path) -> str:
        name = name_for_copy(relative)
        # a.heic beside a.jpg becomes a.heic.jpg.
        crowded = name != relative and claims[str(name).casefold()] > 1
        return relative.as_posix() + name.suffix if crowded else name.as_posix()

    names = _Tally(copy_name(relative) for _, relative in mirrored())
    sources = _Tally(identity(source) for source, _ in listing)

    def jobs() -> Iterator[Job]:
        for source, relative in mirrored():
            if names[name := copy_name(relative)] > 1:
                rivals = " and ".join(str(rival) for rival, other in mirrored() if copy_name(other) == name)
                raise OptionError(f"{rivals} would both become {name}; mark them apart")
            for recipient, folder in folders.items():
                yield Job(source, folder / name, relative.as_posix(), recipient)

    for job in jobs():
        if sources[identity(job.destination)]:
            raise OptionError(
                f"the copy of {job.source} would replace the original {job.destination}; choose another folder"
            )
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
