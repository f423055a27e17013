"""Measure the default mark on a folder of pictures, beside the open tools that are installed.

By default it measures robustness, quality, speed and calibration. The other parts are lone-keys, and three that
need PyTorch: forgery, removal and regeneration (which also needs diffusers, and downloads a model).
Each part prints a Markdown table, and writes JSON and a plot.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from underprint.cli import terminal
from underprint.errors import OptionError
from underprint.extras import need_extra

EXAMPLES = """\
  underprint bench watermark photos -o results
  underprint bench watermark photos --only robustness --bytes 32 --psnr 45 --no-peers
  underprint bench watermark photos --only forgery removal --collection more-photos
"""

_DEFAULT_PARTS = ("robustness", "quality", "speed", "calibration")
_ATTACKS = ("forgery", "removal", "regeneration")
_GROUPS = ("everyday", "hard", "range")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("pictures", type=Path, metavar="FOLDER", help="the pictures to measure on")
    add("-o", "--output", type=Path, default=Path("underprint-bench"), metavar="FOLDER", help="default: %(default)s")
    add("--only", nargs="+", default=_DEFAULT_PARTS, choices=(*_DEFAULT_PARTS, "lone-keys", *_ATTACKS), metavar="PART")
    add("--count", type=int, default=40, metavar="N", help="use N pictures, evenly spaced (default: %(default)s)")
    add("--bytes", type=int, default=8, choices=range(33), metavar="N", help="payload length, 0 to 32 (default: 8)")
    add("--psnr", type=float, help="mark at this PSNR (default: by visibility)")
    add("--effort", type=int, metavar="N", help="as for mark")
    add("--edits", nargs="+", default=_GROUPS, choices=_GROUPS, help="the groups of edits (default: all)")
    add("--no-peers", action="store_true", help="leave the other tools out")
    add("--null-tests", type=int, default=100_000, metavar="N", help="keys to calibrate with (default: %(default)s)")
    add("--collection", type=Path, metavar="FOLDER", help="up to 1,000 other pictures, for the attacker to collect")


def run(arguments: argparse.Namespace) -> int:
    need_extra("bench")
    if set(arguments.only) & set(_ATTACKS):
        need_extra("train")
    if min(arguments.count, arguments.null_tests) < 1:
        raise OptionError("--count and --null-tests must be at least 1")
    from underprint.bench.watermark import report
    from underprint.bench.watermark.study import Study

    settings = {name: getattr(arguments, name) for name in ("count", "bytes", "psnr", "effort", "null_tests")}
    parts = Study(
        folder=arguments.pictures,
        count=arguments.count,
        payload_bytes=arguments.bytes,
        psnr=arguments.psnr,
        effort=arguments.effort,
        groups=arguments.edits,
        peers=not arguments.no_peers,
        null_tests=arguments.null_tests,
        collection_folder=arguments.collection,
    ).parts()
    for name in arguments.only:
        terminal.note(f"measuring {name}...")
        table = parts[name]()
        report.save(name, table, settings, arguments.output)
        for line in report.markdown(name, table).split("\n"):
            terminal.say(line)
    return terminal.SUCCEEDED
