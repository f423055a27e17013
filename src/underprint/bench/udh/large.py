"""Hiding in photos of 2048 pixels: `robust` through what a chat app does, and every method's speed."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice, product
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from PIL import Image

from underprint import pictures
from underprint.bench.tables import Table
from underprint.errors import NothingHiddenError, PictureError
from underprint.hiding import METHODS, hide, reveal
from underprint.hiding.contents import secret_pixels
from underprint.keys import Key
from underprint.pictures import Pixels
from underprint.pictures.operations import opaque_rgb, through_jpeg
from underprint.workflows.hide import hide_bytes
from underprint.workflows.reveal import reveal_bytes

SIDE = 2048

_Result = TypeVar("_Result")
_Resize = Callable[[Pixels, tuple[int, int]], Pixels]


def _by_pillow(resampling: Image.Resampling, pixels: Pixels, size: tuple[int, int]) -> Pixels:
    return np.asarray(Image.fromarray(pixels).resize(size, resampling))


def _by_opencv(interpolation: int, pixels: Pixels, size: tuple[int, int]) -> Pixels:
    return cv2.resize(pixels, size, interpolation=interpolation)


_FILTERS: dict[str, _Resize] = {
    "Lanczos": partial(_by_pillow, Image.Resampling.LANCZOS),
    "Bicubic": partial(_by_pillow, Image.Resampling.BICUBIC),
    "Bilinear": partial(_by_pillow, Image.Resampling.BILINEAR),
    "Box": partial(_by_pillow, Image.Resampling.BOX),
    "Area": partial(_by_opencv, cv2.INTER_AREA),
    "Bilinear, aliased": partial(_by_opencv, cv2.INTER_LINEAR),
    "Nearest": partial(_by_opencv, cv2.INTER_NEAREST),
}
# The secret's bytes, and the long sides and JPEG qualities that its container goes through.
_TRIALS = {4000: [(1900, 70), (1600, 70), (1280, 70), (1080, 70)], 200: [(800, 50), (480, 50)]}
_UNMEASURED = f"No picture here has a side of {SIDE} pixels or more."


class LargeBench:
    def __init__(self, files: Sequence[Path], limit: int | None = None) -> None:
        self.files, self.limit = files, limit

    def messenger(self) -> Table:
        title, draw = "`robust` through a resize and JPEG", np.random.default_rng(0)
        if not self._photos:
            return Table(title, [], [], _UNMEASURED)
        rows, wrong = [], 0
        for length, edits in _TRIALS.items():
            exact, scores = np.zeros((len(edits), len(_FILTERS))), []
            for photo in self._photos:
                key, secret = Key(draw.bytes(32)), draw.bytes(length)
                container = hide(photo, secret, key, "robust")
                scores.append(cv2.PSNR(container, photo))
                for (row, (side, quality)), (column, resize) in product(enumerate(edits), enumerate(_FILTERS.values())):
                    revealed = _revealed(through_jpeg(_scaled(container, side, resize), quality), key)
                    exact[row, column] += revealed == secret
                    wrong += revealed not in (secret, None)
            rows += [
                [length, float(np.mean(scores)), min(scores), *edit, *(int(count) for count in counts)]
                for edit, counts in zip(edits, exact, strict=True)
            ]
        columns = ["Bytes", "Mean PSNR", "Least PSNR", "Long side", "JPEG", *_FILTERS]
        note = f"Each filter's column counts the exact secrets, of {len(self._photos)}. Wrong secrets: {wrong}."
        return Table(title, columns, rows, note)

    def speed(self) -> Table:
        title, key = f"Speed at {SIDE} pixels, from file to file", Key(bytes(32))
        if not self._photos:
            return Table(title, [], [], _UNMEASURED)
        cover, picture = (pictures.encode(None, photo, "JPEG") for photo in (self._photos[0], self._photos[-1]))
        secrets = {"4,000 bytes": np.random.default_rng(0).bytes(4000), "a photo": picture}
        jobs = [("robust", "4,000 bytes", "JPEG"), ("robust", "a photo", "JPEG")]
        rows: list[list[object]] = []
        for method, secret, format in jobs + [(method, "a photo", "PNG") for method in METHODS if method != "robust"]:
            container, hiding = _timed(
                partial(hide_bytes, cover, secrets[secret], key=key, method=method, format=format)
            )
            revealing = _timed(partial(reveal_bytes, container.data, keys=[key]))[1]
            rows.append([f"`{method}`", secret, format, hiding, revealing])
        return Table(title, ["Method", "Secret", "Container", "`hide`, s", "`reveal`, s"], rows)

    @cached_property
    def _photos(self) -> list[Pixels]:
        return list(islice(_large_photos(self.files), self.limit))


def _large_photos(files: Sequence[Path]) -> Iterator[Pixels]:
    for path in files:
        try:
            pixels = opaque_rgb(secret_pixels(pictures.read(path).raster))
        except PictureError:
            continue
        if max(pixels.shape) >= SIDE:
            yield _scaled(pixels, SIDE, _FILTERS["Lanczos"])


def _scaled(pixels: Pixels, side: int, resize: _Resize) -> Pixels:
    height, width = (round(length * side / max(pixels.shape)) for length in pixels.shape[:2])
    return resize(pixels, (width, height))


def _revealed(container: Pixels, key: Key) -> object:
    try:
        return reveal(container, key)
    except NothingHiddenError:
        return None


def _timed(call: Callable[[], _Result]) -> tuple[_Result, float]:
    """The result, and the processor time of a second call, by which every library is loaded."""
    call()
    start = time.process_time()
    return call(), time.process_time() - start
