"""The file formats: how each is recognised and named, and what it can hold."""

from __future__ import annotations

import importlib
import re
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from underprint.atomic import StrPath
from underprint.errors import PictureError

SIGNATURE_BYTES = 64
ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")  # the formats whose every frame is read and written


@dataclass(frozen=True)
class Format:
    """A file format. `holds` names fields of `Metadata`, and kinds of pixels beyond 8-bit RGB."""

    name: str
    extensions: tuple[str, ...]
    signature: bytes
    holds: tuple[str, ...] = ()
    max_side: int = 2**31 - 1

    @property
    def codec(self) -> ModuleType:
        return importlib.import_module(f"underprint.pictures.formats.{self.name.lower()}")


_COMMON = ("icc", "exif", "xmp")
_HDR = ("cicp", "light_level", "mastering_display")
_FORMATS = (
    Format(
        "JPEG",
        (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
        rb"\xff\xd8\xff",
        (*_COMMON, "photoshop", "comment", "dpi", "gain_map", "grey", "inks"),
        max_side=65500,
    ),
    Format(
        "PNG",
        (".png", ".apng"),
        rb"\x89PNG\r\n\x1a\n",
        (*_COMMON, *_HDR, "photoshop", "comment", "png_text", "dpi", "grey", "alpha", "palette", "uint16", "exact"),
        max_side=1_000_000,
    ),
    Format("WEBP", (".webp",), rb"RIFF....WEBP", (*_COMMON, "alpha", "exact"), max_side=16383),
    Format(
        "AVIF",
        (".avif",),
        rb"....ftyp(....){0,12}?avi[fs]",
        (*_COMMON, *_HDR, "dpi", "grey", "alpha", "uint16"),
        max_side=32768,
    ),
    Format(
        "JXL", (".jxl",), rb"\xff\x0a|\0\0\0\x0cJXL \r\n\x87\n", ("exif", "xmp", "grey", "alpha", "uint16", "exact")
    ),
    Format("HEIC", (".heic", ".heif", ".hif"), rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)"),
    Format(
        "TIFF",
        (".tif", ".tiff"),
        rb"II[*+]\0|MM\0[*+]",
        (*_COMMON, "photoshop", "dpi", "grey", "alpha", "palette", "inks", "uint16", "float32", "exact"),
    ),
    Format(
        "BMP",
        (".bmp",),
        rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0",
        ("icc", "dpi", "grey", "alpha", "palette", "exact"),
    ),
    Format(
        "GIF", (".gif",), rb"GIF8[79]a", ("icc", "xmp", "comment", "dpi", "grey", "cutout", "palette"), max_side=65535
    ),
)
_WRITTEN = {entry.name: entry for entry in _FORMATS if entry.holds}

_RAW_EXTENSIONS = {
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos", ".mrw"),
    *(".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"),
}
_RAW_SIGNATURE = rb"II\*\0....CR|....ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0|II....HEAPCCDR|FOVb|\0MRM"
# Pictures that we do not read. In a folder they are reported rather than passed over, lest they go out unmarked.
_UNREAD_EXTENSIONS = {".jp2", ".j2k", ".psd", ".exr", ".hdr", ".tga", ".ppm", ".pgm", ".qoi"}
_UNREAD_SIGNATURE = rb"\0\0\0\x0cjP  |\xffO\xffQ|8BPS\0|v/1\x01|#\?RADIANCE|qoif\0|P[56]\s\d+\s\d+\s\d+\s"


def raw_file() -> PictureError:
    return PictureError("this is a camera RAW file; develop it, export a JPEG or a 16-bit TIFF, and use that")


def identify(start: bytes, extension: str = "") -> Format:
    """The format of a file that begins with `start`. Only a RAW file is known by its extension too."""
    if not start:
        raise PictureError("the file is empty")
    found = _recognised(start)
    named_raw = extension.lower() in _RAW_EXTENSIONS and (found is None or found.name == "TIFF")
    if named_raw or re.match(_RAW_SIGNATURE, start, re.DOTALL):
        raise raw_file()
    if found is None:
        raise PictureError(f"not a picture in a format that is read ({', '.join(entry.name for entry in _FORMATS)})")
    return found


def _recognised(start: bytes) -> Format | None:
    return next((entry for entry in _FORMATS if re.match(entry.signature, start, re.DOTALL)), None)


def is_picture(start: bytes) -> bool:
    """Whether a file with these first `SIGNATURE_BYTES` is a picture, be it one that we read or one we must refuse."""
    return bool(_recognised(start) or re.match(_RAW_SIGNATURE + b"|" + _UNREAD_SIGNATURE, start, re.DOTALL))


def format_of(start: bytes) -> str | None:
    """The name of the format of a file with these first `SIGNATURE_BYTES`, if it is one that is read."""
    found = _recognised(start)
    return found.name if found else None


def is_format(name: str) -> bool:
    """Whether this is the name of a picture format."""
    return any(entry.name == name for entry in _FORMATS)


def writable(name: str) -> Format:
    """The format called `name`, if it is one that is written."""
    if name.upper() not in _WRITTEN:
        raise PictureError(f"{name} is not a format that is written; choose one of {', '.join(_WRITTEN)}")
    return _WRITTEN[name.upper()]


def format_for(path: StrPath) -> str:
    """The name of the format that a file name's extension asks for."""
    for entry in _WRITTEN.values():
        if Path(path).suffix.lower() in entry.extensions:
            return entry.name
    choices = ", ".join(entry.extensions[0] for entry in _WRITTEN.values())
    raise PictureError(f"cannot write {path}: its extension must pick a format that is written ({choices})")


def has_picture_extension(path: Path) -> bool:
    """Whether the name is that of a picture, be it one that we read or one that we must refuse."""
    known = _RAW_EXTENSIONS.union(_UNREAD_EXTENSIONS, *(entry.extensions for entry in _FORMATS))
    return path.suffix.lower() in known


def is_misnamed(path: Path, data: bytes) -> bool:
    """Whether the name is that of a format which `data` is not in."""
    named = (entry for entry in _FORMATS if path.suffix.lower() in entry.extensions)
    return any(not re.match(entry.signature, data, re.DOTALL) for entry in named)


def format_for_copy(name: str) -> str:
    """The format in which a file of the format `name` is copied: its own, unless that is only read."""
    return name if name in _WRITTEN else "JPEG"


def name_for_copy(path: Path, format: str | None = None) -> Path:
    """The name for the copy of a file in `format`, or else in the format that its name asks for.

    A wrong picture extension is replaced. Any other ending stays, since it may be all that tells two files apart.

    >>> [name_for_copy(Path(name), "JPEG").name for name in ("a.JPEG", "a.png", "a.jpg?w=800", "a")]
    ['a.JPEG', 'a.jpg', 'a.jpg?w=800.jpg', 'a.jpg']
    """
    named = next((entry.name for entry in _FORMATS if path.suffix.lower() in entry.extensions), None)
    if not (format := format or named):
        return path
    written = _WRITTEN[format_for_copy(format)]
    if named == written.name:
        return path
    return path.with_name((path.stem if named else path.name) + written.extensions[0])
