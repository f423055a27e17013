"""The whole job on one bundled photo: make a key, mark, edit, and find the mark again."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import resources

import cv2

from underprint.keys import Key
from underprint.pictures import Pixels, read
from underprint.pictures.operations import through_jpeg
from underprint.watermark.api import detect, mark
from underprint.watermark.evidence_map import mark_map
from underprint.watermark.luma import psnr_between
from underprint.watermark.results import Detection

PAYLOAD = "order-42"
CREDIT = "Photo: Rachel Michetti, CC0"
ROTATION, KEPT_SIDE, JPEG_QUALITY = 12, 0.72, 60
EDITS = f"turned {ROTATION} degrees, cropped to {KEPT_SIDE**2:.0%}, saved as JPEG at quality {JPEG_QUALITY}"


@dataclass(frozen=True)
class Story:
    """Each step's picture and result."""

    key: Key
    original: Pixels
    marked: Pixels
    psnr: float
    edited: Pixels
    where: Pixels
    in_edited: Detection
    in_original: Detection


def play(key: Key) -> Story:
    original = read((resources.files(__name__) / "coffee.jpg").read_bytes()).raster.colour
    marked = mark(original, key, payload=PAYLOAD)
    edited = _edited(marked)
    psnr = psnr_between(original, marked)
    return Story(key, original, marked, psnr, edited, mark_map(edited, key), detect(edited, key), detect(original, key))


def _edited(picture: Pixels) -> Pixels:
    height, width = picture.shape[:2]
    kept = round(width * KEPT_SIDE), round(height * KEPT_SIDE)
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), ROTATION, 1)
    turn[:, 2] -= (width - kept[0]) / 2, (height - kept[1]) / 2
    cropped = cv2.warpAffine(picture, turn, kept, flags=cv2.INTER_CUBIC)
    return through_jpeg(cropped, JPEG_QUALITY)
