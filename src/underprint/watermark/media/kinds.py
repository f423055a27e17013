"""How files of every kind are recognised and named. What a picture does not need is imported only for other files."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from underprint import pictures
from underprint.errors import PictureError
from underprint.pictures import SIGNATURE_BYTES, Source, StrPath
from underprint.pictures.catalogue import writable
from underprint.pictures.storage import cannot_write

Kind = Literal["picture", "video", "document"]

_MATROSKA = b"\x1aE\xdf\xa3"
_MEDIA_TYPES = {"PDF": "application/pdf", "MOV": "video/quicktime", "MKV": "video/x-matroska"}


def kind_of(start: bytes) -> Kind | None:
    """What a file with these first `SIGNATURE_BYTES` is."""
    if pictures.is_picture(start):
        return "picture"
    from underprint import documents, video

    return "video" if video.is_video(start) else "document" if documents.format_of(start) else None


def kind_named(path: Path) -> Kind | None:
    """What a file with this name should be."""
    if pictures.has_picture_extension(path):
        return "picture"
    from underprint import documents, video

    extension = path.suffix.lower()
    return "video" if extension in video.EXTENSIONS else "document" if extension in documents.EXTENSIONS else None


def kind_of_file(source: Source) -> Kind:
    """What cannot be looked at beforehand, such as a pipe, is left for `underprint.pictures` to read or refuse."""
    start = start_of(source)
    if not start or (kind := kind_of(start)) == "picture":
        return "picture"
    named = None if isinstance(source, bytes) else kind_named(Path(source))
    if kind is None and named != "picture":
        raise PictureError(
            f"it is named as a {named}, but is damaged or something else"
            if named
            else "not a picture, a video or a document in a format that is read"
        )
    return kind or "picture"


def start_of(source: Source) -> bytes:
    """A regular file's first bytes; none if they cannot be read."""
    if isinstance(source, bytes):
        return source[:SIGNATURE_BYTES]
    with contextlib.suppress(OSError, ValueError, TypeError):
        if Path(source).is_file():
            with Path(source).open("rb", buffering=0) as file:
                return file.read(SIGNATURE_BYTES)
    return b""


def format_of(start: bytes) -> str | None:
    """The name of the format of a file that begins so, if a marked copy can be made of it."""
    if pictures.is_picture(start):
        return pictures.format_of(start)
    from underprint import documents, video

    if video.is_video(start):  # of its family; the video's own name tells MOV from MP4, and WebM from MKV
        return "MKV" if start.startswith(_MATROSKA) else "MP4"
    return "PDF" if documents.format_of(start) == "PDF" else None


def format_for(path: StrPath) -> str:
    """The name of the format that a file name's extension asks for."""
    extension = Path(path).suffix.lower()
    if (named := kind_named(Path(path))) != "picture":
        for name, extensions in _other_formats().items():
            if extension in extensions:
                return name
    if named == "document":
        raise unmarkable_document()
    try:
        return pictures.format_for(path)
    except PictureError as error:
        raise PictureError(f"{error}, or for a video or a PDF its own") from None


def unmarkable_document() -> PictureError:
    return PictureError("of all documents only a PDF can be marked; export it as one, or mark its pictures first")


def extensions_of(format: str) -> tuple[str, ...]:
    """The usual one first."""
    return _other_formats().get(format) or writable(format).extensions


def media_type_of(format: str) -> str:
    return _MEDIA_TYPES.get(format) or f"{'video' if format in _other_formats() else 'image'}/{format.lower()}"


def name_for_copy(path: Path, format: str | None) -> Path:
    """As `underprint.pictures.name_for_copy`, for any kind of file."""
    if format is None or pictures.is_format(format):
        return pictures.name_for_copy(path, format)
    named, extension = kind_named(path), extensions_of(format)[0]
    if path.suffix.lower() == extension or (named == "video" and format != "PDF"):
        return path
    return path.with_name((path.stem if named else path.name) + extension)


@contextlib.contextmanager
def naming(source: Source) -> Iterator[None]:
    """Put a file's name before the errors about reading it."""
    try:
        yield
    except PictureError as error:
        # What names no file may be a key, given by mistake.
        if isinstance(source, bytes) or not start_of(source) or str(error).startswith(f"{os.fspath(source)}: "):
            raise
        raise error.about(os.fspath(source)) from error.__cause__


@contextlib.contextmanager
def on_disk(source: Source) -> Iterator[Path]:
    """A path for ffmpeg, which must be able to seek. Bytes are put in a folder that only this user can open."""
    if not isinstance(source, bytes):
        yield Path(source)
        return
    with tempfile.TemporaryDirectory(prefix="underprint-") as folder:
        path = Path(folder, "video")
        try:
            path.write_bytes(source)
        except OSError as error:
            raise cannot_write(path, error) from error
        yield path


def _other_formats() -> dict[str, tuple[str, ...]]:
    from underprint.video.containers import EXTENSIONS, container_named

    return {"PDF": (".pdf",)} | {each.name.upper(): each.extensions for each in map(container_named, EXTENSIONS)}
