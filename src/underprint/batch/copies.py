"""Deciding where the copy of each picture goes."""

from __future__ import annotations

import os
from pathlib import Path

from underprint.batch.walk import Listing
from underprint.errors import OptionError
from underprint.pictures import name_for_copy


def plan_copies(listing: Listing, folder: Path, *, name_roots: bool = False) -> dict[Path, Path]:
    """A place under `folder` for each picture, mirroring its tree; with `name_roots`, below its own folder's name.

    No two copies share a place, and none takes the place of a source.
    """
    if os.path.lexists(folder) and not folder.is_dir():
        raise OptionError(f"{folder} is a file, but these copies need a folder")
    mirrored = {source: folder / _relative(source, root, name_roots) for source, root in listing.pictures.items()}
    taken = {_case_blind(place) for place in mirrored.values()}
    sources = {os.path.realpath(source) for source in mirrored}

    planned: dict[Path, Path] = {}
    for source, place in mirrored.items():
        destination = name_for_copy(place)
        if destination != place:
            # a.heic beside a.jpg becomes a.heic.jpg.
            if _case_blind(destination) in taken:
                destination = place.with_name(place.name + destination.suffix)
            taken.add(_case_blind(destination))
        if destination in planned:
            raise OptionError(f"{planned[destination]} and {source} would both become {destination}; mark them apart")
        if os.path.realpath(destination) in sources:
            raise OptionError(f"the copy of {source} would replace the original {destination}; choose another folder")
        planned[destination] = source
    return {source: destination for destination, source in planned.items()}


def _relative(source: Path, root: Path, name_root: bool) -> Path:
    if source == root:
        return Path(source.name)
    return Path(root.resolve().name if name_root else "") / source.relative_to(root)


def _case_blind(path: Path) -> str:
    return str(path).casefold()
