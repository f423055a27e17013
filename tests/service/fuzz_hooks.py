"""Loaded by Schemathesis. Random bytes are never a picture, so some are swapped for one, to reach the code beyond."""

import zlib
from pathlib import Path

import schemathesis


@schemathesis.hook
def before_call(context, case, kwargs):
    if isinstance(case.body, dict) and zlib.crc32(ascii(case.body).encode()) % 3:
        for field in case.body.keys() & {"picture", "cover", "container"}:
            case.body[field] = Path("picture.png").read_bytes()
