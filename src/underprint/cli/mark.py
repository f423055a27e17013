"""Put an invisible mark in a picture, or in every picture in a folder.

Each copy is read back after it is encoded, and is written only if its mark can be read.
"""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from underprint.batch import find_pictures, plan_copies
from underprint.cli import options, terminal
from underprint.cli.each_file import for_each_picture
from underprint.cli.results import detection_record, payload_phrase
from underprint.watermark.files import MarkedFile, mark_file
from underprint.watermark.payload import parse_payload

EXAMPLES = """\
  underprint mark photo.jpg --key me.key --payload order-42 -o marked.jpg
  underprint mark shoot/ --key me.key --payload 1234 -o for-acme/
  underprint mark scan.tif --key me.key --psnr 46 -o scan.png
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", type=Path, metavar="PATH", help="pictures, or folders of them")
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="PATH",
        help="a file, whose extension picks the format; or a folder, where each picture keeps its own",
    )
    options.add_key(parser)
    parser.add_argument("-p", "--payload", metavar="TEXT", help="up to 32 bytes to carry: text, an integer or a UUID")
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
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    key = options.load_key(arguments)
    payload = None if arguments.payload is None else parse_payload(arguments.payload)
    output, several = Path(arguments.output), len(arguments.sources) > 1
    named_as_folder = arguments.output.endswith(("/", os.sep))
    into_folder = several or named_as_folder or os.path.isdir(output) or os.path.isdir(arguments.sources[0])  # noqa: PTH112
    listing = find_pictures(arguments.sources, avoid=output)
    places = plan_copies(listing, output, name_roots=several) if into_folder else {arguments.sources[0]: output}

    def mark_one(source: Path) -> bool:
        marked = mark_file(
            source,
            places[source],
            key,
            payload=payload,
            psnr=arguments.psnr,
            alpha=arguments.alpha,
            effort=arguments.effort,
            force=arguments.force,
            allow_loss=arguments.allow_loss,
            keep_format=into_folder,
        )
        _report(source, marked, arguments.json)
        return True

    return for_each_picture(listing, mark_one, as_json=arguments.json)


def _report(source: Path, marked: MarkedFile, as_json: bool) -> None:
    if as_json:
        details = {"output": str(marked.path), "psnr": round(marked.psnr, 2), "left_out": marked.left_out}
        terminal.say_json(detection_record(source, marked.detection) | details)
    else:
        carried = "bare" if marked.detection.payload is None else payload_phrase(marked.detection)
        terminal.say(f"{source} -> {marked.path}: marked at {marked.psnr:.1f} dB; {carried}")
    if marked.left_out:
        terminal.note(f"{source}: left out {'; '.join(marked.left_out)}")
