"""Put an invisible mark in a picture, or in every picture in a folder.

Each copy is read back after it is encoded, and is written only if its mark can be read. With a ledger, each gets a
random id, which is recorded first. If a folder's run is cut short, the same command finishes it.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import os
from collections.abc import Iterable
from pathlib import Path

from underprint.batch import Job, find_pictures, folder_for_each, place, plan_copies
from underprint.batch.cores import on_every_core
from underprint.batch.marker import Done, Marker
from underprint.batch.places import is_folder, is_local
from underprint.cli import options, terminal
from underprint.cli.each_file import introduce, report_each
from underprint.cli.results import detection_record, payload_phrase
from underprint.errors import OptionError
from underprint.pictures import has_picture_extension
from underprint.watermark.files import FileOptions
from underprint.watermark.payload import parse_payload

EXAMPLES = """\
  underprint mark photo.jpg --key me.key --payload order-42 -o marked.jpg
  underprint mark shoot/ --key me.key --to "Acme Ltd" --ledger ledger.db -o for-acme/
  underprint mark shoot/ --key me.key --recipients people.csv --ledger ledger.db -o copies/
  underprint mark scan.tif --key me.key --psnr 46 -o scan.png
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="PATH", help="pictures, or folders of them")
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="PATH",
        help="a file, whose extension picks the format; or a folder, where each picture keeps its own",
    )
    options.add_key(parser)
    carried = parser.add_mutually_exclusive_group()
    carried.add_argument("-p", "--payload", metavar="TEXT", help="up to 32 bytes to carry: text, an integer or a UUID")
    carried.add_argument("--to", action="append", metavar="NAME", help="who the copies are for; repeat it for several")
    carried.add_argument("--recipients", metavar="FILE", help="a CSV file of people, who each get a folder of copies")
    parser.add_argument("--column", metavar="HEADING", help="the CSV file's column of names (default: found)")
    parser.add_argument("--encoding", metavar="NAME", help="the CSV file's encoding, such as cp1250 (default: found)")
    options.add_ledger(parser, "where to record each copy")
    parser.add_argument(
        "--psnr", type=float, metavar="DB", help="higher is fainter and weaker (default: by visibility)"
    )
    parser.add_argument("--effort", type=int, metavar="N", help="1 (default) to 10; more is slower and survives more")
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
    recipients = _recipients(arguments)
    output, *sources = (_place(name, arguments.ray) for name in (arguments.output, *arguments.sources))
    folder_each = bool(arguments.recipients) or len(recipients) > 1
    folders = folder_for_each(recipients, output) if folder_each else {next(iter(recipients), None): output}
    named_as_folder = arguments.output.endswith(("/", os.sep))
    into_folder = folder_each or len(sources) > 1 or named_as_folder or is_folder(output) or is_folder(sources[0])
    if into_folder and has_picture_extension(output) and not (named_as_folder or is_folder(output)):
        raise OptionError(f"these copies need a folder, and {arguments.output} is named like one picture")

    listing = find_pictures(sources, avoid=output)
    introduce(listing)
    jobs: Iterable[Job] = [Job(sources[0], output, sources[0].name, recipient) for recipient in folders]
    if into_folder:
        jobs = plan_copies(listing, folders)
    with contextlib.ExitStack() as stack:
        ledger = None
        if recipients or arguments.ledger:
            ledger = stack.enter_context(options.open_ledger(arguments, create=True))
        how = FileOptions(
            psnr=arguments.psnr, alpha=arguments.alpha, effort=arguments.effort, allow_loss=arguments.allow_loss
        )
        resume = into_folder or ledger is not None
        marker = Marker(key, payload, ledger, how, arguments.force, resume, keep_format=into_folder)
        if arguments.ray:
            from underprint.batch.cluster import on_ray

            in_a_file = ledger is not None and ledger.database.path is not None
            reason = "machines cannot share a SQLite ledger safely; use PostgreSQL" if in_a_file else None
            outcomes = on_ray(marker, jobs, one_machine_only=reason)
        else:
            outcomes = on_every_core(marker, jobs, arguments.workers)
        stack.enter_context(contextlib.closing(outcomes))
        report = functools.partial(_report, recorded=ledger is not None, as_json=arguments.json)
        return report_each(outcomes, report, listing, copies=len(folders), as_json=arguments.json)


def _place(name: str, on_ray: bool) -> Path:
    """Ray's workers have working folders of their own."""
    path = place(name)
    return path.absolute() if on_ray and is_local(path) else path


def _recipients(arguments: argparse.Namespace) -> list[str]:
    if arguments.recipients is not None:
        from underprint.ledger.recipients import read_recipients

        return read_recipients(arguments.recipients, column=arguments.column, encoding=arguments.encoding)
    if arguments.column or arguments.encoding:
        raise OptionError("--column and --encoding describe the file of --recipients")
    if not arguments.to:
        return []
    from underprint.ledger.records import checked_recipient

    return list(dict.fromkeys(map(checked_recipient, arguments.to)))


def _report(job: Job, done: Done, *, recorded: bool, as_json: bool) -> str:
    state = "already marked" if done.psnr is None else "marked"
    record = detection_record(job.source, done.detection)
    if as_json:
        record |= {"output": str(job.destination), "psnr": done.psnr and round(done.psnr, 2), "left_out": done.left_out}
        terminal.say_json(record | {"resumed": done.psnr is None} | ({"recipient": job.recipient} if recorded else {}))
    else:
        carried = "bare" if done.detection.payload is None else payload_phrase(done.detection)
        if recorded:
            carried = f"id {record['payload']}" + (f"; for {job.recipient}" if job.recipient else "")
        strength = "" if done.psnr is None else f" at {done.psnr:.1f} dB"
        terminal.say(f"{job.source} -> {job.destination}: {state}{strength}; {carried}")
    if done.left_out:
        terminal.note(f"{job.source}: left out {'; '.join(done.left_out)}")
    return state
