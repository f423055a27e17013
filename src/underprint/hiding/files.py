"""Files to the secrets that the methods take, and their results back to files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from underprint import pictures
from underprint.errors import OptionError, PictureError
from underprint.hiding.contents import (
    MAX_FILE_BYTES,
    Recipient,
    Secret,
    SecretFile,
    file_too_large,
    loses_depth,
    secret_pixels,
)
from underprint.hiding.covers import LOSSLESS_FORMATS, Cover
from underprint.hiding.methods import Method
from underprint.pictures import MAX_PIXELS, SIGNATURE_BYTES, PictureFile, Pixels, Raster, StrPath, is_picture
from underprint.pictures.conversion import in_srgb

Paths = StrPath | Sequence[StrPath]

_HDR_TRANSFERS = (16, 18)  # PQ and HLG, as ITU-T H.273 numbers them


def container_files(covers: list[Cover], recipients: list[Recipient], method: Method) -> tuple[list[bytes], list[str]]:
    """Each cover's container, and what they leave out."""
    containers = method.hide([cover.pixels for cover in covers], recipients)
    files = [cover.encode(container) for cover, container in zip(covers, containers, strict=True)]
    losses = [cover.losses for cover in covers] + [recipient.losses for recipient in recipients]
    return files, list(dict.fromkeys(loss for each in losses for loss in each))


def read_secret(
    source: Path | bytes, name: str, exact: bool, allow_loss: bool, max_pixels: int = MAX_PIXELS
) -> tuple[Secret, list[str]]:
    """A picture's pixels, or any other file as it is; and what that leaves out."""
    data = source if isinstance(source, bytes) else _content(source)
    if exact or not (is_picture(data[:SIGNATURE_BYTES]) or pictures.has_picture_extension(Path(name))):
        return SecretFile(data, name), []
    subject = source if isinstance(source, Path) else "the secret"
    try:
        picture = pictures.read(data, max_pixels=max_pixels)
    except PictureError as error:
        raise PictureError(str(error), hint="or hide the file as it is, with {exact}").about(subject) from error
    return _picture_secret(picture, allow_loss)


def _picture_secret(picture: PictureFile, allow_loss: bool) -> tuple[Pixels, list[str]]:
    """A picture's pixels in 8-bit sRGB, and what else of its look they leave out."""
    raster, metadata = picture.raster, picture.metadata
    serious = [loss.what for loss in picture.losses if loss.serious]
    is_hdr = metadata.cicp is not None and metadata.cicp[1] in _HDR_TRANSFERS
    if is_hdr or metadata.with_profile(grey=raster.colour.shape[2] == 1).needs_cicp:
        serious.append("its HDR or wide-gamut colours")
    if metadata.pixel_aspect != 1:
        serious.append("the shape of its pixels, which are not square")
    if serious and not allow_loss:
        raise PictureError(f"the secret would lose {serious[0]}", hint="keep it with {exact}, or use {allow_loss}")
    lost = list(serious)
    if metadata.gain_map or any("gain map" in loss.what for loss in picture.losses):
        lost.append("its HDR gain map")
    if loses_depth(raster):
        lost.append("its full bit depth")
    return secret_pixels(in_srgb(picture)), [f"from the secret, {what}" for what in lost]


def picture_file(pixels: Pixels, format: str) -> bytes:
    """A revealed picture as a file."""
    picture = PictureFile(Raster.from_channels(pixels), format="")
    if any(loss.serious for loss in pictures.losses_in(picture, format)):
        raise PictureError(f"the secret has transparency, which {format} cannot hold; write a PNG")
    return pictures.encode(picture, picture.raster.colour, format, exact=format in LOSSLESS_FORMATS)


def as_paths(given: Paths) -> list[Path]:
    paths = list(given) if isinstance(given, list | tuple) else [given]
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise OptionError(f"files are named by a path or a list of paths, not by {type(given).__name__}")
    return [Path(path) for path in paths]  # type: ignore[arg-type]


def check_outputs(outputs: list[Path], inputs: list[Path], force: bool) -> None:
    for path in outputs:
        if path.resolve() in {source.resolve() for source in inputs}:
            raise OptionError(f"{path} is an input, and will not be overwritten; choose another name")
        pictures.check_destination(path, force, sources=inputs)


def _content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            start = file.read(SIGNATURE_BYTES)
            if is_picture(start):  # a picture's limit is on its pixels
                return start + file.read()
            if path.stat().st_size > MAX_FILE_BYTES:
                raise file_too_large()
            return start + file.read(MAX_FILE_BYTES)
    except OSError as error:
        raise PictureError(f"cannot read {path}: {error.strerror}") from error
