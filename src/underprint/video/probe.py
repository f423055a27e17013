"""What a video file holds, and the limits on it."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from underprint.errors import PictureError
from underprint.pictures.raster import check_size
from underprint.video.containers import Container, container_of
from underprint.video.programs import ffprobe

MAX_FRAME_PIXELS = 8192 * 8192
MAX_HOURS = 6
MAX_FRAMES = MAX_HOURS * 3600 * 60
MAX_TRACKS = 8

Stream = dict[str, Any]  # as ffprobe describes it


@dataclass(frozen=True)
class Video:
    """A file's headers.

    Attributes:
        seconds: its length; None if it does not say, as a recording that was cut short does not.
    """

    path: Path
    container: Container
    seconds: float | None
    streams: list[Stream] = field(repr=False)
    tags: dict[str, str] = field(repr=False)

    @property
    def tracks(self) -> list[Stream]:
        """The moving pictures."""
        return [each for each in self.streams if each.get("codec_type") == "video" and not is_cover(each)]


def is_cover(stream: Stream) -> bool:
    return any(stream["disposition"].get(name) for name in ("attached_pic", "timed_thumbnails"))


def display_matrix(track: Stream) -> list[int]:
    """The nine numbers that say how a player is to turn a track, by rows; none if it is not to."""
    tables = (entry.get("displaymatrix", "") for entry in track.get("side_data_list", ()))
    return [int(word) for table in tables for word in table.split() if not word.endswith(":")]


def probe(path: Path, max_pixels: int = MAX_FRAME_PIXELS) -> Video:
    """Read a video's headers, and refuse it if they are past a limit."""
    container = container_of(path)
    found = ffprobe(path, "-show_format", "-show_streams", *(["-export_xmp", "1"] if container.is_boxed else []))
    whole = found["format"]
    seconds = float(whole["duration"]) if "duration" in whole else None
    video = Video(path, container, seconds, found["streams"], whole.get("tags", {}))
    if not video.tracks:
        raise PictureError("the file has no video track")
    for number, track in enumerate(video.tracks):
        if "codec_name" not in track:
            raise PictureError(f"the video is encrypted, or in a codec that ffmpeg lacks ({track['codec_tag_string']})")
        check_size(track["height"], track["width"], min(max_pixels, MAX_FRAME_PIXELS))
        check_extent(number, seconds or 0, int(track.get("nb_frames", 0)))
    return video


def check_extent(track: int, seconds: float, frames: int) -> None:
    """Refuse a video that reaches this far. Headers can lie, so decoders call this as well."""
    if track >= MAX_TRACKS:
        raise PictureError(f"the file has more than {MAX_TRACKS} video tracks, which is over the limit")
    if seconds > MAX_HOURS * 3600 or frames > MAX_FRAMES:
        raise PictureError(f"the video is over the limit of {MAX_HOURS} hours or {MAX_FRAMES:,} frames; cut it up")


def side_data(video: Video, track: Stream) -> dict[str, dict[str, Any]]:
    """What a track and its first frames say besides their pixels, by ffprobe's names for each kind."""
    entries = list(track.get("side_data_list", ()))
    # ffprobe is slow to start, and only HDR has anything in its frames that the track does not declare.
    if track.get("color_transfer") in ("smpte2084", "arib-std-b67"):
        words = "-select_streams", str(track["index"]), "-read_intervals", "%+#8", "-show_frames"
        for frame in ffprobe(video.path, *words).get("frames", ())[:1]:
            entries += frame.get("side_data_list", ())
    return {entry["side_data_type"]: entry for entry in entries if "side_data_type" in entry}
