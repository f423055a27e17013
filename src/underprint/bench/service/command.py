"""Start a server on loopback, load it with many clients, and compare it with the library on the same cores."""

from __future__ import annotations

import argparse
import tempfile
from importlib import resources
from pathlib import Path

from underprint.bench.report import add_results, keeper
from underprint.bench.tables import Table
from underprint.console import options, terminal
from underprint.errors import OptionError
from underprint.extras import need_extra

EXAMPLES = """\
  underprint bench service
  underprint bench service photo.jpg other.png --clients 8 --seconds 10
  underprint bench service small.jpg large.jpg --each
"""

_MOST_CLIENTS = 256


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pictures", nargs="*", type=Path, metavar="FILE", help="the pictures (default: the demo's)")
    parser.add_argument("--clients", type=int, default=32, metavar="N", help="how many at once (default: 32)")
    parser.add_argument("--seconds", type=float, default=60, metavar="N", help="for how long (default: 60)")
    parser.add_argument("--each", action="store_true", help="instead, time each feature through each interface")
    options.add_json(parser)
    add_results(parser)


def run(arguments: argparse.Namespace) -> int:
    if not (1 <= arguments.clients <= _MOST_CLIENTS and arguments.seconds >= 1):
        raise OptionError(f"a load has 1 to {_MOST_CLIENTS} clients, and lasts at least a second")
    need_extra("serve")
    from underprint.bench.service import load, timings
    from underprint.pictures import read

    sample = resources.files("underprint") / "demo" / "coffee.jpg"
    keep, title, records = keeper(arguments.words, arguments.results), "each" if arguments.each else "load", []
    with tempfile.TemporaryDirectory() as scratch, resources.as_file(sample) as sample_path:
        paths = arguments.pictures or [sample_path]
        pictures = [read(path).data for path in paths]
        if arguments.each:
            results = timings.measure(Path(scratch), paths, sample.read_bytes())
        else:
            results = iter([load.measure(Path(scratch), pictures, arguments.clients, arguments.seconds)])
        for result in results:
            records.append(result | {"path": Path(str(result["path"])).name} if arguments.each else result)
            keep(title, Table.of_records(title, records))
            if arguments.json:
                terminal.say_json(result)
                continue
            lines = [f"{name.replace('_', ' ')}: {_rounded(value)}" for name, value in result.items()]
            for line in ["; ".join(lines)] if arguments.each else lines:
                terminal.say(line)
    return terminal.SUCCEEDED


def _rounded(value: object) -> object:
    return round(value, 2) if isinstance(value, float) else value
