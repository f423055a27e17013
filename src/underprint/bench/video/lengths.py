"""What length does to a video's cost, and to finding a short marked part of it."""

from __future__ import annotations

from pathlib import Path

from underprint.bench.tables import Table
from underprint.bench.video.studio import PAYLOAD, Studio, h264
from underprint.video.programs import opening

_NEEDLE, _WHERE = 5, 0.71  # seconds, and how far along


def at_ten_times(studio: Studio, clip: Path) -> Table:
    rows = []
    for seconds in (studio.seconds, 10 * studio.seconds):
        master = studio.master(clip, seconds, loops=-1)
        copy, marking = studio.mark(master)
        costs = {"mark": marking, "detect, marked": studio.detect(copy), "detect, unmarked": studio.detect(master)}
        rows += [[name, f"{seconds:g}", cost.cpu / seconds, round(cost.megabytes)] for name, cost in costs.items()]
    columns = "Command", "Seconds of video", "Processor seconds for each", "Peak MB"
    return Table(f"Length ({clip.name})", columns, sorted(rows, key=lambda row: str(row[0])))


def needle(studio: Studio, clip: Path, minutes: float) -> Table:
    """The rest is the same clip, unmarked, again and again."""
    master = studio.master(clip, _NEEDLE, loops=-1)
    marked, start = studio.mark(master)[0], round(60 * minutes * _WHERE) - 2
    shown = f"[1]setpts=PTS+{start}/TB[marked];[0][marked]overlay=eof_action=pass"
    words = *opening(marked), "-filter_complex", shown, "-t", 60 * minutes, *h264(23)[2:]
    found = studio.found(studio.made("long.mp4", master, *words, loops=-1))
    said = [
        f"{each.place.seconds[0]:.1f} to {each.place.seconds[1]:.1f}" + " (wrong payload)" * (each.payload != PAYLOAD)
        for each in found
        if each.place and each.place.seconds
    ]
    row = f"{minutes:g}", f"{start} to {start + _NEEDLE}", ", ".join(said) or "none"
    return Table(f"Five marked seconds ({clip.name})", ("Minutes", "Marked seconds", "Seconds found"), [row])
