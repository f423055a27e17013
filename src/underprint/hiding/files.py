"""Hiding and revealing from file to file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from underprint import pictures
from underprint.errors import OptionError, PictureError
from underprint.hiding import methods
from underprint.hiding.contents import Parcel, Secret, secret_pixels
from underprint.hiding.memory import container_pixels, file_too_large
from underprint.hiding.packing import MAX_FILE_BYTES
from underprint.keys import Key
from underprint.pictures import PictureFile, Pixels, Raster, StrPath, to_depth
from underprint.pictures.catalogue import is_misnamed
from underprint.pictures.conversion import in_srgb

Paths = StrPath | Sequence[StrPath]

_LOSSLESS_FORMATS = ("PNG", "TIFF", "BMP", "WEBP")
_LOSSY_FORMATS = ("JPEG", "AVIF")


@dataclass(frozen=True)
class Hidden:
    """What `hide_file` did. `left_out` names what the covers and secrets had and the containers lack."""

    method: str
    paths: list[Path]
    left_out: list[str]


@dataclass(frozen=True)
class Revealed:
    """What `reveal_file` did. `misnamed` are the files whose names promise a picture format that they do not have."""

    method: str
    paths: list[Path]
    misnamed: list[Path]


def hide_file(
    cover: Paths,
    secret: Paths,
    destination: Paths,
    key: Key | Sequence[Key | None] | None,
    *,
    method: str | None = None,
    model: StrPath | None = None,
    exact: bool = False,
    allow_loss: bool = False,
    force: bool = False,
) -> Hidden:
    """Write a container for each cover, in the format that its `destination` names. It keeps the cover's metadata.

    Args:
        secret: one file or several. Of a picture only the pixels are hidden; any other file is hidden exactly.
        key: one key for all the secrets, or a key for each recipient, among whom they are dealt in equal runs.
        exact: hide pictures byte for byte too, with their metadata.
        allow_loss: go on if a picture would lose frames, transparency or the like.
        force: replace outputs that exist.
    """
    covers, secrets, outputs = _paths(cover), _paths(secret), _paths(destination)
    keys = list(key) if isinstance(key, list | tuple) else [key]
    if len(outputs) != len(covers) or len({path.resolve() for path in outputs}) < len(outputs):
        raise OptionError("each cover needs an output of its own")
    if not keys or len(secrets) % len(keys):
        raise OptionError(f"{len(secrets)} secrets cannot be dealt evenly among {len(keys)} recipients")
    chosen = methods.choose(method, model, keys)  # type: ignore[arg-type]
    formats = [_surviving_format(path, chosen) for path in outputs]
    _check_outputs(outputs, covers + secrets, force)

    cover_files = [pictures.read(path) for path in covers]
    contents, each = [_read_secret(path, exact, allow_loss) for path in secrets], len(secrets) // len(keys)
    parcels = [Parcel(key, contents[n * each : (n + 1) * each]) for n, key in enumerate(keys)]  # type: ignore[arg-type]
    encoded, losses = container_files(cover_files, formats, parcels, chosen, allow_loss)
    for path, data in zip(outputs, encoded, strict=True):
        pictures.write_atomic(path, data, force)
    return Hidden(chosen.name, outputs, losses)


def reveal_file(
    container: Paths,
    destination: StrPath,
    key: Key | None,
    *,
    model: StrPath | None = None,
    recipient: int = 1,
    force: bool = False,
) -> Revealed:
    """Write the secret to `destination`: a file as it was, a picture in the format that the name asks for.

    Several secrets are numbered: secret-1.png, secret-2.png. If there is nothing for the key, nothing is written.
    """
    containers, (target,) = _paths(container), _paths(destination)
    method, secrets = methods.search([container_pixels(path) for path in containers], key, model, recipient)
    numbered = [target.parent / f"{target.stem}-{number}{target.suffix}" for number in range(1, len(secrets) + 1)]
    outputs = numbered if len(secrets) > 1 else [target]
    _check_outputs(outputs, containers, force)
    encoded = [secret if isinstance(secret, bytes) else _secret_file(secret, target) for secret in secrets]
    for path, data in zip(outputs, encoded, strict=True):
        pictures.write_atomic(path, data, force)
    return Revealed(
        method, outputs, [path for path, data in zip(outputs, encoded, strict=True) if is_misnamed(path, data)]
    )


def container_files(
    covers: list[PictureFile], formats: list[str], parcels: list[Parcel], method: methods.Method, allow_loss: bool
) -> tuple[list[bytes], list[str]]:
    """Each cover's container in its format, and what they leave out."""
    # As new files: a JPEG cover's own tables and orientation would coarsen or move the blocks that hold the secret.
    pairs = [(replace(cover, format=""), format) for cover, format in zip(covers, formats, strict=True)]
    losses = [loss for pair in pairs for loss in pictures.check_losses(*pair, allow_loss)]
    containers = method.hide([_cover_pixels(*pair) for pair in pairs], parcels)
    encoded = [_encoded(*pair, container) for pair, container in zip(pairs, containers, strict=True)]
    return encoded, list(dict.fromkeys(losses + [loss for parcel in parcels for loss in parcel.losses]))


def picture_secret(picture: PictureFile, allow_loss: bool) -> Pixels:
    """The part of a file that is hidden as a picture, unless that would lose frames or the like unasked."""
    if not allow_loss and (lost := [loss.what for loss in picture.losses if loss.serious]):
        raise PictureError(f"the secret would lose {lost[0]}", hint="keep it with {exact}, or use {allow_loss}")
    return secret_pixels(in_srgb(picture))


def _paths(given: Paths) -> list[Path]:
    paths = list(given) if isinstance(given, list | tuple) else [given]
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise OptionError(f"files are named by a path or a list of paths, not by {type(given).__name__}")
    return [Path(path) for path in paths]  # type: ignore[arg-type]


def _check_outputs(outputs: list[Path], inputs: list[Path], force: bool) -> None:
    for path in outputs:
        if path.resolve() in {source.resolve() for source in inputs}:
            raise OptionError(f"{path} is an input, and will not be overwritten; choose another name")
        pictures.check_destination(path, force)


def _surviving_format(path: Path, method: methods.Method) -> str:
    format = pictures.format_for(path)
    if format in _LOSSLESS_FORMATS or (method.survives_jpeg and format in _LOSSY_FORMATS):
        return format
    remedy = "write a PNG, or use the method udh-robust" if format in _LOSSY_FORMATS else "no method can; write a PNG"
    raise OptionError(f"{method.name} would not survive {format}: {remedy}")


def _cover_pixels(file: PictureFile, format: str) -> Pixels:
    """As they will be read back: inks become RGB, and WebP has no grey."""
    raster = in_srgb(file) if file.metadata.icc_space == b"CMYK" else file.raster
    pixels = to_depth(raster.colour, np.uint8)
    return pixels.repeat(3, 2) if format == "WEBP" and pixels.shape[2] == 1 else pixels


def _encoded(file: PictureFile, format: str, container: Pixels) -> bytes:
    if format in _LOSSLESS_FORMATS:
        return pictures.encode(file, container, format, exact=True)
    plain = replace(file, raster=file.raster.at_depth(np.uint8), metadata=file.metadata.for_channels(3))
    return pictures.encode(plain, container, format)


def _read_secret(path: Path, exact: bool, allow_loss: bool) -> Secret:
    if not exact:
        try:
            picture = pictures.read(path)
        except PictureError as error:
            if pictures.has_picture_extension(path) and path.is_file():
                raise PictureError(str(error), hint="or hide the file as it is, with {exact}") from error
        else:
            return picture_secret(picture, allow_loss)
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise file_too_large()
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise PictureError(f"cannot read {path}: {error.strerror}") from error
    if len(content) > MAX_FILE_BYTES:
        raise file_too_large()
    return content


def _secret_file(pixels: Pixels, path: Path) -> bytes:
    picture, format = PictureFile(Raster.from_channels(pixels), format=""), pictures.format_for(path)
    if any(loss.serious for loss in pictures.losses_in(picture, format)):
        raise PictureError(f"the secret has transparency, which {format} cannot hold; write a PNG")
    return pictures.encode(picture, picture.raster.colour, format, exact=format in _LOSSLESS_FORMATS)
