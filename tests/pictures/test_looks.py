"""A copy looks like its source to readers that share no code with ours."""

import io
import json
import shutil
import struct
import subprocess
from dataclasses import replace
from importlib import resources
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageCms

from underprint.errors import PictureError
from underprint.pictures import check_losses, encode, name_for_copy, quantised, read
from underprint.pictures.formats.heif_boxes import Container

from .samples import WRITTEN, error_between, rewritten, tiff, with_chunks, with_properties

HEIC = (Path(__file__).parent / "fixtures" / "turned.heic").read_bytes()
DISPLAY = struct.pack(">8HII", 13250, 34500, 7500, 3000, 34000, 16000, 15635, 16450, 10**7, 50)


def run(program, *arguments, data=None):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    return subprocess.run([program, *map(str, arguments)], input=data, capture_output=True, check=True).stdout


def tags(data, *names):
    (found,) = json.loads(run("exiftool", "-json", "-n", *(f"-{name}" for name in names), "-", data=data))
    return [found.get(name) for name in names]


def shown(copies, folder):
    """Each file, by its format, as ImageMagick shows it in sRGB. It may lack JPEG XL, so FFmpeg decodes that."""
    (folder / "srgb.icc").write_bytes(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    paths = [folder / name_for_copy(Path("copy"), format) for format in copies]
    inputs = []
    for path, data in zip(paths, copies.values(), strict=True):
        path.write_bytes(data)
        if path.suffix == ".jxl":
            path.write_bytes(run("ffmpeg", "-f", "jpegxl_pipe", "-i", path, "-f", "image2pipe", "-c:v", "png", "-"))
            path = f"png:{path}"
        elif path.suffix == ".avif" and (profile := run("exiftool", "-b", "-ICC_Profile", path)):
            (folder / "own.icc").write_bytes(profile)  # ImageMagick 6 overlooks an AVIF's profile
            path.write_bytes(run("convert", path, "-colorspace", "sRGB", "-profile", folder / "own.icc", "tiff:-"))
            path = f"tiff:{path}"
        inputs.append(path)
    run("convert", *inputs, "-profile", folder / "srgb.icc", "-depth", 8, "+adjoin", folder / "shown%d.ppm")
    return {format: np.asarray(Image.open(folder / f"shown{number}.ppm")) for number, format in enumerate(copies)}


def sources(photo, written):
    light = np.where(photo <= 10, photo / 3294.6, ((photo / 255 + 0.055) / 1.055) ** 2.4)
    linear = bytes(imagecodecs.png_encode(quantised(light * 65535, np.uint16)))
    to_p3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])
    p3 = quantised(255 * (1.055 * (light @ to_p3.T) ** (1 / 2.4) - 0.055), np.uint8)
    aperture = (b"clap", struct.pack(">8I", 144, 1, 96, 1, 0, 1, 0, 1))
    framed = np.pad(photo, [(8, 8), (16, 16), (0, 0)])
    narrow = quantised(16 + photo * (219 / 255), np.uint8)
    return {
        "linear PNG": with_chunks(linear, (b"gAMA", (10**5).to_bytes(4))),
        "narrow PNG": with_chunks(written(narrow, "PNG"), (b"cICP", bytes([1, 13, 0, 0]))),
        "P3 PNG": with_chunks(written(p3, "PNG"), (b"cICP", bytes([12, 13, 0, 1]))),
        "cropped AVIF": with_properties(bytes(imagecodecs.avif_encode(framed, 95, speed=10)), aperture),
        "TIFF with a selection": tiff(photo[..., [0, 1, 2, 2]], photometric="rgb", extrasamples=[0]),
    }


@pytest.mark.parametrize(
    "source", [*WRITTEN, "HEIC", "linear PNG", "narrow PNG", "P3 PNG", "cropped AVIF", "TIFF with a selection"]
)
def test_every_pair_of_formats_looks_the_same(photo, written, tmp_path, source):
    made = {"HEIC": HEIC} | sources(photo, written)
    data = made.get(source) or encode(None, photo, source)
    picture = read(data)
    assert picture.raster.alpha is None
    copies = {format: encode(replace(picture, lossy=False), picture.raster.colour, format) for format in WRITTEN}
    if source == "P3 PNG":  # these keep the codes, which ImageMagick does not know
        assert tags(copies.pop("AVIF"), "ColorPrimaries") == [12]
        assert b"cICP\x0c\x0d\0\1" in copies.pop("PNG")
    if source == "linear PNG":  # and this keeps the gamma
        assert tags(copies.pop("PNG"), "Gamma") == [1]
    for format, pixels in shown(copies, tmp_path).items():
        pixels = cv2.resize(pixels, photo.shape[1::-1], interpolation=cv2.INTER_AREA) if source == "HEIC" else pixels
        assert error_between(pixels, photo) < 7, format
        assert np.abs(pixels.mean(axis=(0, 1)) - photo.mean(axis=(0, 1))).max() < 2.5, format


def test_a_tiffs_selection_needs_consent_and_its_alpha_is_found(photo):
    picture = read(tiff(photo[..., [0, 1, 2, 2, 0]], photometric="rgb", extrasamples=[0, 2]))
    assert np.array_equal(picture.raster.alpha, photo[..., 0])
    with pytest.raises(PictureError, match="extra channels"):
        check_losses(picture, "TIFF")


def test_light_levels_are_kept_in_avif_and_png(photo):
    plain = bytes(imagecodecs.avif_encode(photo * np.uint16(4), 90, bitspersample=10, primaries=9, transfer=16))
    data = with_properties(plain, (b"clli", struct.pack(">HH", 1000, 400)), (b"mdcv", DISPLAY), (b"amve", bytes(8)))
    png = rewritten(data, "PNG")
    assert b"cLLI" + struct.pack(">II", 10**7, 4 * 10**6) in png
    assert b"mDCV" + struct.pack(">2H", 34000, 16000) in png
    for copy in (rewritten(data), rewritten(png, "AVIF")):
        assert b"clli" + struct.pack(">HH", 1000, 400) in copy
        assert b"mdcv" + DISPLAY in copy
    assert b"amve" in rewritten(data)


@pytest.mark.parametrize(("chroma", "expected"), [("420", "yuv420p"), ("422", "yuv422p"), ("444", "yuv444p")])
def test_an_avif_keeps_its_chroma(photo, tmp_path, chroma, expected):
    source = bytes(imagecodecs.avif_encode(photo, 70, pixelformat=f"yuv{chroma}"))
    (tmp_path / "a.avif").write_bytes(rewritten(source))
    assert expected in run("ffprobe", "-show_entries", "stream=pix_fmt", tmp_path / "a.avif").decode()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "AVIF", "TIFF", "BMP", "GIF"])
def test_pixels_that_are_not_square_keep_their_shape(photo, written, format):
    data = rewritten(written(photo, "TIFF", dpi=(200, 100)), format)
    assert read(rewritten(data)).metadata.pixel_aspect == pytest.approx(0.5, abs=0.01)
    with pytest.raises(PictureError, match="not square"):
        check_losses(read(data), "WEBP")


def test_a_cameras_adobe_rgb_gets_a_profile_in_another_format(photo, written):
    exif = Image.Exif()
    exif.get_ifd(34665).update({40961: 65535, 40965: {1: "R03"}})
    data = written(photo, "JPEG", exif=exif)
    (green,) = tags(rewritten(data, "WEBP"), "GreenMatrixColumn")
    assert [float(value) for value in green.split()] == pytest.approx([0.2053, 0.6257, 0.0609], abs=0.001)
    assert not read(rewritten(data)).metadata.icc


def test_an_iphones_gain_map_goes_into_the_jpeg():
    container = Container.parse(HEIC)
    picture = container.items[container.primary]
    kind = (b"auxC", bytes(4) + b"urn:com:apple:photo:2020:aux:hdrgainmap\0")
    layer = replace(picture, properties=[*picture.properties, kind], references={b"auxl": [container.primary]})
    container.items[99] = layer
    data = container.to_bytes(b"heicmif1")
    assert not any("gain map" in loss for loss in check_losses(read(data), "JPEG"))
    gain_map = run("exiftool", "-b", "-MPImage2", "-", data=rewritten(data, "JPEG"))
    assert tags(gain_map, "AuxiliaryImageType", "HDRGainMapVersion") == [kind[1][4:-1].decode(), 65536]
    assert error_between(Image.open(io.BytesIO(gain_map)), read(data).raster.colour[..., 0]) < 3


@pytest.mark.parametrize("target", ["JPEG", "WEBP", "AVIF", "JXL"])
def test_a_lossy_copy_is_bounded_in_size_and_keeps_a_faint_change(written, target):
    with Image.open(resources.files("underprint") / "demo" / "coffee.jpg") as image:
        data = written(image.resize((300, 200)), "AVIF" if target == "JPEG" else "WEBP", quality=85)
    picture = read(data)
    before = picture.raster.colour
    change = cv2.GaussianBlur(np.random.default_rng(0).normal(size=before.shape[:2]), None, 1.5)[..., None]
    change *= 2 / change.std()
    copy = encode(picture, quantised(before + change, np.uint8), target)
    assert len(copy) <= 1.25 * len(data)
    assert ((read(copy).raster.colour - before.astype(float)) * change).mean() / (change**2).mean() > 0.55


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_a_lossless_jpeg_xl_stays_lossless(photo, channels, scale):
    samples = (photo[..., [0, 1, 2, 0][:channels]].clip(1) * scale).squeeze()
    data = bytes(imagecodecs.jpegxl_encode(np.ascontiguousarray(samples), lossless=True, effort=1))
    assert np.array_equal(imagecodecs.jpegxl_decode(rewritten(data)), samples)


def test_a_jpeg_xl_made_from_a_jpeg_keeps_its_metadata(photo, written, profile):
    exif = Image.Exif()
    exif.update({274: 6, 315: "Anna"})
    data = bytes(imagecodecs.jpegxl_encode_jpeg(written(photo, "JPEG", exif=exif, icc_profile=profile, quality=95)))
    assert error_between(read(data).raster.colour, np.rot90(photo, -1)) < 4
    assert check_losses(read(data), "JXL") == []
    assert tags(rewritten(data), "Artist", "Orientation") == ["Anna", 1]
