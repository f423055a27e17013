"""How each video track of a copy is encoded: its codec, depth, colour and rotation."""

from __future__ import annotations

import itertools
import math
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from underprint.errors import PictureError
from underprint.pictures import Loss
from underprint.video.containers import Container
from underprint.video.probe import Stream, Video, display_matrix, side_data
from underprint.video.programs import pixel_formats

# For each codec, its encoders from the best on, with settings at which a copy looks like its original.
_ENCODERS: dict[str, dict[str, dict[str, str]]] = {
    "h264": {"libx264": {"preset": "veryfast", "crf": "17"}},
    "hevc": {"libx265": {"preset": "superfast", "crf": "18"}},
    "av1": {"libsvtav1": {"preset": "10", "crf": "22"}, "libaom-av1": {"cpu-used": "8", "crf": "18", "b": "0"}},
    "vp9": {"libvpx-vp9": {"cpu-used": "5", "row-mt": "1", "crf": "18", "b": "0"}},
    "vp8": {"libvpx": {"cpu-used": "5", "crf": "6", "qmax": "16", "b": "200M"}},
    "prores": {"prores_ks": {}},
    "ffv1": {"ffv1": {}},
}
_PRORES_PROFILES = {"Proxy": "proxy", "LT": "lt", "Standard": "standard", "HQ": "hq", "4444": "4444", "XQ": "4444xq"}
_COLOUR = {"color_primaries": "color_primaries", "color_transfer": "color_trc", "color_space": "colorspace"}
_UNKNOWN = ("unknown", "unspecified", "reserved", "gbr")
_NOT_KEPT = {
    "DOVI": "its Dolby Vision data",
    "SMPTE2094": "its HDR10+ data",
    "Vivid": "its HDR Vivid data",
    "Spherical": "its 360-degree projection",
    "Stereo 3D": "its stereo layout",
    "ICC": "its colour profile",
}
_MASTERING, _LIGHT_LEVEL = "Mastering display metadata", "Content light level metadata"
_SHORTEST_SVT_SIDE = 64
_PLANAR = re.compile(r"(?:yuv(?:j|a)?(4\d\d)p|gray)(\d*)(?:le|be)?")


@dataclass(frozen=True)
class Encoding:
    """One track on its way from the decoder to the encoder.

    Attributes:
        pixel_format: of the frames in between, whose first plane is brightness in `bits` bits.
        levels: black and white in that plane.
        turns: quarter turns anticlockwise that a player will give those frames; None if the decoder has to.
        options: the encoder's, without the track's number.
    """

    track: Stream
    pixel_format: str
    bits: int
    levels: tuple[int, int]
    turns: int | None
    options: dict[str, str]
    losses: list[Loss]

    @property
    def range(self) -> str:
        return "tv" if self.levels[0] else "pc"


def encoding_for(video: Video, track: Stream, container: Container) -> Encoding:
    """The nearest that `container` and this ffmpeg can come to `track`."""
    source = track.get("pix_fmt", "yuv420p")
    planar = _PLANAR.fullmatch(source)
    depth = re.search(r"p(\d+)[lb]e$|gray(\d+)", source)
    bits = int(depth[1] or depth[2]) if depth else 16 if re.search("48|64", source) else 8
    sampling = (planar[1] or "420") if planar else "444"
    codec, encoder, pixel_format, kept_bits = _best_encoder(track, container, sampling, bits)
    full = bool(planar) and (track.get("color_range") == "pc" or source.startswith(("yuvj", "gray")))
    levels = (0, 2**kept_bits - 1) if full else (16 << kept_bits - 8, 235 << kept_bits - 8)
    extras = side_data(video, track)
    hdr_options, hdr_losses = _hdr(encoder, extras)
    options = {"c": encoder, **_ENCODERS[codec][encoder], **_signalling(track, bool(planar), full), **hdr_options}
    if encoder == "libx265" and not track.get("avg_frame_rate", "0").startswith("0"):
        # It spends by the nominal frame rate, which in a phone's video can be four times the real one.
        options["x265-params"] += f":fps={track['avg_frame_rate']}"
    if codec == "hevc" and container.is_boxed:
        options["tag"] = "hvc1"  # Apple's players refuse the other one
    if codec == "prores":
        options["profile"] = _PRORES_PROFILES.get(track.get("profile", ""), "hq")
    losses = _track_losses(track, extras) + hdr_losses
    if codec != track["codec_name"]:
        losses.append(Loss(f"its codec: {track['codec_name']} became {codec}"))
    if kept_bits < bits:
        losses.append(Loss(f"its {bits}-bit depth", serious=True))
    if planar and sampling > pixel_format[3:6]:
        losses.append(Loss("some of its colour resolution"))
    return Encoding(track, pixel_format, kept_bits, levels, _turns(track, container), options, losses)


def _best_encoder(track: Stream, container: Container, sampling: str, bits: int) -> tuple[str, str, str, int]:
    """A codec, its encoder, a pixel format and that format's depth. Depth counts for more than the codec does."""
    own = [track["codec_name"]] if track["codec_name"] in container.video else []
    sides = track["width"], track["height"]
    is_odd = any(side % 2 for side in sides)
    encoders = [
        (codec, encoder)
        for codec in dict.fromkeys([*own, *container.video])
        for encoder in _ENCODERS[codec]
        if encoder != "libsvtav1" or (min(sides) >= _SHORTEST_SVT_SIDE and not is_odd)
    ]
    # ffprobe says that some ProRes has 12 bits, but any encoder of it takes 10.
    depths = [10] if own == ["prores"] else [each for each in (8, 10, 12, 16) if each >= bits]
    for wanted in (depths, (12, 10), (8,)):
        for codec, encoder in encoders:
            # H.264 and HEVC cannot halve the colour of an odd side.
            samplings = ("444",) if is_odd and codec in ("h264", "hevc") else (sampling, "444", "420")
            for depth, kept in itertools.product(wanted, samplings):
                if (name := f"yuv{kept}p" + (f"{depth}le" if depth > 8 else "")) in pixel_formats(encoder):
                    return codec, encoder, name, depth
    raise PictureError(f"this ffmpeg has no encoder for {container.name}; install one that has {encoders[0][1]}")


def _signalling(track: Stream, is_yuv: bool, full_range: bool) -> dict[str, str]:
    """Options that say what the frames' numbers mean, which the pipe does not carry."""
    said = {option: track[name] for name, option in _COLOUR.items() if track.get(name, "unknown") not in _UNKNOWN}
    said["range"] = "pc" if full_range else "tv"
    options = {}
    if not is_yuv:
        said["colorspace"] = "smpte170m"  # the matrix that ffmpeg converts RGB with
    elif track.get("chroma_location", "unknown") not in _UNKNOWN:
        options["chroma_sample_location"] = track["chroma_location"]
    if track.get("field_order") in ("tt", "bb", "tb", "bt"):
        said["field_mode"], options["flags"] = "tff" if track["field_order"][0] == "t" else "bff", "+ildct+ilme"
    return options | {"filter": "setparams=" + ":".join(f"{name}={value}" for name, value in said.items())}


def _hdr(encoder: str, extras: dict[str, dict[str, Any]]) -> tuple[dict[str, str], list[Loss]]:
    """The mastering display and the light levels, in the words of each encoder that takes them."""
    display, light = extras.get(_MASTERING, {}), extras.get(_LIGHT_LEVEL)
    names = {
        "libx264": ("x264-params", "mastering-display", "cll"),
        "libx265": ("x265-params", "master-display", "max-cll"),
        "libsvtav1": ("svtav1-params", "mastering-display", "content-light"),
    }
    if encoder not in names:
        return {}, [Loss("its HDR mastering display and light levels", serious=True)] if display or light else []
    option, display_name, light_name = names[encoder]
    settings = ["log-level=error"] if encoder == "libx265" else []

    def pair(first: str, second: str, unit: int) -> str:
        values = (Fraction(display[name]) for name in (first, second))
        return ",".join(
            f"{float(value):.5f}" if encoder == "libsvtav1" else str(round(value * unit)) for value in values
        )

    if "red_x" in display and "max_luminance" in display:
        points = {"G": "green", "B": "blue", "R": "red", "WP": "white_point"}
        colours = "".join(f"{letter}({pair(f'{name}_x', f'{name}_y', 50_000)})" for letter, name in points.items())
        settings.append(f"{display_name}={colours}L({pair('max_luminance', 'min_luminance', 10_000)})")
    if light:
        settings.append(f"{light_name}={light['max_content']},{light['max_average']}")
    return {option: ":".join(settings)} if settings else {}, []


def _track_losses(track: Stream, extras: dict[str, dict[str, Any]]) -> list[Loss]:
    if any(entry.get("dv_bl_signal_compatibility_id") == 0 for entry in extras.values()):
        raise PictureError("the video's colours exist only in Dolby Vision; export it as HDR10 or HLG first")
    lost = [what for part, what in _NOT_KEPT.items() if any(part in name for name in extras)]
    tags = {name.lower(): value for name, value in track.get("tags", {}).items()}
    if tags.get("alpha_mode") == "1" or re.search("yuva|gbrap|^ya|rgba|bgra|argb|abgr", track.get("pix_fmt", "")):
        lost.append("its transparency")
    if track.get("closed_captions"):
        lost.append("its closed captions")
    return [Loss(what, serious=True) for what in lost]


def _turns(track: Stream, container: Container) -> int | None:
    a, b, _, c, d, *_ = display_matrix(track) or [1, 0, 0, 0, 1]
    turns, rest = divmod(round(math.degrees(math.atan2(-b, a))), 90)
    return turns % 4 if (container.is_boxed or not turns) and a * d > b * c and not rest else None
