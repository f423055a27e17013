"""Do all that needs a GPU, with no network: the device tests, the tensor timings, and both papers' training and tables.

The most valuable steps come first. The run stops after --minutes, and the same command goes on from there.
The exit status is 0 when every step is done, 1 when time ran out, and 2 if a step failed.

scales:
  short   the papers' networks at full width; SKN for the paper's number of steps, and UDH for a twelfth of them
  full    both papers' own schedules
  toy     tiny networks for a few steps, to try the command on a CPU
"""

from __future__ import annotations

import argparse
import dataclasses
import math
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path

from underprint.bench.report import add_results, say_lines
from underprint.bench.results import Results
from underprint.bench.tables import Table
from underprint.console import terminal
from underprint.errors import OptionError, UnderprintError
from underprint.extras import need_extra
from underprint.training.deadline import Deadline, OutOfTimeError
from underprint.training.options import add_device

EXAMPLES = """\
  underprint bench gpu photos.tar -o study --minutes 8
  underprint bench gpu photos --test test-photos -o study --scale full
  underprint bench gpu photos.tar -o study --scale toy --device cpu --only tensors udh
"""

_UNFINISHED = 1


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("pictures", type=Path, metavar="PHOTOS", help="a tar file or a folder of photos to train on")
    add("-o", "--output", required=True, type=Path, metavar="FOLDER", help="for checkpoints and figures")
    add_results(parser, "results.json in the output folder")
    add("--minutes", type=float, default=math.inf, metavar="N", help="start nothing more after this long")
    add("--scale", choices=("short", "full", "toy"), default="short", help="(default: %(default)s)")
    add("--test", type=Path, metavar="FOLDER", help="the pictures to measure on (default: the first of the tar file)")
    add("--unseen", nargs="+", default=(), type=Path, metavar="FOLDER", help="other kinds of picture, for skn/table10")
    add("--tests", type=Path, default=Path("tests/devices"), metavar="PATH", help="for pytest (default: %(default)s)")
    add("--only", nargs="+", metavar="STEP", help="tests, tensors, skn, udh, or one table such as skn/table8")
    add_device(parser)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.minutes > 0:
        raise OptionError(f"--minutes must be above zero, not {arguments.minutes:g}")
    deadline = Deadline.in_minutes(arguments.minutes)
    need_extra("train")
    from underprint.backend.pytorch import pick_device
    from underprint.bench.gpu import plan
    from underprint.bench.gpu.photos import folders_of

    device, scale = pick_device(arguments.device), plan.SCALES[arguments.scale]
    if device.type == "cpu" and not arguments.device:
        raise OptionError("PyTorch finds no GPU; to try the command without one, add --scale toy --device cpu")
    path = arguments.results or arguments.output / "results.json"
    results = Results.begin(arguments.words, path)
    if path.exists():
        results.tables = Results.load(path).tables
    folders = folders_of(arguments.pictures, arguments.test, scale.test_pictures, arguments.output)
    steps = plan.steps(
        scale, *folders, arguments.unseen, arguments.tests, arguments.output / arguments.scale, device, deadline
    )
    named = {f"{arguments.scale}/{name}": steps[name] for name in plan.chosen(steps, arguments.only)}
    where = f"Scale {arguments.scale}, on {plan.name_of(device)}."

    def keep(name: str, table: Table) -> None:
        results.tables[name] = table = dataclasses.replace(table, note=f"{table.note} {where}".strip())
        results.save(path)
        say_lines(table.markdown())

    with plan.tuned_convolutions():
        failed = _take_steps({name: step for name, step in named.items() if name not in results.tables}, keep, deadline)
    if left := [name for name in named if name not in results.tables]:
        terminal.note(
            f"{len(left)} of {len(named)} steps are left, starting with {left[0]}. Run the same command again."
        )
    return terminal.FAILED if failed else _UNFINISHED if left else terminal.SUCCEEDED


def _take_steps(
    steps: Mapping[str, Callable[[], Table]], keep: Callable[[str, Table], None], deadline: Deadline
) -> bool:
    """Whether any failed. A GPU's time is scarce, so one step's failure does not stop the others."""
    failed = False
    for name, step in steps.items():
        terminal.note(f"measuring {name}...")
        try:
            keep(name, step())
        except OutOfTimeError as error:
            terminal.note(f"Time is up: {error}.")
            break
        except Exception as error:
            if not isinstance(error, UnderprintError):
                traceback.print_exc()
            terminal.complain(f"{name}: {terminal.explained(error)}")
            failed = True
        if deadline.passed:
            break
    return failed
