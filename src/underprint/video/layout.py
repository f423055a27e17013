"""What a copy of a video holds, and what it has to leave out."""

from __future__ import annotations

from dataclasses import dataclass

from underprint.pictures import Loss
from underprint.pictures.picture_file import SIGNATURE
from underprint.video.boxes import is_signed
from underprint.video.containers import Container
from underprint.video.encoders import Encoding, encoding_for
from underprint.video.probe import Stream, Video, is_cover

_TEXT_SUBTITLES = ("mov_text", "subrip", "ass", "ssa", "webvtt", "text")
_FONTS = ("ttf", "otf")
_REBUILT = ("tmcd", "text")  # the tracks of a timecode and of chapters, which ffmpeg writes anew from its metadata


@dataclass(frozen=True)
class Layout:
    """A copy of `video` in `container`.

    Attributes:
        others: the codec for each other stream that it keeps, by that stream's index.
    """

    video: Video
    container: Container
    encodings: list[Encoding]
    others: dict[int, str]
    losses: list[Loss]

    @property
    def streams(self) -> list[Stream]:
        """Those that it keeps, in their order."""
        return [each for each in self.video.streams if each["index"] in self.others or each in self.video.tracks]

    @property
    def is_turned_upright(self) -> bool:
        """Whether its pixels are, since it cannot tell a player how to turn them."""
        return any(encoding.turns is None for encoding in self.encodings)


def layout_for(video: Video, container: Container) -> Layout:
    encodings = [encoding_for(video, track, container) for track in video.tracks]
    others: dict[int, str] = {}
    losses = [loss for encoding in encodings for loss in encoding.losses]
    for stream in video.streams:
        if stream not in video.tracks:
            codec, loss = _carried(stream, container, container is video.container)
            others |= {stream["index"]: codec} if codec else {}
            losses += [loss] if loss else []
    if "xmp" in video.tags:
        losses.append(Loss("its XMP"))
    if video.container.is_boxed and is_signed(video.path):
        losses.append(SIGNATURE)
    return Layout(video, container, encodings, others, losses)


def _carried(stream: Stream, container: Container, same_container: bool) -> tuple[str | None, Loss | None]:
    """The codec in which the copy has a stream that is not a video track, if it has it; and what that loses."""
    kind, codec = stream.get("codec_type"), stream.get("codec_name")
    if is_cover(stream):
        return None, Loss("its cover pictures, which show it unmarked")
    if kind == "audio" and codec:
        if codec in container.audio or (same_container and not container.is_boxed):
            return "copy", None
        changed = Loss(f"the exact sound, since {container.name} cannot hold {codec}", serious=True)
        return {"opus": "libopus"}.get(container.audio[0], container.audio[0]), changed
    if kind == "subtitle":
        if codec in container.subtitle or (same_container and not container.is_boxed):
            return "copy", None
        if codec in _TEXT_SUBTITLES:
            return container.subtitle[0], Loss("the styles of its subtitles")
    if kind == "attachment" and codec in _FONTS and same_container:
        return "copy", None
    if kind == "data":
        rebuilt = stream.get("codec_tag_string") in _REBUILT
        return None, None if rebuilt else Loss("its tracks of camera or sensor data")
    what = {"audio": "a sound track", "subtitle": "a subtitle track", "attachment": "an attached file"}
    return None, Loss(f"{what.get(str(kind), 'a track')} ({codec or 'of an unknown kind'})", serious=True)
