"""Measure the default mark on a folder of pictures, beside the open tools that are installed and beside your own.

parts (the first four are the default):
  robustness    whole payloads read after each edit
  quality       PSNR, SSIM and SSIMULACRA 2
  speed         processor time on arrays
  calibration   observed against promised false-positive rates
  capacity      raw bit accuracy and Shannon capacity, with every tool at one PSNR (42 dB, or --psnr)
  attribution   who a ledger names when copies lie among other pictures, or are delivered again
  startup       the whole command's time and peak memory
  lone-keys     one key's scores on pictures that are much alike
  forgery, removal, regeneration
                attacks; they need PyTorch, and the last also needs diffusers and downloads a model

Each part prints a Markdown table and draws a plot. One JSON file keeps the tables of the whole run.
"""

from __future__ import annotations

import argparse
import functools
import pkgutil
import sys
from pathlib import Path
from typing import Any

from underprint.bench.report import add_results, keeper, run_tables
from underprint.console import terminal
from underprint.errors import OptionError
from underprint.extras import need_extra

EXAMPLES = """\
  underprint bench watermark photos -o study
  underprint bench watermark photos --only robustness --bytes 32 --psnr 45 --no-peers
  underprint bench watermark photos --only robustness --edits wild --side 1600 --strong --results wild.json
  underprint bench watermark photos --only capacity --watermark mine --edit mine:sepia
  underprint bench watermark photos --only forgery removal --collection more-photos
"""

_DEFAULT_PARTS = ("robustness", "quality", "speed", "calibration")
_ATTACKS = ("forgery", "removal", "regeneration")
_PARTS = (*_DEFAULT_PARTS, "capacity", "attribution", "startup", "lone-keys", *_ATTACKS)
_GROUPS = ("everyday", "hard", "range", "wild")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("pictures", type=Path, metavar="FOLDER", help="the pictures to measure on")
    add("-o", "--output", type=Path, default=Path("underprint-bench"), metavar="FOLDER", help="default: %(default)s")
    add_results(parser, "results.json in the output folder")
    add("--only", nargs="+", default=_DEFAULT_PARTS, choices=_PARTS, metavar="PART", help="the parts to measure")
    add("--count", type=int, default=40, metavar="N", help="use N pictures, evenly spaced (default: %(default)s)")
    add("--side", type=int, metavar="N", help="first shrink larger pictures to this longer side")
    add("--workers", type=int, metavar="N", help="(default: one for each core); with 1, no process is started")
    add("--null-tests", type=int, default=100_000, metavar="N", help="keys to calibrate with (default: %(default)s)")
    add("--collection", type=Path, metavar="FOLDER", help="up to 1,000 other pictures, for the attacker to collect")
    add = parser.add_argument_group("the mark").add_argument
    add("--bytes", type=int, default=8, choices=range(65), metavar="N", help="payload length, 0 to 64 (default: 8)")
    add("--psnr", type=float, help="every tool marks at this PSNR (default: each at its own strength)")
    add("--effort", type=int, metavar="N", help="as for mark")
    add("--strong", action="store_true", help="as for mark")
    add("--fresh", action="store_true", help="as for mark")
    add("--quick", action="store_true", help="as for detect")
    add = parser.add_argument_group("edits and other tools").add_argument
    add("--edits", nargs="*", default=_GROUPS[:3], choices=_GROUPS, help="the groups to use (default: all but wild)")
    add("--edit", action="append", default=[], metavar="MODULE:NAME", help="add your function(picture, generator)")
    add("--watermark", action="append", default=[], metavar="MODULE[:NAME]", help="add your bits, embed and extract")
    add("--no-peers", action="store_true", help="leave the installed tools out")


def run(arguments: argparse.Namespace) -> int:
    need_extra("bench")
    if set(arguments.only) & set(_ATTACKS):
        need_extra("train")
    from underprint.bench.watermark.report import plotted
    from underprint.bench.watermark.study import Study

    same = ("count", "side", "psnr", "effort", "strong", "fresh", "quick", "null_tests", "workers")
    study = Study(
        arguments.pictures,
        payload_bytes=arguments.bytes,
        groups=arguments.edits,
        own_edits={name: _imported(name) for name in arguments.edit},
        own_watermarks={name: _imported(name) for name in arguments.watermark},
        peers=not arguments.no_peers,
        collection_folder=arguments.collection,
        **{name: getattr(arguments, name) for name in same},
    )
    tables = {name: functools.partial(plotted, name, part, arguments.output) for name, part in study.parts().items()}
    keep = keeper(arguments.words, arguments.results or arguments.output / "results.json")
    # In the study's order, so that workers are forked before another tool has started threads in this process.
    run_tables(tables, [name for name in tables if name in arguments.only], arguments.output, keep)
    return terminal.SUCCEEDED


def _imported(name: str) -> Any:
    """The module or object called `name`, which may be in the working folder."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise OptionError(
            f"cannot import {name} ({error}); name a module here without its .py, as in mine:sepia"
        ) from error
