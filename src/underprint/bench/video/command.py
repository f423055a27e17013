"""Measure video marks on a folder of clips. Not on Windows.

parts:
  length  time and memory at ten times the length, on the first clip
  clips   payloads read after edits; quality, flicker, size and time
  needle  five marked seconds in a long video, on the first clip
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from underprint.bench.report import add_results, keeper, say_lines
from underprint.console import terminal
from underprint.errors import OptionError
from underprint.video import EXTENSIONS

EXAMPLES = """\
  underprint bench video clips/
  underprint bench video clips/ --only clips --seconds 4 --results video.json
"""

_PARTS = ("length", "clips", "needle")  # a child's peak memory starts at its parent's, so that is measured first
_LEAST_SECONDS = 3.5  # one edit starts at 1.3 seconds, and takes two


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="a folder of videos")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS, metavar="PART", help="(default: all)")
    parser.add_argument("--seconds", type=float, default=6, metavar="N", help="of each clip (default: 6)")
    parser.add_argument("--minutes", type=float, default=10, metavar="N", help="in the long video (default: 10)")
    add_results(parser)


def run(arguments: argparse.Namespace) -> int:
    from underprint.bench.video import clips, lengths
    from underprint.bench.video.studio import Studio

    videos = sorted(path for path in arguments.folder.glob("*") if path.suffix.lower() in EXTENSIONS)
    if not videos:
        raise OptionError(f"there are no videos in {arguments.folder}")
    if not (arguments.seconds >= _LEAST_SECONDS and arguments.minutes >= 0.2):
        raise OptionError(f"a clip has at least {_LEAST_SECONDS} seconds, and the long video at least 0.2 minutes")
    keep = keeper(arguments.words, arguments.results)
    with tempfile.TemporaryDirectory() as scratch:
        studio = Studio(Path(scratch), arguments.seconds)
        parts = {
            "length": lambda: {"length": lengths.at_ten_times(studio, videos[0])},
            "clips": lambda: clips.tables(studio, videos),
            "needle": lambda: {"needle": lengths.needle(studio, videos[0], arguments.minutes)},
        }
        for part in (part for part in _PARTS if part in arguments.only):
            terminal.note(f"measuring {part}...")
            for name, table in parts[part]().items():
                keep(name, table)
                say_lines(table.markdown())
    return terminal.SUCCEEDED
