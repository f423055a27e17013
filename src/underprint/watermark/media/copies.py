"""What marking a file gives, whatever its kind."""

from __future__ import annotations

import functools
import hashlib
import shutil
import tempfile
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from underprint.atomic import draft_name
from underprint.pictures import Raster, StrPath, write_atomic
from underprint.pictures.storage import cannot_write, move_atomic
from underprint.watermark.options import MarkOptions
from underprint.watermark.payload import Payload
from underprint.watermark.results import Detection

Progress = Callable[[float], None]  # is told now and then what share of a long job is done


class FileOptions(MarkOptions, total=False):
    """How to mark a file; see `mark_file`."""

    allow_loss: bool


class Draft:
    """A file that is too large to hold in memory. Unless it is saved, it is deleted with this object.

    It lies as `near` to its destination as it can, so that saving it copies nothing.
    """

    def __init__(self, extension: str, near: StrPath | None = None) -> None:
        folder = Path((near and next(filter(Path.is_dir, Path(near).absolute().parents))) or self._private_folder())
        self.path = folder / (draft_name() + extension)
        self._is_saved = False
        weakref.finalize(self, self.path.unlink, missing_ok=True)

    @functools.cached_property
    def sha256(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def save(self, destination: StrPath, force: bool) -> None:
        move_atomic(self.path, destination, force, keep=self._is_saved)
        if not self._is_saved:
            self.path, self._is_saved = Path(destination).absolute(), True

    def _private_folder(self) -> str:
        try:
            folder = tempfile.mkdtemp(prefix="underprint-")
        except OSError as error:
            raise cannot_write(Path(tempfile.gettempdir()), error) from error
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder


class _Stored:
    """Lets a copy's `data` be set to a `Draft`, which is read only if its bytes are asked for."""

    @property
    def content(self) -> bytes | Draft:
        content: bytes | Draft = vars(self)["data"]
        return content

    @property
    def data(self) -> bytes:
        return self.content if isinstance(self.content, bytes) else self.content.path.read_bytes()

    @data.setter
    def data(self, content: bytes | Draft) -> None:
        vars(self)["data"] = content


@dataclass(frozen=True)
class MarkedCopy(_Stored):
    """A marked file that has been read back.

    Attributes:
        data: its bytes. A video's are read from the disk.
        format: its format's name, such as "JPEG".
        psnr: the size of the mark in decibels, before any lossy encoding.
        detection: what was read back from it.
        left_out: what the source holds and this file does not, in words.
        replaced: the earlier marks that were taken out.
        marked_share: the share of its pictures or frames that hold the mark. The rest were too small or too flat.
    """

    data: bytes = field(repr=False)  # type: ignore[override]
    format: str
    psnr: float
    detection: Detection
    left_out: list[str]
    replaced: list[Detection]
    marked_share: float = field(default=1.0, kw_only=True)

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest() if isinstance(self.content, bytes) else self.content.sha256

    def save(self, destination: StrPath, force: bool = False) -> None:
        """Write it whole or not at all. Only `force` replaces a file."""
        if isinstance(self.content, bytes):
            write_atomic(destination, self.content, force)
        else:
            self.content.save(destination, force)


class Original(ABC):
    """A file that is searched for earlier marks once, however many copies are then made of it."""

    format: str
    replaced: list[Detection]

    @abstractmethod
    def stills(self) -> Iterable[Raster]:
        """Pictures that between them show all of it. The first stands for the whole."""

    @abstractmethod
    def copy(
        self, payload: Payload | None = None, *, near: StrPath | None = None, progress: Progress | None = None
    ) -> MarkedCopy:
        """A marked copy that has been read back. `near` is where it will be saved, if that is known."""
