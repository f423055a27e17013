"""Version 1 of the mark. These pictures must stay readable for good; never make them again."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import fft, ndimage, signal

import underprint as up
from underprint.watermark.instant.format.signatures import Signatures
from underprint.watermark.payload import pack

FOLDER = Path(__file__).parent / "vectors"
VECTORS = json.loads((FOLDER / "vectors.json").read_text())


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["file"])
def test_a_stored_picture_reads(key, stranger, vector):
    result = up.detect(FOLDER / vector["file"], key)
    assert (result.found, repr(result.payload)) == (vector["found"], vector["payload"])
    assert result.log10_p <= 0.8 * vector["log10_p"]
    assert not up.detect(FOLDER / vector["file"], stranger).found


def test_the_signature_in_the_format_page(key):
    signs = Signatures(key).of(pack("order-42"), 2)
    assert np.array_equal(signs, specified_signature(key, b"order-42", kind=1, tier=2))
    digest = hashlib.sha256(np.packbits(signs < 0)).hexdigest()
    assert digest in (Path(__file__).parents[2] / "docs/mark-format.md").read_text()


def test_a_reader_written_from_the_format_page_alone(key):
    image = Image.open(FOLDER / "tier2-text.jpg").convert("F")
    scale = 384 / np.sqrt(image.width * image.height)
    plane = np.asarray(image.resize((round(image.width * scale), round(image.height * scale)), Image.LANCZOS), float)
    output = specified_output(key, plane)
    assert abs(output @ specified_signature(key, b"order-42", kind=1, tier=2)) / np.linalg.norm(output) > 20


def band(side, low, high):
    v, u = np.indices((side, side))
    return (low**2 <= u * u + v * v) & (u * u + v * v < high**2)


def signs(key, name, count, index=0):
    stream = key.stream(f"mark/{name}", count, bytes([index]))
    return 1 - 2 * np.unpackbits(np.frombuffer(stream, np.uint8))[:count].astype(int)


def secret_filter(key, name, index, inside):
    grid = np.zeros(inside.shape)
    grid[inside] = signs(key, name, inside.sum(), index) / np.sqrt(inside.sum())
    return fft.idctn(grid, norm="ortho")


def specified_signature(key, payload, kind, tier):
    n, count = len(payload), int(band(69, 11, 41).sum())
    plain = int.from_bytes(payload) * 32 + kind * 8 + tier
    check = key.stream("mark/check", 5, plain.to_bytes(n + 1))
    pad = int.from_bytes(key.stream("mark/pad", n + 1, bytes([n]) + check)) % 2 ** (8 * n + 5)
    bits = f"{plain ^ pad:0{8 * n + 5}b}{int.from_bytes(check):040b}" + "0" * 8
    registers = [int(bits[max(0, t - 8) : t + 1], 2) for t in range(len(bits))]
    slots = [(-1) ** (row & column).bit_count() for row in (tier, n - 1) for column in range(64)]
    steps = [j * len(bits) // (count - 128) for j in range(count - 128)]
    generators = (0o557, 0o663, 0o711, 0o765, 0o671, 0o513, 0o473, 0o561)
    slots += [(-1) ** (registers[t] & generators[(j - steps.index(t)) % 8]).bit_count() for j, t in enumerate(steps)]
    order = np.argsort(np.frombuffer(key.stream("mark/slots", 8 * count), ">u8"), kind="stable")
    signature = np.zeros(count)
    signature[order] = slots * signs(key, "carrier", count)
    return signature


def specified_output(key, plane):
    blur = ndimage.gaussian_filter
    detail = blur(plane, 0.75) - blur(plane, 1.7 * 0.75)

    def d(values, axis):
        return ndimage.correlate1d(values, np.array([1, -8, 0, 8, -1]) / 12, axis)

    x, y = d(detail, 1), d(detail, 0)
    xx, xy, yy = (blur(product, 2.6) for product in (x * x, x * y, y * y))
    slack = 0.05 * (xx + yy) + 0.31**2
    total = xx + yy + 2 * slack
    along = -d(((yy + slack) * x - xy * y) / total, 1) - d(((xx + slack) * y - xy * x) / total, 0)
    energy = blur(along * along, 2.6)
    spectrum = fft.fft2(along / np.sqrt(energy * (1 + energy / 10**2) + 0.31**2 / 4))
    power = ndimage.uniform_filter(abs(spectrum) ** 2, 30, mode="wrap")
    texture = fft.ifft2(spectrum / np.sqrt(power + 0.3 * power.mean())).real

    product = np.ones_like(plane)
    for index in range(2):
        filtered = signal.fftconvolve(texture, secret_filter(key, "hidden", index, band(33, 5, 16)), "same")
        product *= np.tanh(0.6 * filtered / np.sqrt(np.mean(filtered**2)))
    shapes = blur(plane, 3.2)
    shapes -= blur(shapes, 18)
    strength = blur(shapes * shapes, 18)
    product *= strength**2 / (strength**2 + 10**4)
    for index in range(4):
        taps = np.zeros((37, 37))
        taps[::6, ::6] = secret_filter(key, "anchor", index, band(7, 2, 6))
        product *= np.tanh(4 * signal.correlate(shapes, taps, "same") / np.sqrt(strength + 0.25))

    lags = signal.correlate(product, texture)[plane.shape[0] - 35 :, plane.shape[1] - 35 :][:69, :69]
    return fft.dctn(lags, norm="ortho")[band(69, 11, 41)]
