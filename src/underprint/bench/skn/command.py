"""Reproduce the SKN paper, and print Markdown tables with its figures beside ours.

The tables are normality, optimisers, false_positives, table6 to table12, figure6 to figure8, robustness, security
and collusion.
The networks that they need are trained on the way and kept in the output folder, so a second run starts from there.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from underprint.bench.report import add_results, keeper, run_tables
from underprint.console import options, terminal
from underprint.extras import need_extra
from underprint.training.options import SKN_SCALE, add_skn_recipe, given

EXAMPLES = """\
  underprint bench skn test-photos --train photos -o study --unseen imagenet generated
  underprint bench skn test-photos --train photos -o study --key me.key --only optimisers robustness
  underprint bench skn test-photos --train photos -o study --preset paper --device cuda
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pictures", metavar="FOLDER", help="the pictures to mark; none may be among those trained on")
    parser.add_argument("--train", required=True, metavar="FOLDER", help="the photos to train on and to hold out")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FOLDER", help="for tables and networks")
    parser.add_argument(
        "-k", "--key", action="append", metavar="FILE", help="measure this key, trained on those photos"
    )
    parser.add_argument("--unseen", nargs="+", default=(), type=Path, metavar="FOLDER", help="other kinds, for table10")
    add_results(parser)
    parser.add_argument("--only", nargs="+", metavar="TABLE", help="the tables to make (default: all)")
    parser.add_argument("--count", type=int, metavar="N", help="mark only the first N pictures of each folder")
    parser.add_argument("--no-baseline", action="store_true", help="leave out the ResNet-50, which is a download")
    add_skn_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    need_extra("train")
    from underprint.backend.pytorch import pick_device
    from underprint.bench.skn.study import Study
    from underprint.bench.skn.tables import tables_of
    from underprint.training.skn.recipes import recipe_for

    study = Study(
        arguments.pictures,
        arguments.train,
        arguments.output,
        recipe_for(arguments.preset, **given(arguments, SKN_SCALE)),
        pick_device(arguments.device),
        given_key=options.load_key(arguments) if arguments.key else None,
        unseen=arguments.unseen,
        count=arguments.count,
        with_baseline=not arguments.no_baseline,
    )
    run_tables(tables_of(study), arguments.only, arguments.output, keeper(arguments.words, arguments.results))
    return terminal.SUCCEEDED
