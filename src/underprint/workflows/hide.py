"""Hiding files in picture files, for the library, the command and the service."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from underprint import pictures
from underprint.errors import OptionError
from underprint.hiding import methods
from underprint.hiding.contents import Recipient
from underprint.hiding.covers import LOSSY_FORMATS, Cover, check_survives
from underprint.hiding.files import Paths, as_paths, check_outputs, container_files, read_secret
from underprint.keys import Key
from underprint.pictures import MAX_PIXELS, StrPath
from underprint.pictures.catalogue import writable


@dataclass(frozen=True)
class HideResult:
    """What `hide_file` did. `left_out` names what the covers and secrets had and the containers lack."""

    method: str
    paths: list[Path]
    left_out: list[str]


@dataclass(frozen=True)
class Container:
    """A container as a file in `format`. `left_out` names what the cover and the secret had and it lacks."""

    data: bytes
    format: str
    method: str
    left_out: list[str]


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
) -> HideResult:
    """Write a container for each cover, in the format that its `destination` names. It keeps the cover's metadata.

    Args:
        secret: one file or several. Of a picture only the pixels are hidden; any other file is hidden exactly.
        key: one key for all the secrets, or a key for each recipient, among whom they are dealt in equal runs.
        method: by default `sealed`, or `robust` for a lossy format.
        exact: hide pictures byte for byte too, with their metadata.
        allow_loss: go on if a picture would lose frames, transparency, HDR or the like.
        force: replace outputs that exist.
    """
    covers, secrets, outputs = as_paths(cover), as_paths(secret), as_paths(destination)
    keys: list[Key | None] = [*key] if isinstance(key, Sequence) else [key]
    if len(outputs) != len(covers) or len({path.resolve() for path in outputs}) < len(outputs):
        raise OptionError("each cover needs an output of its own")
    if not keys or len(secrets) % len(keys):
        raise OptionError(f"{len(secrets)} secrets cannot be dealt evenly among {len(keys)} recipients")
    formats = [pictures.format_for(path) for path in outputs]
    chosen = _method_for(formats, method, model, keys)
    check_outputs(outputs, covers + secrets, force)

    opened = [
        Cover.of(pictures.read(path), format, chosen, allow_loss) for path, format in zip(covers, formats, strict=True)
    ]
    recipients = [Recipient(each, []) for each in keys]
    for index, path in enumerate(secrets):
        recipients[index * len(keys) // len(secrets)].add(*read_secret(path, path.name, exact, allow_loss))
    files, left_out = container_files(opened, recipients, chosen)
    for path, data in zip(outputs, files, strict=True):
        pictures.write_atomic(path, data, force)
    return HideResult(chosen.name, outputs, left_out)


def hide_bytes(
    cover: bytes,
    secret: bytes,
    *,
    key: Key,
    secret_name: str = "",
    method: str | None = None,
    format: str = "PNG",
    exact: bool = False,
    allow_loss: bool = False,
    max_pixels: int = MAX_PIXELS,
) -> Container:
    """As `hide_file`, from the files' contents. No picture of over `max_pixels` is decoded."""
    format = writable(format).name
    chosen = _method_for([format], method, None, [key])
    opened = Cover.of(pictures.read(cover, max_pixels=max_pixels), format, chosen, allow_loss)
    recipient = Recipient(key, [])
    recipient.add(*read_secret(secret, secret_name, exact, allow_loss, max_pixels))
    (data,), left_out = container_files([opened], [recipient], chosen)
    return Container(data, format, chosen.name, left_out)


def _method_for(formats: list[str], name: str | None, model: StrPath | None, keys: list[Key | None]) -> methods.Method:
    if name is None and model is None and any(format in LOSSY_FORMATS for format in formats):
        name = "robust"
    chosen = methods.choose(name, model, keys)
    for format in formats:
        check_survives(chosen, format)
    return chosen
