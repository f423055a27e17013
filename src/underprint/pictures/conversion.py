"""Fitting a picture to what a format can hold, and saying what that costs."""

from __future__ import annotations

import io
from dataclasses import replace

import numpy as np
from PIL import Image

from underprint.errors import PictureError
from underprint.pictures.catalogue import Format, writable
from underprint.pictures.inks import Inks
from underprint.pictures.metadata import Metadata
from underprint.pictures.palette import Palette
from underprint.pictures.picture_file import Loss, PictureFile
from underprint.pictures.pillow_images import to_image
from underprint.pictures.raster import Raster, quantised, white_level

_METADATA_NAMES = {
    "exif": "EXIF",
    "xmp": "XMP",
    "photoshop": "IPTC and Photoshop data",
    "comment": "comment",
    "png_text": "PNG text",
    "gain_map": "HDR gain map",
    "light_level": "HDR light levels",
    "mastering_display": "HDR mastering display",
}
_LINEAR_HALF = 175  # half of white's light is 188 in sRGB


def losses_in(picture: PictureFile, format: str) -> list[Loss]:
    """Everything in `picture` that a copy in `format` will lack."""
    target, raster = writable(format), picture.raster
    metadata = described_for(target, raster, picture.metadata)
    lost = [
        Loss(f"its {name}")
        for field, name in _METADATA_NAMES.items()
        if getattr(metadata, field) and field not in target.holds
    ]
    if target.name != picture.format:
        lost += [Loss(what) for what in getattr(picture.encoding, "extras", ())]
    is_converted = _needs_srgb(raster, metadata, target)
    if raster.colour.dtype != np.uint8 and (is_converted or raster.colour.dtype.name not in target.holds):
        lost.append(Loss("its full bit depth"))
    if is_converted:
        profile = "its grey profile" if metadata.icc_space == b"GRAY" else "its colours beyond sRGB"
        lost.append(Loss("its CMYK inks" if isinstance(raster.native, Inks) else profile))
    if metadata.pixel_aspect != 1 and "dpi" not in target.holds:
        lost.append(Loss("the shape of its pixels, which are not square", serious=True))
    if metadata.needs_cicp and "cicp" not in target.holds:
        lost.append(Loss("its HDR or wide-gamut colour space", serious=True))
    if _loses_transparency(raster, target):
        lost.append(Loss("its transparency", serious=True))
    return picture.losses + [replace(loss, what=f"{loss.what}, which {target.name} cannot hold") for loss in lost]


def check_losses(picture: PictureFile, format: str, allow_loss: bool = False) -> list[str]:
    """What a copy in `format` will lack, for the user to read. A serious loss is refused without `allow_loss`."""
    return accepted(losses_in(picture, format), allow_loss)


def accepted(losses: list[Loss], allow_loss: bool) -> list[str]:
    """The losses in words, each once, unless one is serious and was not allowed."""
    serious = dict.fromkeys(loss.what for loss in losses if loss.serious)
    if serious and not allow_loss:
        raise PictureError(f"the copy would lose {', and '.join(serious)}", hint="accept that with {allow_loss}")
    return list(dict.fromkeys(loss.what for loss in losses))


def described_for(target: Format, raster: Raster, metadata: Metadata) -> Metadata:
    """`metadata` with its colour space said in a way that `target` has, if there is one."""
    if metadata.cicp and "cicp" in target.holds:
        return metadata
    return metadata.with_profile(grey=raster.colour.shape[2] == 1)


def fitted(raster: Raster, metadata: Metadata, target: Format, *, exact: bool = False) -> tuple[Raster, Metadata]:
    """The nearest picture that `target` can hold."""
    if not exact and _needs_srgb(raster, metadata, target):
        raster, metadata = _in_srgb(raster, metadata.icc), replace(metadata, icc=b"")
    if not exact and _needs_gamma(raster, metadata, target):
        import imagecodecs

        srgb, deep = imagecodecs.cms_profile("srgb"), raster.at_depth(np.uint16)
        samples = np.ascontiguousarray(deep.colour)
        colour = imagecodecs.cms_transform(samples, metadata.icc, srgb, colorspace="rgb", outcolorspace="rgb")
        raster, metadata = replace(deep, colour=colour), replace(metadata, icc=b"")
    if "alpha" not in target.holds and "cutout" not in target.holds:
        raster = on_white(raster)
    if isinstance(raster.native, Palette) and "palette" not in target.holds:
        raster = replace(raster, native=None)
    if raster.colour.dtype != np.uint8 and raster.colour.dtype.name not in target.holds:
        deepest = raster.at_depth(np.uint16 if "uint16" in target.holds else np.uint8)
        raster = _with_8_bit_inks(raster, deepest)
    return raster, metadata


def in_srgb(picture: PictureFile) -> Raster:
    """Pixels that need no profile to look right. One that cannot be applied is ignored, as viewers ignore it."""
    raster = picture.raster
    metadata = picture.metadata.with_profile(grey=raster.colour.shape[2] == 1)
    if not metadata.icc or (metadata.icc_space == b"RGB " and _is_srgb(metadata.icc)):
        return raster
    converted = _in_srgb_if_possible(raster, metadata.icc)
    return replace(converted, colour=converted.colour[..., : raster.colour.shape[2]])


def _in_srgb_if_possible(raster: Raster, profile: bytes) -> Raster:
    from PIL import ImageCms

    try:
        return _in_srgb(raster, profile)
    except (OSError, ImageCms.PyCMSError):
        return raster


def _is_srgb(profile: bytes) -> bool:
    """There are many sRGB profiles, and each would move some samples by a level."""
    colours = np.stack(np.meshgrid(*[np.arange(0, 256, 17, dtype=np.uint8)] * 3), axis=-1).reshape(1, -1, 3)
    converted = _in_srgb_if_possible(Raster(colours), profile).colour
    return bool(np.abs(np.subtract(converted, colours, dtype=int)).mean() < 0.5)


def _needs_srgb(raster: Raster, metadata: Metadata, target: Format) -> bool:
    if isinstance(raster.native, Inks):
        return "inks" not in target.holds
    if raster.colour.shape[2] == 1:
        return metadata.icc_space == b"GRAY" and not {"grey", "icc"} <= set(target.holds)
    return metadata.icc_space == b"RGB " and "icc" not in target.holds and not _is_srgb(metadata.icc)


def _needs_gamma(raster: Raster, metadata: Metadata, target: Format) -> bool:
    """Whether deep samples stand for linear light, whose shadows would fall into bands in 8 bits."""
    if raster.colour.dtype == np.uint8 or "uint16" in target.holds or metadata.icc_space != b"RGB ":
        return False
    half = _in_srgb_if_possible(Raster(np.full((1, 1, 3), 128, np.uint8)), metadata.icc)
    return raster.colour.shape[2] == 3 and bool(half.colour.mean() > _LINEAR_HALF)


def _loses_transparency(raster: Raster, target: Format) -> bool:
    if raster.alpha is None or "alpha" in target.holds:
        return False
    see_through = raster.alpha < white_level(raster.alpha.dtype)
    return bool((see_through & (raster.alpha > 0) if "cutout" in target.holds else see_through).any())


def _with_8_bit_inks(deep: Raster, shallow: Raster) -> Raster:
    return replace(shallow, native=deep.native.at_8_bits()) if isinstance(deep.native, Inks) else shallow


def _in_srgb(raster: Raster, profile: bytes) -> Raster:
    if not profile:
        return replace(raster, native=None)
    from PIL import ImageCms

    shallow = _with_8_bit_inks(raster, raster.at_depth(np.uint8))
    source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    image = to_image(replace(shallow, alpha=None))
    converted = ImageCms.profileToProfile(image, source, ImageCms.createProfile("sRGB"), outputMode="RGB")
    assert isinstance(converted, Image.Image)
    return Raster(np.asarray(converted), shallow.alpha)


def on_white(raster: Raster) -> Raster:
    """Without transparency."""
    if raster.alpha is None:
        return raster
    white = np.float32(white_level(raster.colour.dtype))
    blended = quantised(white - (white - raster.colour) * (raster.alpha[..., None] / white), raster.colour.dtype)
    return replace(raster.recoloured(blended), alpha=None) if isinstance(raster.native, Inks) else Raster(blended)
