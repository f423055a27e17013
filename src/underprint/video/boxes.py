"""The two things in an MP4 or MOV file that ffmpeg cannot be asked for. The file may be too large to read whole."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from underprint.pictures.limits import MAX_PARTS

_C2PA = bytes.fromhex("d8fec3d61b0e483c92975828877ec481")
_MATRIX_OFFSETS = (40, 52)  # in a track's header, by its version


def is_signed(path: Path) -> bool:
    """Whether the file has C2PA manifests."""
    with path.open("rb") as file:
        return any(file.read(len(_C2PA)) == _C2PA for _ in _boxes(file, b"uuid", 0, path.stat().st_size))


def set_matrices(path: Path, matrices: Mapping[int, Sequence[int]]) -> None:
    """Tell players how to turn these tracks. Only some versions of ffmpeg can, for a track that they encode."""
    with path.open("r+b") as file:
        movie = next(_boxes(file, b"moov", 0, path.stat().st_size))
        for number, track in enumerate(_boxes(file, b"trak", *movie)):
            if number in matrices:
                start, _ = next(_boxes(file, b"tkhd", *track))
                file.seek(start + _MATRIX_OFFSETS[file.read(1)[0]])
                file.write(struct.pack(">9i", *matrices[number]))


def _boxes(file: BinaryIO, kind: bytes, position: int, end: int) -> Iterator[tuple[int, int]]:
    """Where the content of each box of this kind starts and ends. The file is left at its start."""
    for _ in range(MAX_PARTS):
        file.seek(position)
        size, found, long_size = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
        size, header = (long_size, 16) if size == 1 else (size, 8)
        if size < header or position + size > end:
            return
        if found == kind:
            file.seek(position + header)
            yield position + header, position + size
        position += size
