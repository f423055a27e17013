"""The members of a ZIP file, which is also what Office, OpenDocument and EPUB files are."""

from __future__ import annotations

import functools
import zipfile
from collections.abc import Iterator
from typing import BinaryIO

from underprint.documents.limits import MAX_MEMBER_BYTES, Budget
from underprint.documents.members import Member
from underprint.errors import PictureError

_ENCRYPTED = 1
# zipfile bounds what these give. It would unpack a block of bzip2 or LZMA whole, however large.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_COPY_PROTECTION = {"META-INF/rights.xml", "META-INF/license.lcpl", "META-INF/sinf.xml"}
_MANIFEST, _SEARCHED_BYTES = "META-INF/manifest.xml", 2**20
_ENCRYPTED_OFFICE = "EncryptedPackage".encode("utf-16-le")


def locked() -> PictureError:
    return PictureError("the file is locked with a password; save a copy without one")


def members(file: BinaryIO, budget: Budget) -> Iterator[Member]:
    """Each file in the archive. The limits are checked against its directory, before anything is unpacked."""
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
        raise PictureError("the file is damaged or truncated; copy or download it again") from error
    with archive:
        entries = [entry for entry in archive.infolist() if entry.file_size]
        budget.spend(len(archive.infolist()), "members")
        budget.spend(sum(entry.file_size for entry in entries), "bytes when unpacked")
        _refuse_if_locked(archive, entries)
        for entry in entries:
            yield Member(entry.filename, functools.partial(_read, archive, entry))


def refusal_of_ole(file: BinaryIO) -> PictureError:
    """Office puts a locked document in the container of its old formats."""
    tail = b""
    while block := file.read(_SEARCHED_BYTES):
        if _ENCRYPTED_OFFICE in tail + block:
            return locked()
        tail = block[-len(_ENCRYPTED_OFFICE) :]
    return PictureError("the formats of Office 2003 are not read; save it as DOCX, PPTX, XLSX or PDF")


def _refuse_if_locked(archive: zipfile.ZipFile, entries: list[zipfile.ZipInfo]) -> None:
    named = {entry.filename: entry for entry in entries}
    if entries and all(entry.flag_bits & _ENCRYPTED for entry in entries):
        raise locked()
    if "META-INF/encryption.xml" in named and _COPY_PROTECTION & named.keys():
        raise PictureError("the book is locked by copy protection; search screenshots of its pages")
    if _MANIFEST in named and b":encryption-data" in _read(archive, named[_MANIFEST], _SEARCHED_BYTES):
        raise locked()


def _read(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, length: int | None) -> bytes:
    if entry.flag_bits & _ENCRYPTED:
        raise locked()
    if entry.compress_type not in _METHODS:
        raise PictureError("it is compressed by a method other than Deflate; unpack it first")
    if length is None and entry.file_size > MAX_MEMBER_BYTES:
        raise PictureError(f"it is over the limit of {MAX_MEMBER_BYTES >> 20} MiB for one member; unpack it first")
    try:
        with archive.open(entry) as member:
            return member.read(entry.file_size if length is None else length)
    except Exception as error:  # zipfile and zlib report bad data through many types
        raise PictureError("it is damaged") from error
