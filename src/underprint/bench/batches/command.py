"""Time folders and ledgers at scale, on a folder of camera JPEGs. Not on Windows.

parts:
  speed       marking, over decoding and re-encoding, on one core
  cores       two cores, over one; this needs a quiet machine
  flat        time a file and peak memory, at ten times the files
  recipients  each further recipient of a picture, over the first
  ledger      tracing with many rows, over tracing with ten
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from underprint.bench.report import add_results, keeper
from underprint.bench.tables import Table
from underprint.console import options, terminal
from underprint.errors import OptionError

EXAMPLES = """\
  underprint bench batches shoot/
  underprint bench batches shoot/ --only speed cores --json
"""

_PARTS = ("speed", "cores", "flat", "recipients", "ledger")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="a folder of JPEGs")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS, metavar="PART", help="(default: all)")
    parser.add_argument("--files", type=int, default=120, metavar="N", help="in a timed folder (default: 120)")
    parser.add_argument("--rows", type=int, default=10**6, metavar="N", help="in the large ledger (default: 1000000)")
    options.add_json(parser)
    add_results(parser)


def run(arguments: argparse.Namespace) -> int:
    from underprint.batch import find_pictures
    from underprint.bench.batches import folders

    pictures = [path for path in find_pictures([arguments.folder]).pictures if path.suffix.lower() in (".jpg", ".jpeg")]
    if not pictures:
        raise OptionError(f"there are no JPEGs in {arguments.folder}")
    if arguments.files < 2 or arguments.rows <= 10:
        raise OptionError("a timed folder has at least 2 files, and the large ledger more than 10 rows")
    keep = keeper(arguments.words, arguments.results)
    with tempfile.TemporaryDirectory() as scratch:
        bench = folders.Bench(Path(scratch))
        timings = {
            "speed": folders.against_recoding,
            "cores": folders.on_two_cores,
            "flat": folders.at_ten_times,
            "recipients": folders.for_more_recipients,
        }
        # The ledger comes last: it makes this process larger, and a child's peak memory starts at its parent's.
        for part in (part for part in _PARTS if part in arguments.only):
            if part in timings:
                figures = timings[part](bench, pictures, arguments.files)
            else:
                from underprint.bench.batches.tracing import against_ten_rows

                figures = against_ten_rows(Path(scratch), pictures[0], arguments.rows)
            keep(part, Table.of_records(part, [figures]))
            if arguments.json:
                terminal.say_json({"part": part, **figures})
            else:
                terminal.say(
                    f"{part}: " + "; ".join(f"{name.replace('_', ' ')} {x:.2f}" for name, x in figures.items())
                )
    return terminal.SUCCEEDED
