"""Print the tables in result files as Markdown, each file under the command that made it."""

from __future__ import annotations

import argparse
from pathlib import Path

from underprint.bench.report import say_lines
from underprint.bench.results import Results
from underprint.console import terminal

EXAMPLES = """\
  underprint bench show results.json
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="files that --results wrote")


def run(arguments: argparse.Namespace) -> int:
    for path in arguments.files:
        say_lines(Results.load(path).markdown())
    return terminal.SUCCEEDED
