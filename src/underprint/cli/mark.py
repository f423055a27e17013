"""Put an invisible mark in a picture, a video or a PDF, or in each one in a folder.

Each copy is read back after it is encoded, and is written only if its mark can be read. With a ledger, each gets a
random id, which is recorded first. If a folder's run is cut short, the same command finishes it; if some
originals were edited, it updates their copies. A picture that already carries this key's mark is refused.
"""

from __future__ import annotations

import argparse
import contextlib
import copy
import functools
import math
import sys
from collections.abc import Iterable
from pathlib import Path

from underprint.batch import Job
from underprint.batch.marker import Done
from underprint.cli.each_file import introduce, report_each
from underprint.cli.results import detection_record, payload_phrase
from underprint.console import options, terminal
from underprint.errors import OptionError
from underprint.watermark.options import Marking, MarkOptions
from underprint.watermark.payload import parse_payload
from underprint.workflows.deliver import Delivery, plan_delivery
from underprint.workflows.other_files import OtherFile

EXAMPLES = """\
  underprint mark photo.jpg --key me.key --payload order-42 -o marked.jpg
  underprint mark shoot/ --key me.key --to "Acme Ltd" --ledger ledger.db -o for-acme/
  underprint mark shoot/ --key me.key --recipients people.csv --ledger ledger.db -o copies/
  underprint mark for-acme/a.jpg --key me.key --replace --to "Bo Smith" --ledger ledger.db -o for-bo/
  underprint mark clip.mov --key me.key --payload order-42 -o marked.mov
  underprint mark scan.tif --key me.key --psnr 46 -o scan.png
"""

_BAR = 16


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="PATH", help="pictures, videos, PDFs, or folders of them")
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="PATH",
        help="a file, whose extension picks the format; or a folder, where each picture keeps its own",
    )
    options.add_key(parser)
    carried = parser.add_mutually_exclusive_group()
    carried.add_argument("-p", "--payload", metavar="TEXT", help="up to 64 bytes to carry: text, an integer or a UUID")
    carried.add_argument("--to", action="append", metavar="NAME", help="who the copies are for; repeat it for several")
    carried.add_argument("--recipients", metavar="FILE", help="a CSV file of people, who each get a folder of copies")
    parser.add_argument("--column", metavar="HEADING", help="the CSV file's column of names (default: found)")
    parser.add_argument("--encoding", metavar="NAME", help="the CSV file's encoding, such as cp1250 (default: found)")
    options.add_ledger(parser, "where to record each copy")
    parser.add_argument(
        "--psnr", type=float, metavar="DB", help="higher is fainter and weaker (default: by visibility)"
    )
    parser.add_argument("--effort", type=int, metavar="N", help="1 (default) to 10; more is slower and survives more")
    parser.add_argument("--strong", action="store_true", help="a little more visible, to outlast thumbnails")
    earlier = parser.add_mutually_exclusive_group()
    earlier.add_argument("--replace", action="store_true", help="take this key's earlier mark out first")
    earlier.add_argument("--fresh", action="store_true", help="the pictures are known to be unmarked; do not search")
    parser.add_argument(
        "--copy-other-files",
        action="store_true",
        help="copy sidecars and notes along, but nothing that could hold an unmarked picture",
    )
    options.add_alpha(parser, "the false-positive rate at which the copy must read back")
    options.add_force(parser)
    parser.add_argument(
        "--allow-loss",
        action="store_true",
        help="go ahead even if the copy loses frames, pages, transparency or a C2PA signature",
    )
    where = parser.add_mutually_exclusive_group()
    options.add_workers(where)
    where.add_argument("--ray", action="store_true", help="work on Ray Data: at $RAY_ADDRESS, or on this machine")
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    key = options.load_key(arguments)
    payload = None if arguments.payload is None else parse_payload(arguments.payload)
    if payload is not None and arguments.ledger:
        raise OptionError("with --ledger the payload is the copy's id; name a recipient with --to instead")
    how = MarkOptions(**{name: getattr(arguments, name) for name in MarkOptions.__annotations__})  # type: ignore[typeddict-item]
    Marking(**how)  # checked before a ledger is made
    listed = arguments.recipients is not None
    names = _recipients(arguments)
    delivery = plan_delivery(arguments.sources, arguments.output, names, folder_each=listed, absolute=arguments.ray)
    if arguments.copy_other_files and not delivery.into_folders:
        raise OptionError("--copy-other-files copies what lies in a folder of pictures; name the folder")
    _introduce(delivery, arguments.copy_other_files)

    with contextlib.ExitStack() as stack:
        ledger = None
        if names or arguments.ledger:
            ledger = stack.enter_context(options.open_ledger(arguments, create=True))
            if ledger.database.is_new:
                terminal.note(f"Made a new ledger: {ledger.database.name}. Without it these copies cannot be traced.")
        if listed or len(delivery.folders) > 1:
            count = len(delivery.folders)
            terminal.note(f"Marking for {count} recipient{'s' * (count > 1)}: {'; '.join(map(str, delivery.folders))}")
        marker = delivery.marker(
            key,
            ledger=ledger,
            payload=payload,
            force=arguments.force,
            progress=_show_progress,
            allow_loss=arguments.allow_loss,
            **how,
        )
        waiting = functools.partial(terminal.note, f"Waiting for another run that is filling {delivery.output}.")
        outcomes = delivery.run(marker, workers=arguments.workers, ray=arguments.ray, on_wait=waiting)
        stack.enter_context(contextlib.closing(outcomes))
        report = functools.partial(_report, recorded=ledger is not None, as_json=arguments.json)
        status = report_each(outcomes, report, delivery.listing, copies=len(delivery.folders), as_json=arguments.json)
        if arguments.copy_other_files:
            private = [Path(arguments.recipients)] if listed else []
            status = max(status, _report_other_files(delivery.copy_other_files(marker, private=private)))
        return status


def _recipients(arguments: argparse.Namespace) -> list[str]:
    if arguments.recipients is None:
        if arguments.column or arguments.encoding:
            raise OptionError("--column and --encoding describe the file of --recipients")
        return list(arguments.to or [])
    from underprint.ledger.recipients import read_recipients

    found = read_recipients(arguments.recipients, column=arguments.column, encoding=arguments.encoding)
    if not (arguments.encoding or found.encoding.lower().startswith("utf")):
        terminal.note(f"Reading {arguments.recipients} as {found.encoding}. If a name looks wrong, give --encoding.")
    return found.names


def _introduce(delivery: Delivery, copying_others: bool) -> None:
    listing = copy.copy(delivery.listing)
    for folder in listing.deliveries:
        terminal.note(f"Passing over the copies of an earlier delivery in {folder}.")
    if copying_others:
        listing.others = 0
    introduce(listing)


def _show_progress(job: Job, share: float) -> None:
    if sys.stderr.isatty():
        terminal.show_progress(f"{share:4.0%} [{'#' * int(_BAR * share):{_BAR}}] {job.source.name}")


def _report(job: Job, done: Done, *, recorded: bool, as_json: bool) -> str:
    state = "already marked" if done.psnr is None else "updated" if done.updated else "marked"
    record = detection_record(job.source, done.detection)
    if as_json:
        record |= {"output": str(job.destination), "psnr": done.psnr and round(done.psnr, 2), "left_out": done.left_out}
        record |= {"resumed": done.psnr is None, "updated": done.updated, "marked_share": done.marked_share}
        record |= {"replaced": [earlier.as_json()["payload"] for earlier in done.replaced]}
        terminal.say_json(record | ({"recipient": job.recipient} if recorded else {}))
    else:
        carried = "bare" if done.detection.payload is None else payload_phrase(done.detection)
        if recorded:
            carried = f"id {record['payload']}" + (f"; for {job.recipient}" if job.recipient else "")
        strength = "" if done.psnr is None else f" at {done.psnr:.1f} dB"
        if done.marked_share is not None and done.marked_share < 1:
            strength += f" in {math.floor(100 * done.marked_share)}% of it"
        replaced = ", in place of an earlier mark" if done.replaced else ""
        terminal.say(f"{job.source} -> {job.destination}: {state}{strength}{replaced}; {carried}")
    if done.left_out:
        terminal.note(f"{job.source}: left out {'; '.join(done.left_out)}")
    return state


def _report_other_files(files: Iterable[OtherFile]) -> int:
    copied, status, last = 0, terminal.SUCCEEDED, None
    for file in files:
        if file.error:
            terminal.complain(f"{file.job.source}: {terminal.explained(file.error)}")
            status = terminal.FAILED
        elif file.reason is None:
            copied += 1
        elif last != (last := file.job.source):
            terminal.note(f"Not copying {file.job.source}: {file.reason}.")
    terminal.note(f"Other files copied along: {copied}.")
    return status
