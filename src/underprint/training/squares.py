"""The pictures in a folder, as RGB squares. This much needs no PyTorch."""

from __future__ import annotations

import random
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from underprint import pictures
from underprint.batch.walk import find_pictures
from underprint.errors import OptionError, PictureError
from underprint.hiding.contents import secret_pixels
from underprint.pictures import Pixels, StrPath
from underprint.pictures.operations import opaque_rgb

SMALLEST_VIEW = 0.6  # of each side


def picture_files(folder: StrPath) -> list[Path]:
    if not Path(folder).is_dir():
        raise OptionError(f"{folder} is not a folder")
    return list(find_pictures([Path(folder)]).pictures)


def load_squares(files: Iterable[Path], side: int, *, views: int = 1, limit: int | None = None) -> list[Pixels]:
    """Each picture squashed whole to side x side x 3, then `views` - 1 random parts of it; until there are `limit`."""
    squares: list[Pixels] = []
    draw = random.Random(0)
    for path in tqdm(files, "loading", unit=" pictures", disable=None, leave=False):
        try:
            pixels = secret_pixels(pictures.read(path).raster)
        except PictureError:
            continue  # a large collection always has a few broken files
        image = Image.fromarray(opaque_rgb(pixels))
        boxes = [None, *(_random_box(*image.size, draw) for _ in range(views - 1))]
        squares += [np.asarray(image.resize((side, side), Image.Resampling.BILINEAR, box)) for box in boxes]
        if limit is not None and len(squares) >= limit:
            break
    return squares


def _random_box(width: int, height: int, draw: random.Random) -> tuple[float, float, float, float]:
    across, down = (length * draw.uniform(SMALLEST_VIEW, 1) for length in (width, height))
    left, top = draw.uniform(0, width - across), draw.uniform(0, height - down)
    return left, top, min(width, left + across), min(height, top + down)
