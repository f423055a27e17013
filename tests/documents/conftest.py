"""Small documents, made as their writers make them."""

import io
import zipfile
import zlib
from importlib import resources

import numpy as np
import pikepdf
import pytest
from pikepdf import Dictionary, Name
from PIL import Image


class Maker:
    @staticmethod
    def file(pixels, format="JPEG", **options):
        file = io.BytesIO()
        (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(file, format, **options)
        return file.getvalue()

    @staticmethod
    def zip(members, compression=zipfile.ZIP_DEFLATED):
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w", compression) as archive:
            for name, data in members.items():
                archive.writestr(name, data)
        return file.getvalue()

    @staticmethod
    def image(pdf, pixels, *, jpeg=False, **entries):
        pixels = np.atleast_3d(pixels)
        height, width, channels = pixels.shape
        space = {1: Name.DeviceGray, 3: Name.DeviceRGB, 4: Name.DeviceCMYK}[channels]
        entries = {"ColorSpace": space, "BitsPerComponent": 8} | entries
        data = Maker.file(pixels.squeeze(), quality=92) if jpeg else zlib.compress(pixels.tobytes(), 1)
        coding = Name.DCTDecode if jpeg else Name.FlateDecode
        return pdf.make_stream(
            data, Type=Name.XObject, Subtype=Name.Image, Width=width, Height=height, Filter=coding, **entries
        )

    @staticmethod
    def page(pdf, *placed, content=b""):
        """`placed` are an image with its left, bottom, width and height."""
        page = pdf.add_blank_page()
        font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
        images = {f"/I{number}": image for number, (image, *_) in enumerate(placed)}
        page.Resources = Dictionary(XObject=Dictionary(images), Font=Dictionary(F=font))
        for number, (_, left, bottom, width, height) in enumerate(placed):
            content += f" q {width} 0 0 {height} {left} {bottom} cm /I{number} Do Q".encode()
        page.Contents = pdf.make_stream(content + b" BT /F 12 Tf 50 760 Td (Proof sheet) Tj ET")
        return page

    @staticmethod
    def strips(pdf, pixels, rows):
        parts = [(top, pixels[top : top + rows]) for top in range(0, len(pixels), rows)]
        return [(Maker.image(pdf, part), 50, 700 - top - len(part), part.shape[1], len(part)) for top, part in parts]

    @staticmethod
    def saved(pdf, **options):
        file = io.BytesIO()
        pdf.save(file, **options)
        return file.getvalue()


@pytest.fixture(scope="session")
def make():
    return Maker


@pytest.fixture
def pdf():
    return pikepdf.new()


@pytest.fixture(scope="session")
def photo():
    with Image.open(io.BytesIO((resources.files("underprint") / "demo" / "coffee.jpg").read_bytes())) as image:
        return np.asarray(image.resize((360, 240)))


@pytest.fixture(scope="session")
def second_photo(other_photo):
    return np.asarray(Image.open(io.BytesIO(other_photo)).resize((288, 288)))
