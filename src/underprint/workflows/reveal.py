"""Revealing what picture files hold, for the library, the command and the service."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from underprint import pictures
from underprint.errors import OptionError
from underprint.hiding import methods
from underprint.hiding.contents import Secret, SecretFile, container_pixels
from underprint.hiding.files import Paths, as_paths, check_outputs, picture_file
from underprint.keys import Key
from underprint.pictures import MAX_PIXELS, StrPath, format_of
from underprint.pictures.catalogue import SIGNATURE_BYTES, identify, is_misnamed


@dataclass(frozen=True)
class RevealResult:
    """What `reveal_file` did.

    Attributes:
        misnamed: the files whose names promise a picture format that they do not have.
        names: for each path, the name that its file was hidden under; None for a picture, or if it had none.
        coarse: the container was damaged, and only a coarse version of the picture was left.
    """

    method: str
    paths: list[Path]
    misnamed: list[Path]
    names: list[str | None]
    coarse: bool


@dataclass(frozen=True)
class RevealedFile:
    """One of the `count` secrets in a container, as a file with a safe `name`. A picture also has a `format`."""

    data: bytes
    name: str
    format: str | None
    method: str
    fingerprint: str
    count: int
    coarse: bool


def reveal_file(
    container: Paths,
    destination: StrPath,
    key: Key | None,
    *,
    model: StrPath | None = None,
    recipient: int = 1,
    force: bool = False,
) -> RevealResult:
    """Write the secret to `destination`: a file as it was, a picture in the format that the name asks for.

    Several secrets are numbered: secret-1.png, secret-2.png. If `destination` is a folder, or ends with a slash, each
    file gets the name that it was hidden under. If there is nothing for the key, nothing is written.
    """
    containers, (target,) = as_paths(container), as_paths(destination)
    pixels = [container_pixels(pictures.read(path).raster) for path in containers]
    method, found = methods.search(pixels, [key], model, recipient)
    secrets = [secret.decode(MAX_PIXELS) for _, secret in found]
    if target.is_dir() or str(destination).endswith(("/", os.sep)):
        outputs = _numbered([target / _name_of(secret) for secret in secrets])
        # A name that the sender chose must never pick which of the reader's files is replaced.
        _refuse_taken(outputs)
    else:
        outputs = _numbered([target] * len(secrets))
    check_outputs(outputs, containers, force)
    files = {
        path: secret.data if isinstance(secret, SecretFile) else picture_file(secret, pictures.format_for(path))
        for path, secret in zip(outputs, secrets, strict=True)
    }
    for path, data in files.items():
        pictures.write_atomic(path, data, force)
    return RevealResult(
        method,
        outputs,
        misnamed=[path for path, data in files.items() if is_misnamed(path, data)],
        names=[secret.name or None if isinstance(secret, SecretFile) else None for secret in secrets],
        coarse=any(secret.coarse for _, secret in found),
    )


def reveal_bytes(
    *containers: bytes, keys: Sequence[Key], number: int = 1, max_pixels: int = MAX_PIXELS
) -> RevealedFile:
    """Secret `number` of all that `containers` hold for `keys`. No picture of over `max_pixels` is decoded."""
    pixels = []
    for data in containers:
        pixels.append(container_pixels(pictures.read(data, max_pixels=max_pixels).raster))
        if sum(each[..., 0].size for each in pixels) > max_pixels:
            raise OptionError(f"together, the containers are over the limit of {max_pixels / 10**6:g} megapixels")
    method, found = methods.search(pixels, keys, max_pixels=max_pixels)
    if not 1 <= number <= len(found):
        raise OptionError(f"the container holds no secret {number}; its last is number {len(found)}")
    key, chosen = found[number - 1]
    assert key is not None
    secret = chosen.decode(max_pixels)
    data = secret.data if isinstance(secret, SecretFile) else picture_file(secret, "PNG")
    return RevealedFile(data, _name_of(secret), format_of(data), method, key.fingerprint, len(found), chosen.coarse)


def _name_of(secret: Secret) -> str:
    if not isinstance(secret, SecretFile):
        return "secret.png"
    extension = identify(secret.data[:SIGNATURE_BYTES]).extensions[0] if format_of(secret.data) else ".bin"
    return secret.name or f"secret{extension}"


def _numbered(paths: list[Path]) -> list[Path]:
    """`paths`, all numbered if any two are the same, as they may be where the file system ignores case."""
    if len({path.name.casefold() for path in paths}) == len(paths):
        return paths
    return [path.parent / f"{path.stem}-{number}{path.suffix}" for number, path in enumerate(paths, 1)]


def _refuse_taken(paths: list[Path]) -> None:
    for path in filter(os.path.lexists, paths):
        raise OptionError(f"{path} already exists; reveal into another folder, or name the file to write")
