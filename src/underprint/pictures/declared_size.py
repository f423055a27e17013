"""A picture's size as the start of its file declares it, to refuse a huge one before it joins a queue."""

from __future__ import annotations

import struct

from underprint.errors import PictureError
from underprint.pictures.catalogue import SIGNATURE_BYTES, identify
from underprint.pictures.formats import jpeg_stream

HEAD_BYTES = 1 << 17


def declared_size(head: bytes) -> tuple[int, int] | None:
    """The (height, width) of a JPEG or PNG, if its `head` tells. No codec runs, so a hostile file costs little."""
    try:
        name = identify(head[:SIGNATURE_BYTES]).name
        if name == "PNG":
            return struct.unpack_from(">II", head, 16)[::-1]
        frame = jpeg_stream.parse(head).frame if name == "JPEG" else None
        return struct.unpack_from(">xHH", frame.content) if frame else None
    except (PictureError, struct.error):  # what is wrong with the file is for `read` to say
        return None
