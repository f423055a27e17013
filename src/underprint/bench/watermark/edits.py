"""What happens to published pictures. Each edit takes 8-bit RGB and a generator for its random choices."""

from __future__ import annotations

import functools
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from underprint.bench.udh.camera import photograph
from underprint.bench.watermark.common import squashed
from underprint.pictures import Pixels, Raster, quantised, read
from underprint.pictures.pillow_images import saved

Edit = Callable[[Pixels, Generator], Pixels]


def unedited(picture: Pixels, _: Generator) -> Pixels:
    return picture


def chain(*edits: Edit) -> Edit:
    return lambda picture, draw: functools.reduce(lambda edited, edit: edit(edited, draw), edits, picture)


def compress(quality: int, format: str = "JPEG") -> Edit:
    return lambda picture, _: read(saved(Raster(picture), format, quality=quality)).raster.colour


def resized(picture: Pixels, across: float, down: float) -> Pixels:
    size = max(1, round(picture.shape[1] * across)), max(1, round(picture.shape[0] * down))
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if across * down < 1 else cv2.INTER_CUBIC)


def fitted(picture: Pixels, longest_side: int, most: float = 1) -> Pixels:
    factor = min(most, longest_side / max(picture.shape))
    return resized(picture, factor, factor)


def resize(factor: float) -> Edit:
    return lambda picture, _: resized(picture, factor, factor)


def stretch(least: float, most: float) -> Edit:
    return lambda picture, draw: resized(picture, float(np.exp(draw.uniform(np.log(least), np.log(most)))), 1)


def crop(area: float) -> Edit:
    def edit(picture: Pixels, draw: Generator) -> Pixels:
        height, width = (max(1, round(n * area**0.5)) for n in picture.shape[:2])
        top, left = draw.integers((picture.shape[0] - height + 1, picture.shape[1] - width + 1))
        return picture[top : top + height, left : left + width]

    return edit


def turn(most_degrees: float, least_degrees: float | None = None, *, ground: int = 0) -> Edit:
    def edit(picture: Pixels, draw: Generator) -> Pixels:
        height, width = picture.shape[:2]
        degrees = draw.uniform(-most_degrees if least_degrees is None else least_degrees, most_degrees)
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
        return cv2.warpAffine(picture, matrix, (width, height), flags=cv2.INTER_CUBIC, borderValue=(ground,) * 3)

    return edit


def tilt(most_shift: float) -> Edit:
    """Perspective: each corner moves inwards by up to `most_shift` of the sides."""

    def edit(picture: Pixels, draw: Generator) -> Pixels:
        size, square = picture.shape[1::-1], np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
        moved = np.abs(square - draw.uniform(0, most_shift, (4, 2)))
        matrix = cv2.getPerspectiveTransform(*((points * size).astype(np.float32) for points in (moved, square)))
        return cv2.warpPerspective(picture, matrix, size, flags=cv2.INTER_CUBIC)

    return edit


def wobble(pixels: float, smoothness: float) -> Edit:
    """A random warp of `pixels` root mean square, which varies over about `smoothness` pixels."""

    def edit(picture: Pixels, draw: Generator) -> Pixels:
        y, x = np.indices(picture.shape[:2], np.float32)
        field = cv2.GaussianBlur(draw.standard_normal((*y.shape, 2), np.float32), (0, 0), smoothness)
        field *= pixels / np.sqrt(2 * np.mean(field**2))
        return cv2.remap(picture, x + field[..., 0], y + field[..., 1], cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT)

    return edit


def tone(gain: float, pivot: float) -> Edit:
    return lambda picture, _: quantised((picture - np.float32(pivot)) * gain + pivot, np.uint8)


def noise(levels: float) -> Edit:
    return lambda picture, draw: quantised(picture + levels * draw.standard_normal(picture.shape, np.float32), np.uint8)


def blur(sigma: float) -> Edit:
    return lambda picture, _: cv2.GaussianBlur(picture, (0, 0), sigma)


def caption(picture: Pixels, _: Generator) -> Pixels:
    result, (height, width) = picture.copy(), picture.shape[:2]
    for row in (0.12, 0.9):
        for colour, weight in ((0, 90), (255, 250)):
            corner, thickness = (width // 20, int(height * row)), max(1, width // weight)
            cv2.putText(result, "NOBODY ASKED FIRST", corner, 0, width / 400, (colour,) * 3, thickness, cv2.LINE_AA)
    return result


def printed_page(size: tuple[int, int], draw: Generator, ground: int = 245) -> Pixels:
    """Lines of random words on a pale ground."""
    page = np.full((*size, 3), ground, np.uint8)
    pitch = max(18, size[1] // 45)
    for y in range(pitch, size[0], pitch):
        line = "".join(draw.choice(list("etaoinshrdlucmfw   "), 160))
        cv2.putText(page, line, (5, y), 0, pitch / 36, (25, 25, 25), max(1, pitch // 18), cv2.LINE_AA)
    return page


def collage(size: tuple[int, int], draw: Generator, material: Pixels) -> Pixels:
    """Unmarked photo-like tiles: `material`'s brightness turned over and warped out of all likeness."""
    tiles = [wobble(12, 8)(255 - cv2.resize(material, (256, 192))[:: draw.choice([1, -1])], draw) for _ in range(9)]
    return squashed(np.vstack([np.hstack(tiles[n : n + 3]) for n in (0, 3, 6)]), size)


def inset(share: float, *, among_pictures: bool = False) -> Edit:
    """The picture fills `share` of a page of print, or of a collage."""

    def edit(picture: Pixels, draw: Generator) -> Pixels:
        picture = fitted(picture, 900, 0.8)
        height, width = picture.shape[:2]
        size = round(height / share**0.5), round(width / share**0.5)
        page = collage(size, draw, picture) if among_pictures else printed_page(size, draw)
        top, left = draw.integers((size[0] - height + 1, size[1] - width + 1))
        page[top : top + height, left : left + width] = picture
        return compress(80)(page, draw)

    return edit


def screen_photo(most_tilt: float) -> Edit:
    """A simulated 640 x 480 photo of the picture on a screen, with blur, moire, noise and JPEG."""
    return lambda picture, draw: photograph(
        fitted(picture, 640), printed_page((480, 640), draw), draw, draw.uniform(0, most_tilt)
    )


GROUPS: dict[str, dict[str, Edit]] = {
    "everyday": {
        "none": unedited,
        "JPEG 50": compress(50),
        "WebP 75": compress(75, "WEBP"),
        "upload": chain(lambda picture, _: fitted(picture, 1080, 0.9), compress(75)),
        "half size": resize(0.5),
        "stretch 1.1 to 1.4": stretch(1.1, 1.4),
        "crop to 50%": crop(0.5),
        "crop to 25%": crop(0.25),
        "quarter turn": lambda picture, _: np.rot90(picture),
        "turn up to 45": turn(45),
        "mirror": lambda picture, _: picture[:, ::-1],
        "grey": lambda picture, _: np.dstack([cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)] * 3),
        "contrast 1.5": tone(1.5, 118),
        "caption": caption,
        "screenshot": inset(0.4),
    },
    "hard": {
        "JPEG 20": compress(20),
        "third size": resize(1 / 3),
        "crop to 10%": crop(0.1),
        "noise 13": noise(13),
        "blur 2": blur(2),
        "perspective 10%": tilt(0.1),
        "JPEG 40, crop, darken": chain(compress(40), crop(0.5), tone(0.5, 0)),
        "crop, resize, JPEG 60": chain(crop(0.5), resize(0.7), compress(60)),
        "turn, crop, resize, JPEG 60": chain(turn(10), crop(0.5), resize(0.7), compress(60)),
    },
    "range": {
        "any angle, mirrored": chain(lambda picture, _: picture[:, ::-1], turn(180)),
        "aspect 0.6 to 1.7": stretch(0.6, 1.7),
        "any angle, then any aspect": chain(turn(180), stretch(0.6, 1.7)),
        "perspective 20%": tilt(0.2),
        "a tenth of a page": inset(0.1),
        "a tenth of a collage": inset(0.1, among_pictures=True),
        "photo of a screen, tilted up to 15": screen_photo(15),
        "photo of a screen, tilted up to 45": screen_photo(45),
    },
}
