"""Measure hiding on a folder of pictures, and print Markdown tables.

Alone, it measures the shipped methods: quality, shapes, noise, robust, screen, speed.
With --train, it trains the paper's networks and gives basic, the supplement's table4 to table10, figures, recipients
and barcodes. At the paper's own scale, the default, that needs a GPU.
Finished models are kept in the output folder.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path

from underprint.bench.report import add_results, keeper, run_tables
from underprint.bench.tables import Table
from underprint.console import terminal
from underprint.errors import OptionError
from underprint.extras import need_extra
from underprint.training.options import UDH_SCALE, add_device, add_options, given

EXAMPLES = """\
  underprint bench udh photos --only quality robust
  underprint bench udh photos --train more-photos -o study
  underprint bench udh photos --train more-photos -o study --width 16 --crop 32 --batch 8 --muon --rate 0.015
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pictures", metavar="FOLDER", help="the pictures to measure on")
    parser.add_argument("-o", "--output", type=Path, metavar="FOLDER", help="also write the tables here")
    add_results(parser)
    parser.add_argument("--only", nargs="+", metavar="TABLE", help="the tables to make (default: all)")
    parser.add_argument("--count", type=int, metavar="N", help="use only the first N pictures")
    paper = parser.add_argument_group("the paper's networks")
    paper.add_argument("--train", metavar="FOLDER", help="the pictures to train them on")
    paper.add_argument("--further-steps", type=int, metavar="N", help="start each variant from UDH or DDH, for N steps")
    add_options(paper, UDH_SCALE)
    add_device(paper)


def run(arguments: argparse.Namespace) -> int:

    if arguments.count is not None and arguments.count < 2:
        raise OptionError(f"the count must be at least 2, not {arguments.count}")
    tables = _paper_tables(arguments) if arguments.train else _shipped_tables(arguments)
    run_tables(tables, arguments.only, arguments.output, keeper(arguments.words, arguments.results))
    return terminal.SUCCEEDED


def _shipped_tables(arguments: argparse.Namespace) -> dict[str, Callable[[], Table]]:
    from underprint.bench.udh.shipped import ShippedBench

    if given(arguments, UDH_SCALE) or arguments.further_steps:
        raise OptionError("those options are for training the paper's networks; add --train FOLDER")
    return ShippedBench.on_folder(arguments.pictures, arguments.count).tables()


def _paper_tables(arguments: argparse.Namespace) -> dict[str, Callable[[], Table]]:
    need_extra("train")
    from underprint.backend.pytorch import pick_device
    from underprint.bench.udh.study import Study
    from underprint.training.udh.recipes import RECIPES

    if arguments.output is None:
        raise OptionError("--train needs a folder for its models; add -o FOLDER")
    scale = RECIPES["paper"].changed(**given(arguments, UDH_SCALE))
    device = pick_device(arguments.device)
    return Study(
        arguments.train, arguments.pictures, arguments.output, scale, arguments.further_steps, device, arguments.count
    ).tables()
