"""What the parts of the benchmark share: its pictures, its keys and the shape of its results."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from underprint.batch.walk import find_pictures
from underprint.errors import CapacityError, OptionError, PictureError
from underprint.keys import Key
from underprint.pictures import Pixels, read
from underprint.pictures.operations import opaque_rgb
from underprint.watermark.api import mark
from underprint.watermark.payload import Payload

Table = dict[str, dict[str, float]]  # by row, then by column

ATTACK_SIZE = (384, 512)


def by_row(columns: Table) -> Table:
    """The table that has these columns."""
    rows = dict.fromkeys(row for column in columns.values() for row in column)
    return {row: {name: column[row] for name, column in columns.items() if row in column} for row in rows}


def picture_paths(folder: Path, count: int | None) -> list[Path]:
    """The pictures under `folder`, or `count` of them at even spaces."""
    paths = list(find_pictures([folder]).pictures) if folder.is_dir() else []
    if not paths:
        raise OptionError(f"{folder} is not a folder with pictures in it")
    return [paths[n] for n in np.linspace(0, len(paths), min(count or len(paths), len(paths)), False, dtype=int)]


def load(paths: Sequence[Path]) -> Iterator[Pixels]:
    """Each readable picture as 8-bit RGB, laid on white."""
    for path in paths:
        try:
            raster = read(path).raster.at_depth(np.uint8)
        except PictureError:
            continue
        yield np.ascontiguousarray(opaque_rgb(raster.channels()))


def checked_rgb(picture: object, source: str) -> Pixels:
    """What a researcher's own function gave, if it is H x W x 3 in eight bits. A PIL image will do."""
    pixels = np.ascontiguousarray(picture)
    if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
        raise OptionError(f"{source} must give H x W x 3 pixels of uint8, not {pixels.shape} of {pixels.dtype}")
    return pixels


def squashed(picture: Pixels, size: tuple[int, int] = ATTACK_SIZE) -> Pixels:
    """`picture` at one `size`, so that changes can be moved between pictures."""
    shrinks = picture.shape[0] * picture.shape[1] > 2 * size[0] * size[1]
    return cv2.resize(picture, size[::-1], interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LANCZOS4)


def bench_key(number: int) -> Key:
    """A public key-for-measuring, so that a run can be repeated."""
    return Key(hashlib.sha256(b"underprint bench %d" % number).digest())


def marked_or_none(picture: Pixels, key: Key, payload: Payload | None) -> Pixels | None:
    """`picture` with a default mark, or None if it cannot hold one."""
    try:
        return mark(picture, key, payload=payload)
    except CapacityError:
        return None
