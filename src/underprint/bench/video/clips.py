"""Each clip is marked with eight bytes, edited in every way, and searched."""

from __future__ import annotations

import re
from pathlib import Path
from statistics import mean

from underprint.bench.tables import Table
from underprint.bench.video.flicker import flicker
from underprint.bench.video.studio import PAYLOAD, Studio, h264
from underprint.console import terminal
from underprint.video.decoding import frame_at
from underprint.video.programs import opening
from underprint.watermark.api import detect

_HEVC = "-c:v", "libx265", "-preset", "ultrafast", "-crf", 28, "-x265-params", "log-level=error"
_INSET = "split[a][b];[a]boxblur=20,vflip[a];[b]scale=iw*0.55:-2[b];[a][b]overlay=W*0.4:H*0.1"
EDITS: dict[str, dict[str, tuple[object, ...]]] = {
    "Everyday": {
        "None": (),
        "H.264, CRF 23": h264(23),
        "H.264, CRF 30": h264(30),
        "HEVC, CRF 28": _HEVC,
        "480p, CRF 26": h264(26, "scale=-2:'min(480,ih)'"),
        "Two seconds": ("-ss", 1.3, "-t", 2, *h264(23)),
        "Faster, at 15 frames a second": h264(23, "setpts=PTS/1.25,fps=15"),
        "Mirrored, with bars": h264(23, "hflip,scale=trunc(iw*0.4)*2:-2,pad=iw:ih*1.8:0:ih*0.4"),
        "Cropped to 9:16": h264(23, "crop=ih*9/16:ih,scale=720:1280"),
    },
    "Hard": {
        "H.264, CRF 36": h264(36),
        "H.264, CRF 40": h264(40),
        "Cropped to half, half as bright, CRF 30": h264(30, "crop=iw*0.71:ih*0.71,lutyuv=y=val*0.5"),
        "360p, CRF 28": h264(28, "scale=-2:'min(360,ih)'"),
        "Turned 4 degrees, CRF 28": h264(28, "rotate=0.07,crop=iw*0.85:ih*0.85"),
        "Picture in picture": h264(23, _INSET),
    },
}
_SCREENSHOTS = (0.4, 1.5, 2.6)  # seconds


def tables(studio: Studio, clips: list[Path]) -> dict[str, Table]:
    reads: dict[str, list[bool]] = {}
    records, false_answers = [], 0
    for clip in clips:
        master = studio.master(clip, studio.seconds)
        copy, figures = _figures(studio, master)
        records.append(figures)
        false_answers += len(studio.found(master))
        for name, words in (edit for group in EDITS.values() for edit in group.items()):
            said = {each.payload for each in studio.found(studio.made("edited.mp4", copy, *words) if words else copy)}
            reads.setdefault(name, []).append(PAYLOAD in said)
            false_answers += len(said - {PAYLOAD, None})
        shots = (detect(frame_at(copy, seconds).colour, studio.key) for seconds in _SCREENSHOTS)
        reads.setdefault("One screenshot", []).extend(each.payload == PAYLOAD for each in shots)
        terminal.note(f"{clip.name}: missed {[name for name, read in reads.items() if not read[-1]]}")
    for title, group in EDITS.items():
        reads[f"**{title}, together**"] = [read for name in group for read in reads[name]]
    rows = [[name, f"{sum(read)} of {len(read)}", f"{mean(read):.0%}"] for name, read in reads.items()]
    means = {name: mean(each[name] for each in records) for name in records[0]}
    decoding = means.pop("decoding")
    costs = [[name, value / decoding if "decoding" in name else value] for name, value in means.items()]
    note = f"False answers, in these searches and those of the unmarked masters: {false_answers}."
    return {
        "edits": Table("Whole payloads read", ("Edit", "Read", "Share"), rows, note),
        "costs": Table("Quality and cost", ("Figure", f"Mean of {len(clips)} clips"), costs),
    }


def _figures(studio: Studio, master: Path) -> tuple[Path, dict[str, float]]:
    """Times are the processor's, start-up included. A plain transcode is H.264 at CRF 18 and ffmpeg's own preset."""
    plain = studio.folder / "plain.mp4"
    transcoding = studio.ffmpeg(*opening(master), "-c:v", "libx264", "-crf", 18, plain.name)
    copy, marking = studio.mark(master)
    studio.ffmpeg("-v", "info", *opening(copy), *opening(master), "-lavfi", "psnr", "-f", "null", "-")
    psnr = float(re.findall(r"PSNR y:([\d.]+)", (studio.folder / "log").read_text(errors="replace"))[0])
    marked_flicker, plain_flicker = flicker(master, [copy, plain])
    return copy, {
        "Luma PSNR against the master, in dB": psnr,
        "Flicker, in grey levels": marked_flicker,
        "Flicker of a plain transcode": plain_flicker,
        "Size over a plain transcode's": copy.stat().st_size / plain.stat().st_size,
        "`mark` over a plain transcode": marking.cpu / transcoding.cpu,
        "`detect` over decoding, marked": studio.detect(copy).cpu,
        "`detect` over decoding, unmarked": studio.detect(master).cpu,
        "decoding": studio.ffmpeg(*opening(master), "-f", "null", "-").cpu,
    }
