"""Look for a key's mark in pictures or folders, and read its payload.

The p-value bounds the chance that a picture without this key's mark would score as high.
"""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from underprint.batch import find_pictures
from underprint.cli import options, terminal
from underprint.cli.each_file import for_each_picture
from underprint.cli.results import detection_record, verdict
from underprint.errors import OptionError
from underprint.pictures import check_destination, encode, format_for, write_atomic
from underprint.watermark.detection import detect
from underprint.watermark.evidence_map import mark_map

EXAMPLES = """\
  underprint detect suspect.jpg --key me.key
  underprint detect downloads/ --key me.key --key old.key --json
  underprint detect collage.png --key me.key --map where.png
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="pictures, or folders of them")
    options.add_key(parser, several=True)
    options.add_alpha(parser, "the false-positive rate for each picture, over all the keys")
    parser.add_argument("--map", type=Path, metavar="FILE", help="for one picture, also draw where in it the mark is")
    options.add_force(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    keys = options.load_keys(arguments)
    if arguments.map:
        if len(arguments.paths) > 1 or os.path.isdir(arguments.paths[0]):  # noqa: PTH112
            raise OptionError("--map takes one picture")
        map_format = format_for(arguments.map)
        check_destination(arguments.map, arguments.force, sources=arguments.paths)

    def detect_one(path: Path) -> bool:
        detection = detect(path, keys, alpha=arguments.alpha)
        if arguments.map:
            drawing = mark_map(path, keys, alpha=arguments.alpha)
            write_atomic(arguments.map, encode(None, drawing, map_format), arguments.force)
        if arguments.json:
            terminal.say_json(detection_record(path, detection))
        else:
            terminal.say(f"{path}: {verdict(detection, name_key=len(keys) > 1)}")
        return detection.found

    return for_each_picture(find_pictures(arguments.paths), detect_one, as_json=arguments.json)
