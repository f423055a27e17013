"""Look for a key's marks in pictures, videos, documents or folders, and read their payloads.

With a ledger, say whose copy each is. The p-value bounds the chance that a file without this key's mark would
score as high.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
from pathlib import Path

from underprint.batch import find_pictures, place
from underprint.batch.cores import on_every_core
from underprint.batch.places import as_source, is_folder, is_local
from underprint.cli.detect_output import Output
from underprint.cli.each_file import introduce, report_each
from underprint.console import options
from underprint.errors import OptionError
from underprint.pictures import check_destination, format_for
from underprint.watermark.detection import search_with
from underprint.workflows.trace import Examination, Examiner, parse_corners

EXAMPLES = """\
  underprint detect suspect.jpg --key me.key
  underprint detect downloads/ --key keys/ --quick --json
  underprint detect leak.jpg --key me.key --ledger ledger.db --report leak.html
  underprint detect downloads/ --key me.key --ledger ledger.db --report case.html
  underprint detect brochure.pdf clip.mp4 --key me.key
  underprint detect collage.png --key me.key --map where.png
  underprint detect poster.jpg --key me.key --corners 120,80 1500,130 1460,990 90,940
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="pictures, videos, documents, or folders of them")
    options.add_key(parser, several=True)
    options.add_alpha(parser, "the false-positive rate for each file, over all the keys")
    options.add_ledger(parser, "where to look up whose copy it is")
    parser.add_argument("--quick", action="store_true", help="search faster, and miss marks that were attacked")
    parser.add_argument(
        "--corners", nargs=4, metavar="X,Y", help="for one photo of a print or a screen, where its corners are"
    )
    parser.add_argument("--map", type=Path, metavar="FILE", help="for one picture, also draw where in it the marks are")
    parser.add_argument("--report", type=Path, metavar="FILE", help="also explain it all in one web page")
    options.add_force(parser)
    options.add_workers(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    keys, paths = options.load_keys(arguments), [place(name) for name in arguments.paths]
    is_case = len(paths) > 1 or is_folder(paths[0])
    _check_outputs(arguments, paths, is_case)
    corners = arguments.corners and parse_corners(" ".join(arguments.corners))
    search = search_with(keys, alpha=arguments.alpha, quick=arguments.quick, corners=corners)
    map_format, preview_side = arguments.map and format_for(arguments.map), None
    if arguments.report:
        from underprint import report

        preview_side = report.CASE_PREVIEW_SIDE if is_case else report.PREVIEW_SIDE
        if not is_case and all(key.kind == "instant" for key in keys):  # only they can tell where a mark is
            map_format = map_format or "PNG"

    listing = find_pictures(paths, to_search=True)
    introduce(listing)
    with contextlib.ExitStack() as stack:
        ledger = stack.enter_context(options.open_ledger(arguments)) if options.ledger_location(arguments) else None
        examiner = Examiner(keys, search, ledger, preview_side, map_format)
        work = functools.partial(_examine, examiner)
        outcomes = on_every_core(work, (path for path, _ in listing), arguments.workers)
        stack.enter_context(contextlib.closing(outcomes))
        output = Output(arguments, examiner, is_case)
        code = report_each(outcomes, output.add, listing, as_json=arguments.json, on_failure=output.add_failure)
    output.finish(listing)
    return code


def _check_outputs(arguments: argparse.Namespace, paths: list[Path], is_case: bool) -> None:
    for option in ("map", "corners"):
        if is_case and getattr(arguments, option):
            raise OptionError(f"--{option} takes one picture")
    for output in filter(None, (arguments.map, arguments.report)):
        check_destination(output, arguments.force, sources=filter(is_local, paths))
    if arguments.report and arguments.report.suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"a report is a web page, so {arguments.report} should end in .html")


def _examine(examiner: Examiner, path: Path) -> Examination:
    return examiner.examine(as_source(path))
