"""Where stolen pictures turn up: photographed, printed, under headlines and in feeds. Every camera is simulated."""

from __future__ import annotations

import functools
import importlib

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageOps
from scipy.spatial.transform import Rotation

from underprint.bench.watermark.edits import Edit, chain, compress, fitted, printed_page, tilt, tone, turn
from underprint.pictures import Pixels, quantised

_SHOT = 1600, 1200  # across and down, as are all sizes here
_FOCAL_PIXELS = 1300
_GAMMA = 2.2
_LEVELS = np.arange(256, dtype=np.float32) / 255

_SCREEN_SIDE = 900
_PRINT_SIDE = 2800  # about four pixels to each of 700 dots
_INK_WAVES = ((4 / 17, 1 / 17), (1 / 17, 4 / 17), (1 / 4, 0))  # cycles a pixel: 14, 76 and 0 degrees
_INK_PERIOD = 68

_PHONE, _PROFILE_TILE, _PROFILE_GAP, _PROFILE_TOP = (1170, 2532), 386, 6, 800


def bystander(size: tuple[int, int], draw: Generator) -> Pixels:
    """An unmarked photo, to lie beside or behind the marked one."""
    photos = _sample_photos()
    return filled(photos[draw.integers(len(photos))][:, :: draw.choice([1, -1])], size)


@functools.cache
def _sample_photos() -> list[Pixels]:
    data = importlib.import_module("skimage.data")
    colour = [data.astronaut(), data.chelsea(), data.coffee(), data.rocket(), data.immunohistochemistry()]
    return [*colour, data.stereo_motorcycle()[0], np.dstack([data.grass()] * 3)]


def filled(picture: Pixels, size: tuple[int, int]) -> Pixels:
    """The middle of `picture`, cropped and resized to fill `size`."""
    return np.array(ImageOps.fit(Image.fromarray(picture), size, Image.Resampling.LANCZOS))


def paste(page: Pixels, picture: Pixels, left: int, top: int) -> None:
    page[top : top + picture.shape[0], left : left + picture.shape[1]] = picture


def _on_page(picture: Pixels, side: int, draw: Generator) -> Pixels:
    """The picture with this longer side, in a white margin with lines of print at its foot."""
    picture = fitted(picture, side, np.inf)
    margin = round(picture.shape[1] * draw.uniform(0.04, 0.2)) + 1
    page = cv2.copyMakeBorder(picture, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    paste(page, printed_page((margin, picture.shape[1]), draw, ground=255), margin, margin + picture.shape[0])
    return page


def _displayed(picture: Pixels, draw: Generator) -> Pixels:
    """The light from a screen whose pixels are each three coloured stripes with a dim lower edge."""
    light = cv2.LUT(_on_page(picture, _SCREEN_SIDE, draw), _LEVELS**_GAMMA)
    cell = np.multiply.outer(np.array([3.2, 3.2, 1.6], np.float32), np.eye(3, dtype=np.float32))
    return np.asarray(light[:, None, :, None] * cell[:, None]).reshape(3 * len(light), -1, 3)


def _printed(picture: Pixels, draw: Generator) -> Pixels:
    """The light from a halftone print in three inks, whose dots spread a little."""
    tones = cv2.LUT(_on_page(picture, _PRINT_SIDE, draw), quantised(255 * _LEVELS**1.15, np.uint8))
    y, x = 2 * np.pi * np.indices((_INK_PERIOD, _INK_PERIOD))
    dots = np.dstack([np.cos(a * x + b * y) + np.cos(a * y - b * x) for a, b in _INK_WAVES])
    height, width = tones.shape[:2]
    repeats = height // _INK_PERIOD + 1, width // _INK_PERIOD + 1, 1
    thresholds = np.tile(quantised(127.5 + 58 * dots, np.uint8), repeats)[:height, :width]
    bare_paper = cv2.GaussianBlur(cv2.addWeighted(tones, 4, thresholds, -4, 127.5), (0, 0), 0.8)
    return cv2.LUT(bare_paper, 0.03 + 0.87 * _LEVELS**2)


def _photographed(light: Pixels, draw: Generator, most_tilt: float, most_curl: float = 0) -> Pixels:
    """A handheld photo of a sheet that gives off `light`, from 0 to 1, with a dim room behind it."""
    height, width = light.shape[:2]
    zoom = draw.uniform(0.6, 0.95) * min(_SHOT[0] / width, _SHOT[1] / height)
    lean = draw.uniform(0, most_tilt) * np.exp(2j * np.pi * draw.random())
    turns = Rotation.from_rotvec([[0, 0, draw.uniform(-12, 12)], [lean.real, lean.imag, 0]], degrees=True)
    across, down = zoom * (turns[0] * turns[1]).as_matrix().T[:2]
    corner = np.array([*draw.uniform(-60, 60, 2), _FOCAL_PIXELS]) - (across * width + down * height) / 2
    lens = np.array([[_FOCAL_PIXELS, 0, _SHOT[0] / 2], [0, _FOCAL_PIXELS, _SHOT[1] / 2], [0, 0, 1]])
    pixels = np.dstack(np.meshgrid(*(np.arange(length, dtype=np.float32) for length in _SHOT)))
    places = cv2.perspectiveTransform(pixels, np.linalg.inv(lens @ np.column_stack([across, down, corner])))
    x, y = cv2.split(places)
    y += draw.uniform(0, most_curl) * height * np.sin(x * (np.pi / width))
    sheet = cv2.remap(cv2.GaussianBlur(light, (0, 0), 0.4 / zoom), x, y, cv2.INTER_LINEAR)
    on_sheet = (x >= 0) & (x <= width - 1) & (y >= 0) & (y <= height - 1)
    scene = np.where(on_sheet[..., None], sheet, cv2.LUT(bystander(_SHOT, draw), 0.4 * _LEVELS**_GAMMA))

    shade = np.outer(np.linspace(1, draw.uniform(0.6, 1), _SHOT[0]), draw.uniform(0.85, 1.1, 3)).astype(np.float32)
    exposure = cv2.GaussianBlur(scene, (0, 0), draw.uniform(0.7, 1.5)) * shade + 0.01
    exposure += 0.01 * np.sqrt(exposure) * draw.standard_normal(exposure.shape, np.float32)
    return compress(85)(_encoded(exposure, draw.uniform(2, 2.4)), draw)


def _encoded(light: Pixels, gamma: float) -> Pixels:
    return quantised(255 * light.clip(0, 1) ** (1 / gamma), np.uint8)


def _scanned(picture: Pixels, draw: Generator) -> Pixels:
    crooked = turn(3, ground=255)(_encoded(_printed(picture, draw), _GAMMA), draw)
    return fitted(crooked, 1700)


def _under_headline(picture: Pixels, draw: Generator) -> Pixels:
    banner = Image.fromarray(tone(0.55, 0)(filled(picture, (1600, 700)), draw))
    ImageDraw.Draw(banner).multiline_text(
        (800, 350), "WINTER\nMOVES ON", "white", anchor="mm", align="center", font_size=210, stroke_width=3
    )
    return np.asarray(banner)


def _covered(picture: Pixels, draw: Generator) -> Pixels:
    """Under four other photos of a ninth of its area each, which may overlap."""
    result, size = picture.copy(), (picture.shape[1] // 3, picture.shape[0] // 3)
    for left, top in draw.integers(2 * np.array(size) + 1, size=(4, 2)):
        paste(result, bystander(size, draw), left, top)
    return result


def profile_grid(picture: Pixels, draw: Generator) -> Pixels:
    """A phone's screenshot of twelve square tiles, of which the picture is one."""
    page, size = np.full((*_PHONE[::-1], 3), 255, np.uint8), (_PROFILE_TILE, _PROFILE_TILE)
    tiles = [filled(picture, size), *(bystander(size, draw) for _ in range(11))]
    for place, tile in zip(draw.permutation(len(tiles)), tiles, strict=True):
        top, left = np.multiply(divmod(place, 3), _PROFILE_TILE + _PROFILE_GAP)
        paste(page, tile, left, _PROFILE_TOP + top)
    return compress(90)(page, draw)


thumbnail = chain(lambda picture, _: fitted(picture, 200), compress(85))

WILD: dict[str, Edit] = {
    "photo of a screen": lambda picture, draw: _photographed(_displayed(picture, draw), draw, 35),
    "photo of a print": lambda picture, draw: _photographed(_printed(picture, draw), draw, 25, most_curl=0.015),
    "scan of a print": chain(_scanned, compress(85)),
    "dimmed, under a headline": chain(_under_headline, compress(85)),
    "a third covered": chain(_covered, compress(85)),
    "tile of a profile grid": profile_grid,
    "thumbnail of 200 pixels": thumbnail,
    "perspective 20%": tilt(0.2),
}
