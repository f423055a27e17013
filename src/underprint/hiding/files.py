"""Files to the covers and secrets that the methods take, and their results back to files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from underprint import pictures
from underprint.errors import OptionError, PictureError
from underprint.hiding.contents import MAX_FILE_BYTES, Recipient, Secret, SecretFile, file_too_large, secret_pixels
from underprint.hiding.methods import Method
from underprint.pictures import MAX_PIXELS, PictureFile, Pixels, Raster, StrPath, to_depth
from underprint.pictures.catalogue import SIGNATURE_BYTES, identify
from underprint.pictures.conversion import in_srgb

Paths = StrPath | Sequence[StrPath]

LOSSLESS_FORMATS = ("PNG", "TIFF", "BMP", "WEBP")
LOSSY_FORMATS = ("JPEG", "AVIF")


@dataclass(frozen=True)
class Cover:
    """A cover file, and the format that its container will have."""

    source: PictureFile
    format: str

    @property
    def _file(self) -> PictureFile:
        """As a new file: a JPEG's own tables and orientation would coarsen or move the blocks that hold the secret."""
        return replace(self.source, format="")

    def check_losses(self, allow_loss: bool) -> list[str]:
        return pictures.check_losses(self._file, self.format, allow_loss)

    def pixels(self) -> Pixels:
        """As they will be read back: inks become RGB, and WebP has no grey."""
        raster = in_srgb(self.source) if self.source.metadata.icc_space == b"CMYK" else self.source.raster
        pixels = to_depth(raster.colour, np.uint8)
        return pixels.repeat(3, 2) if self.format == "WEBP" and pixels.shape[2] == 1 else pixels

    def encode(self, container: Pixels) -> bytes:
        file = self._file
        if self.format in LOSSLESS_FORMATS:
            return pictures.encode(file, container, self.format, exact=True)
        plain = replace(file, raster=file.raster.at_depth(np.uint8), metadata=file.metadata.for_channels(3))
        return pictures.encode(plain, container, self.format)


def container_files(
    covers: list[Cover], recipients: list[Recipient], method: Method, allow_loss: bool
) -> tuple[list[bytes], list[str]]:
    """Each cover's container, and what they leave out."""
    losses = [loss for cover in covers for loss in cover.check_losses(allow_loss)]
    containers = method.hide([cover.pixels() for cover in covers], recipients)
    files = [cover.encode(container) for cover, container in zip(covers, containers, strict=True)]
    return files, list(dict.fromkeys(losses + [loss for recipient in recipients for loss in recipient.losses]))


def check_survives(method: Method, format: str) -> None:
    if format in LOSSLESS_FORMATS or (method.survives_jpeg and format in LOSSY_FORMATS):
        return
    remedy = "write a PNG, or use the method udh-robust" if format in LOSSY_FORMATS else "no method can; write a PNG"
    raise OptionError(f"{method.name} would not survive {format}: {remedy}")


def read_secret(
    source: Path | bytes, name: str, exact: bool, allow_loss: bool, max_pixels: int = MAX_PIXELS
) -> tuple[Secret, list[str]]:
    """A picture's pixels, or any other file as it is; and what that leaves out."""
    data = source if isinstance(source, bytes) else _content(source)
    if exact or not (format_of(data) or pictures.has_picture_extension(Path(name))):
        return SecretFile(data, name), []
    try:
        picture = pictures.read(data, max_pixels=max_pixels)
    except PictureError as error:
        raise PictureError(str(error), hint="or hide the file as it is, with {exact}").about(name) from error
    return picture_secret(picture, allow_loss)


def picture_secret(picture: PictureFile, allow_loss: bool) -> tuple[Pixels, list[str]]:
    if not allow_loss and (lost := [loss.what for loss in picture.losses if loss.serious]):
        raise PictureError(f"the secret would lose {lost[0]}", hint="keep it with {exact}, or use {allow_loss}")
    return secret_pixels(in_srgb(picture)), []


def picture_file(pixels: Pixels, format: str) -> bytes:
    """A revealed picture as a file."""
    picture = PictureFile(Raster.from_channels(pixels), format="")
    if any(loss.serious for loss in pictures.losses_in(picture, format)):
        raise PictureError(f"the secret has transparency, which {format} cannot hold; write a PNG")
    return pictures.encode(picture, picture.raster.colour, format, exact=format in LOSSLESS_FORMATS)


def format_of(data: bytes) -> str | None:
    """The picture format that `data` starts as, if any."""
    try:
        return identify(data[:SIGNATURE_BYTES]).name
    except PictureError:
        return None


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
            if format_of(start):  # a picture's limit is on its pixels
                return start + file.read()
            if path.stat().st_size > MAX_FILE_BYTES:
                raise file_too_large()
            return start + file.read(MAX_FILE_BYTES)
    except OSError as error:
        raise PictureError(f"cannot read {path}: {error.strerror}") from error
