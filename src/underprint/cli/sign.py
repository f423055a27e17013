"""Mark pictures, and sign them with C2PA Content Credentials that the mark leads back to.

The ledger keeps each manifest, so it can be found again after a site has stripped it from the file. A source that is
already signed keeps its history. If a folder's run is cut short, the same command finishes it.
"""

from __future__ import annotations

import argparse
import contextlib
import functools

from underprint.batch import Job
from underprint.batch.marker import Done
from underprint.cli.each_file import introduce, report_each
from underprint.cli.results import detection_record
from underprint.console import options, signing, terminal
from underprint.watermark.options import Marking, MarkOptions
from underprint.workflows.ai_origin import KINDS, declared
from underprint.workflows.deliver import plan_delivery

EXAMPLES = """\
  underprint sign photo.jpg --key me.key --ledger ledger.db --certificate chain.pem --signing-key signer.pem -o a.jpg
  underprint sign outputs/ --key me.key --ledger ledger.db --certificate chain.pem --signing-key signer.pem \\
      --ai generated --system Lighthouse --system-version 2.1 -o signed/
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="PATH", help="pictures, or folders of them")
    parser.add_argument("-o", "--output", required=True, metavar="PATH", help="a file or a folder, as for mark")
    options.add_key(parser)
    options.add_ledger(parser, "where to record each copy and its manifest")
    parser.add_argument("--to", metavar="NAME", help="who the copies are for; only the ledger is told")
    options.add_force(parser)
    options.add_workers(parser)
    options.add_json(parser)
    signing.add_certificate(parser, "the signer", required=True)
    origin = parser.add_argument_group("AI origin")
    origin.add_argument("--ai", choices=KINDS, help="declare that generative AI made the picture, or changed it")
    origin.add_argument("--system", metavar="NAME", help="the system that did so")
    origin.add_argument("--system-version", metavar="TEXT", help="its version")
    mark = parser.add_argument_group("the mark", "These are as in 'underprint mark --help'.")
    mark.add_argument("--psnr", type=float, metavar="DB")
    mark.add_argument("--effort", type=int, metavar="N")
    for flag in ("--strong", "--replace", "--fresh", "--allow-loss"):
        mark.add_argument(flag, action="store_true")


def run(arguments: argparse.Namespace) -> int:
    from underprint.workflows.signed_delivery import SigningMarker

    ai = declared(arguments.ai, arguments.system, arguments.system_version)
    how = MarkOptions(psnr=arguments.psnr, effort=arguments.effort)
    how |= MarkOptions(strong=arguments.strong, replace=arguments.replace, fresh=arguments.fresh)
    Marking(**how)  # checked before a ledger is made
    key, certificate = options.load_key(arguments), signing.load_certificate(arguments)
    assert certificate, "the option is required"
    delivery = plan_delivery(arguments.sources, arguments.output, [] if arguments.to is None else [arguments.to])
    introduce(delivery.listing)
    with options.open_ledger(arguments, create=True) as ledger:
        if ledger.database.is_new:
            terminal.note(f"Made a new ledger: {ledger.database.name}. Without it no mark leads to its manifest.")
        plain = delivery.marker(key, ledger=ledger, force=arguments.force, allow_loss=arguments.allow_loss, **how)
        marker = SigningMarker(**vars(plain), certificate=certificate, ai=ai)
        with contextlib.closing(delivery.run(marker, workers=arguments.workers)) as outcomes:
            report = functools.partial(_report, as_json=arguments.json)
            return report_each(outcomes, report, delivery.listing, as_json=arguments.json)


def _report(job: Job, done: Done, *, as_json: bool) -> str:
    state = "already signed" if done.psnr is None else "signed"
    record = detection_record(job.source, done.detection)
    if as_json:
        told = {"output": str(job.destination), "recipient": job.recipient, "resumed": done.psnr is None}
        terminal.say_json(record | told | {"psnr": done.psnr and round(done.psnr, 2), "left_out": done.left_out})
    else:
        terminal.say(f"{job.source} -> {job.destination}: {state}; id {record['payload']}")
    if done.left_out:
        terminal.note(f"{job.source}: left out {'; '.join(done.left_out)}")
    return state
