"""Samples that the picture tests share. All are made here, from the demo's photo."""

import io
from importlib import resources

import numpy as np
import pytest
from PIL import Image, ImageCms


@pytest.fixture(scope="session")
def photo():
    """96 x 144 x 3, read-only."""
    with Image.open(resources.files("underprint") / "demo" / "coffee.jpg") as image:
        return np.asarray(image.resize((144, 96), Image.Resampling.LANCZOS))


@pytest.fixture(scope="session")
def profile():
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.fixture(scope="session")
def written():
    """The bytes that Pillow writes for an array or an image."""

    def write(picture, format, **options):
        buffer = io.BytesIO()
        (picture if isinstance(picture, Image.Image) else Image.fromarray(picture)).save(buffer, format, **options)
        return buffer.getvalue()

    return write
