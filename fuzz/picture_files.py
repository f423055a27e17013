"""Feeds picture files, bent by atheris, to Underprint's own parsers: `python fuzz/picture_files.py -max_total_time=60`.

A finding is a crash, an error other than PictureError, or an input that goes past the cap on time or memory. It is
saved as crash-*, timeout-* or oom-*; give that file as the only argument to run it again.
"""

import contextlib
import io
import sys
import tempfile
from pathlib import Path

import atheris
import numpy as np
from PIL import Image, ImageCms

with atheris.instrument_imports(include=["underprint"]):
    from underprint import pictures
    from underprint.errors import PictureError
    from underprint.pictures.formats import avif, bmp, gif, heic, jpeg, jxl, png, tiff, webp  # noqa: F401

CAPS = ["-timeout=5", "-rss_limit_mb=1000", "-max_len=20000"]
MAX_PIXELS = 200_000
XMP = b'<rdf:RDF><rdf:Description a:provenance="https://a"><xmp:Thumbnails>/9j/</xmp:Thumbnails></rdf:RDF>'


def try_file(data):
    with contextlib.suppress(PictureError):
        pictures.read_for_detection(data, 1000, max_pixels=MAX_PIXELS)
    with contextlib.suppress(PictureError):
        picture = pictures.read(data, max_pixels=MAX_PIXELS)
        format = ("JPEG", "PNG", "TIFF", "GIF", "BMP")[len(data) % 5]
        pictures.check_losses(picture, "JXL", allow_loss=True)
        pictures.check_losses(picture, format, allow_loss=True)
        pictures.encode(picture, picture.raster.colour, format)


def seeds():
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (16, 24, 3), dtype=np.uint8))
    exif = Image.Exif()
    exif.update({274: 6, 315: "Anna"})
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    described = {"exif": exif, "xmp": XMP, "icc_profile": profile, "comment": b"a note"}
    frames = {"save_all": True, "append_images": [image]}
    for format, options in [
        ("JPEG", {"progressive": True}),
        ("JPEG", {"restart_marker_blocks": 1}),
        ("TIFF", {"compression": "jpeg"}),
        *((format, frames) for format in ("MPO", "PNG", "GIF", "WEBP", "TIFF")),
    ]:
        buffer = io.BytesIO()
        image.save(buffer, format, **(described | options if format != "TIFF" else options))
        yield buffer.getvalue()
        picture = pictures.read(buffer.getvalue())
        if format == "MPO":
            for target in ("PNG", "TIFF", "BMP", "GIF", "AVIF", "JXL"):
                yield pictures.encode(picture, picture.raster.colour, target)
    yield (Path(__file__).parents[1] / "tests" / "pictures" / "fixtures" / "turned.heic").read_bytes()


if __name__ == "__main__":
    arguments = sys.argv[1:]
    if all(argument.startswith("-") for argument in arguments):
        corpus = Path(tempfile.mkdtemp(prefix="underprint-fuzz-"))
        for number, seed in enumerate(seeds()):
            (corpus / str(number)).write_bytes(seed)
        arguments.append(str(corpus))
    atheris.Setup([sys.argv[0], *CAPS, *arguments], try_file)
    atheris.Fuzz()
