"""A simulated photo of a picture on a screen. It shares nothing with the distortion that `udh-screen` is trained on."""

from __future__ import annotations

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from underprint.pictures import Pixels, quantised
from underprint.pictures.operations import resized, through_jpeg

PHOTO_SIZE = (480, 640)
MAX_TILT = 45
_FOCAL_PIXELS = 700


def photograph(picture: Pixels, room: Pixels, draw: np.random.Generator, tilt: float | None = None) -> Pixels:
    """`picture` on a screen that is turned `tilt` degrees from the camera, about any axis, in front of `room`."""
    tilt = draw.uniform(0, MAX_TILT) if tilt is None else tilt
    height, width = picture.shape[:2]
    x, y = _screen_positions(width / height, tilt, draw)
    shown = cv2.remap(picture, x * width - 0.5, y * height - 0.5, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    light = (shown / 255) ** draw.uniform(1.9, 2.6) * _subpixels(x, y, draw)
    # A panel dims towards its far side, and reflects some of the room.
    light = light * (1 - 0.4 * tilt / MAX_TILT * x[..., None]) + draw.uniform(0, 0.03)
    outside = np.maximum(abs(x - 0.5), abs(y - 0.5))[..., None] - 0.5
    surround = np.where(outside < draw.uniform(0, 0.08), 0.01, 0.6 * (resized(room, PHOTO_SIZE) / 255) ** 2.2)
    scene = cv2.GaussianBlur(np.where(outside < 0, light, surround), (0, 0), draw.uniform(0.5, 1.8))

    crosstalk = np.eye(3) + draw.uniform(0, 0.12, (3, 3))
    colour = crosstalk / crosstalk.sum(1, keepdims=True) * draw.uniform(0.85, 1.15, (3, 1))
    exposed = (scene @ colour.T * draw.uniform(0.7, 1.2)).clip(0)
    noisy = exposed + draw.normal(size=exposed.shape) * np.sqrt(exposed * 2e-4 + 1e-6)
    photo = quantised(255 * noisy.clip(0) ** (1 / draw.uniform(2, 2.4)), np.uint8)
    return through_jpeg(photo, int(draw.integers(60, 91)))


def _screen_positions(aspect: float, tilt: float, draw: np.random.Generator) -> tuple[Pixels, Pixels]:
    """Where on the picture, from 0 to 1 across and down, each pixel of a pinhole camera looks."""
    axis = draw.uniform(0, 2 * np.pi)
    roll = Rotation.from_rotvec([0, 0, draw.uniform(-10, 10)], degrees=True)
    pose = (roll * Rotation.from_rotvec(tilt * np.array([np.cos(axis), np.sin(axis), 0]), degrees=True)).as_matrix()
    height = draw.uniform(0.45, 0.8) * min(PHOTO_SIZE[0], PHOTO_SIZE[1] / aspect)
    across, down = pose[:, 0] * height * aspect, pose[:, 1] * height
    centre = np.array([*draw.uniform(-40, 40, 2), _FOCAL_PIXELS])
    rows, columns = np.indices(PHOTO_SIZE) - np.reshape(PHOTO_SIZE, (2, 1, 1)) / 2
    rays = np.dstack([columns, rows, np.full(PHOTO_SIZE, _FOCAL_PIXELS)])
    hits = (rays @ np.linalg.inv(np.column_stack([across, down, centre - (across + down) / 2])).T).astype(np.float32)
    return hits[..., 0] / hits[..., 2], hits[..., 1] / hits[..., 2]


def _subpixels(x: Pixels, y: Pixels, draw: np.random.Generator) -> Pixels:
    """Red, green and blue stripes and dark rows, about as fine as the camera's pixels, so that they alias as moire."""
    pitch = draw.uniform(250, 450)
    stripes = np.cos(2 * np.pi * (pitch * x[..., None] - np.arange(3) / 3))
    pattern: Pixels = 1 + draw.uniform(0.05, 0.2) * (stripes + np.cos(2 * np.pi * pitch * y[..., None]) / 2)
    return pattern
