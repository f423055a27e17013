"""The kinds of video file: how each is recognised, and what it can hold."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from underprint.errors import PictureError

SIGNATURE_BYTES = 64


@dataclass(frozen=True)
class Container:
    """One kind of file. Each list of codecs starts with the one that others are converted to.

    Attributes:
        reader, writer: ffmpeg's names for it.
    """

    name: str
    extensions: tuple[str, ...]
    reader: str
    writer: str
    video: tuple[str, ...]
    audio: tuple[str, ...]
    subtitle: tuple[str, ...]

    @property
    def is_boxed(self) -> bool:
        """Whether it is of QuickTime's family, which notes a rotation and has a clock for each track."""
        return self.reader == "mov"


_PCM = ("pcm_s16le", "pcm_s16be", "pcm_s24le", "pcm_s24be", "pcm_s32le", "pcm_s32be", "pcm_f32le")
_SOUND = ("aac", "mp3", "ac3", "eac3", "alac")

MP4 = Container("MP4", (".mp4", ".m4v"), "mov", "mp4", ("h264", "hevc", "av1", "vp9"), (*_SOUND, "opus"), ("mov_text",))
MOV = Container("MOV", (".mov",), "mov", "mov", ("h264", "hevc", "prores"), (*_SOUND, *_PCM), ("mov_text",))
MKV = Container(
    "MKV",
    (".mkv",),
    "matroska",
    "matroska",
    ("h264", "hevc", "av1", "vp9", "vp8", "prores", "ffv1"),
    (*_SOUND, *_PCM, "opus", "vorbis", "flac", "dts"),
    ("ass", "subrip", "webvtt", "dvd_subtitle"),
)
WEBM = Container("WebM", (".webm",), "matroska", "webm", ("vp9", "av1", "vp8"), ("opus", "vorbis"), ("webvtt",))

_CONTAINERS = (MP4, MOV, MKV, WEBM)
EXTENSIONS = tuple(extension for container in _CONTAINERS for extension in container.extensions)

# Still pictures, camera raw files and sound use the same boxes, and differ only in their brands.
_NOT_VIDEO = rb"....ftyp(?:(?:....){0,13}?(?:avi[fs]|hei[cxms]|hev[cx]|m[is]f[12])|crx |M4[ABP] |jp[2xm] |jxl )"
_SIGNATURES = (
    (_NOT_VIDEO, None),
    (rb"....ftypqt  |[\0-\x08].{3}(?:moov|mdat|wide|free|skip|pnot)", MOV),
    (rb"\0\0..ftyp", MP4),
    (rb"\x1aE\xdf\xa3.*B\x82.webm", WEBM),
    (rb"\x1aE\xdf\xa3", MKV),
)


def is_video(start: bytes) -> bool:
    """Whether a file that starts with these bytes is a video. The first 64 are enough."""
    return _container_of(start) is not None


def container_of(path: Path) -> Container:
    """The kind of video in a file, whatever its name."""
    try:
        if path.exists() and not path.is_file():
            raise PictureError("it is not a regular file, which a video must be")
        with path.open("rb") as file:
            container = _container_of(file.read(SIGNATURE_BYTES))
    except OSError as error:
        raise PictureError(f"cannot read the file: {error.strerror}") from error
    if container is None:
        raise PictureError("it is not an MP4, MOV, MKV or WebM video")
    return container


def container_named(name: str) -> Container:
    """The container with this name or extension."""
    for container in _CONTAINERS:
        if f".{name.lower().removeprefix('.')}" in container.extensions:
            return container
    raise PictureError(f"a video cannot be written as {name!r}; use one of {', '.join(EXTENSIONS)}")


def _container_of(start: bytes) -> Container | None:
    start = start[:SIGNATURE_BYTES]
    return next((container for pattern, container in _SIGNATURES if re.match(pattern, start, re.DOTALL)), None)
