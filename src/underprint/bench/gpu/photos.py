"""Photos to train on and others to measure on, from one tar file or from two folders."""

from __future__ import annotations

import tarfile
import tempfile
from pathlib import Path

from underprint.errors import OptionError
from underprint.pictures import has_picture_extension


def folders_of(photos: Path, testing: Path | None, count: int, output: Path) -> tuple[Path, Path]:
    """A tar file is unpacked once, under `output`. Without `testing`, its first `count` pictures are set aside."""
    if testing and not testing.is_dir():
        raise OptionError(f"{testing} is not a folder")
    if photos.is_dir():
        if testing is None:
            raise OptionError("a folder is all trained on", hint="name other pictures to measure on in {test}")
        return photos, testing
    set_aside = 0 if testing else count
    try:
        unpacked = output / f"{photos.stem}-{photos.stat().st_size}-{set_aside}"
        if not unpacked.exists():
            _unpack(photos, set_aside, unpacked)
    except (OSError, EOFError, tarfile.TarError) as error:
        cause = getattr(error, "strerror", None) or "it is not a whole tar file"
        raise OptionError(f"cannot unpack {photos}: {cause}") from error
    return unpacked / "train", testing or unpacked / "test"


def _unpack(archive: Path, set_aside: int, destination: Path) -> None:
    """The members are numbered, so that no name in the archive decides where a file goes."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(archive) as tar, tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
        draft = Path(scratch, "photos")
        for part in ("train", "test"):
            (draft / part).mkdir(parents=True)
        members = (member for member in tar if member.isfile() and has_picture_extension(Path(member.name)))
        for number, member in enumerate(members):
            content = tar.extractfile(member)
            assert content is not None, "the member is a file"
            name = f"{number:07}{Path(member.name).suffix}"
            (draft / ("test" if number < set_aside else "train") / name).write_bytes(content.read())
        draft.rename(destination)
