"""Streaming a video into its copy, with a change to the brightness of every frame on the way."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from underprint.errors import DiskFullError, PictureError
from underprint.pictures import Pixels
from underprint.video.boxes import set_matrices
from underprint.video.decoding import TO_PIPE
from underprint.video.encoders import Encoding
from underprint.video.layout import Layout
from underprint.video.nut import RawFrame, raw_frames
from underprint.video.probe import MAX_FRAME_PIXELS, Stream, check_extent, display_matrix
from underprint.video.programs import ffmpeg, file_url, opening, unreadable

# Other tags need QuickTime's own list of keys, which fewer players show.
_USUAL_TAGS = (
    *("major_brand", "minor_version", "compatible_brands", "creation_time", "encoder", "timecode", "xmp"),
    *("title", "artist", "album_artist", "album", "composer", "date", "comment", "genre", "copyright"),
    *("description", "synopsis", "grouping", "lyrics", "show", "network", "location", "location-eng"),
)


@dataclass(frozen=True)
class Brightness:
    """A frame's brightness as it is stored, to be changed in place.

    Attributes:
        levels: black and white.
        most: the largest value that the plane may hold.
        turns: quarter turns anticlockwise that make it upright.
    """

    track: int
    seconds: float
    plane: Pixels
    levels: tuple[int, int]
    most: int
    turns: int


def transcode(layout: Layout, destination: Path, change: Callable[[Brightness], None]) -> str | None:
    """Write the copy. Gives what ffmpeg could not decode of the original, if anything."""
    count, stopped = 0, False
    with ffmpeg(*_decoding(layout)) as decoder, ffmpeg(*_encoding(layout, destination)) as encoder:
        for count, frame in enumerate(raw_frames(decoder.output), 1):
            check_extent(frame.track, frame.seconds, count)
            change(_brightness(frame, layout.encodings[frame.track], layout.is_turned_upright))
            if stopped := not encoder.takes(frame.header, frame.data.data):
                break
        if not stopped and (decoder.failed() or not count):
            raise unreadable(decoder.complaint())
        failed, complaint = encoder.failed(), encoder.complaint() or "no reason is given"
        # Some versions succeed although the file's end could not be written.
        if os.strerror(errno.ENOSPC) in complaint:
            raise DiskFullError(f"cannot write the copy: {os.strerror(errno.ENOSPC)}")
        if failed or stopped:
            raise PictureError(f"ffmpeg cannot write the copy as {layout.container.name} ({complaint})")
        damage = decoder.complaint()
    turned = [encoding.track for encoding in layout.encodings if encoding.turns and not layout.is_turned_upright]
    if turned:
        set_matrices(destination, {layout.streams.index(track): display_matrix(track) for track in turned})
    return damage


def _brightness(frame: RawFrame, encoding: Encoding, upright: bool) -> Brightness:
    dtype = np.dtype(np.uint8 if encoding.bits == 8 else "<u2")
    plane = np.ndarray(frame.size, dtype, frame.data)
    turns = 0 if upright else encoding.turns or 0
    return Brightness(frame.track, frame.seconds, plane, encoding.levels, 2**encoding.bits - 1, turns)


def _decoding(layout: Layout) -> Iterator[object]:
    yield from ("-copyts", "-max_pixels", 2 * MAX_FRAME_PIXELS)
    yield from () if layout.is_turned_upright else ("-noautorotate",)
    yield from opening(layout.video.path)
    for number, encoding in enumerate(layout.encodings):
        # Without the ranges, a full one would be squeezed when its format is renamed from yuvj to yuv.
        scale = f"scale=out_range={encoding.range}" + (":in_range=pc" if encoding.range == "pc" else "")
        yield from ("-map", f"0:{encoding.track['index']}", f"-filter:{number}", scale)
        yield from (f"-pix_fmt:{number}", encoding.pixel_format, f"-enc_time_base:{number}", _tick(encoding.track))
    yield from TO_PIPE


def _encoding(layout: Layout, destination: Path) -> Iterator[object]:
    video, container = layout.video, layout.container
    yield from ("-copyts", "-probesize", 32, "-protocol_whitelist", "pipe", "-f", "nut", "-i", "pipe:0")
    yield from (*opening(video.path), "-map_metadata", 1, "-map_chapters", 1, "-fps_mode", "passthrough")
    numbers = {encoding.track["index"]: number for number, encoding in enumerate(layout.encodings)}
    for place, stream in enumerate(layout.streams):
        index = stream["index"]
        if index in layout.others:
            yield from ("-map", f"1:{index}")
            options = {"c": layout.others[index]}
        else:
            yield from ("-map", f"0:{numbers[index]}")
            options = layout.encodings[numbers[index]].options | {"enc_time_base": _tick(stream)}
        flags = "+".join(name for name, is_set in stream["disposition"].items() if is_set)
        for name, value in (options | {"disposition": flags or "0"}).items():
            yield from (f"-{name}:{place}", value)
        yield from (f"-map_metadata:s:{place}", f"1:s:{index}")
    if container.is_boxed:
        unusual = any(name.lower() not in _USUAL_TAGS for name in video.tags)
        yield from ("-movflags", "+faststart" + ("+use_metadata_tags" if unusual else ""))
    yield from ("-f", container.writer, "-y", file_url(destination))


def _tick(track: Stream) -> str:
    tick = Fraction(track["time_base"])
    return f"{tick.numerator}/{tick.denominator}"
