"""Look for a key's mark in pictures or folders, and read its payload. With a ledger, say whose copy it is.

The p-value bounds the chance that a picture without this key's mark would score as high.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
from pathlib import Path

from underprint.batch import find_pictures, place
from underprint.batch.cores import on_every_core
from underprint.batch.examiner import Examiner, Verdict
from underprint.batch.places import is_folder, is_local
from underprint.cli import options, terminal
from underprint.cli.each_file import UNMARKED, introduce, report_each
from underprint.cli.results import detection_record, trace_phrase, trace_record, verdict
from underprint.errors import OptionError
from underprint.pictures import check_destination, format_for, write_atomic

EXAMPLES = """\
  underprint detect suspect.jpg --key me.key
  underprint detect downloads/ --key me.key --key old.key --json
  underprint detect leak.jpg --key me.key --ledger ledger.db --report leak.html
  underprint detect collage.png --key me.key --map where.png
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="pictures, or folders of them")
    options.add_key(parser, several=True)
    options.add_alpha(parser, "the false-positive rate for each picture, over all the keys")
    options.add_ledger(parser, "where to look up whose copy it is")
    parser.add_argument("--map", type=Path, metavar="FILE", help="for one picture, also draw where in it the mark is")
    parser.add_argument(
        "--report", type=Path, metavar="FILE", help="for one picture, also explain it all in a web page"
    )
    options.add_force(parser)
    options.add_workers(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    keys, paths = options.load_keys(arguments), [place(name) for name in arguments.paths]
    for option, output in (("--map", arguments.map), ("--report", arguments.report)):
        if output:
            if len(paths) > 1 or is_folder(paths[0]):
                raise OptionError(f"{option} takes one picture")
            check_destination(output, arguments.force, sources=filter(is_local, paths))
    if arguments.report and arguments.report.suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"a report is a web page, so {arguments.report} should end in .html")

    listing = find_pictures(paths)
    introduce(listing)
    with contextlib.ExitStack() as stack:
        ledger = stack.enter_context(options.open_ledger(arguments)) if options.ledger_location(arguments) else None
        map_format = arguments.map and format_for(arguments.map)
        examiner = Examiner(keys, arguments.alpha, ledger, map_format, with_report=bool(arguments.report))
        outcomes = on_every_core(examiner, (path for path, _ in listing), arguments.workers)
        stack.enter_context(contextlib.closing(outcomes))
        report = functools.partial(_report, arguments=arguments, name_key=len(keys) > 1)
        return report_each(outcomes, report, listing, as_json=arguments.json)


def _report(path: Path, result: Verdict, *, arguments: argparse.Namespace, name_key: bool) -> str:
    detection, trace = result.detection, result.trace
    for output, data in ((arguments.map, result.map), (arguments.report, result.report)):
        if data:
            write_atomic(output, data, arguments.force)
    if arguments.json:
        terminal.say_json(detection_record(path, detection) | (trace_record(trace) if trace else {}))
    else:
        terminal.say(f"{path}: {verdict(detection, name_key=name_key, ending=trace_phrase(trace) if trace else None)}")
    return "marked" if detection.found else UNMARKED
