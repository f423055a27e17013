"""Say which of two parties marked a picture first.

Each party gives its key and the earliest marked copy that it has. Whoever marked second can only show a copy with both
marks. Check both fingerprints against ones published beforehand: a key made later can be chosen to fit a picture.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from underprint.cli.results import detection_record, verdict
from underprint.console import options, terminal
from underprint.errors import OptionError
from underprint.watermark.dispute import dispute

EXAMPLES = """\
  underprint dispute mine.jpg theirs.jpg --key me.key --key them.key
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("copy_a", type=Path, metavar="COPY_A", help="party A's copy")
    parser.add_argument("copy_b", type=Path, metavar="COPY_B", help="party B's copy")
    parser.add_argument("-k", "--key", action="append", required=True, metavar="FILE", help="A's key, and then B's")
    options.add_alpha(parser, "the false-positive rate for each of the four detections")
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    keys = options.unlock(arguments.key)
    if len(keys) != 2 or keys[0] == keys[1]:
        raise OptionError("give --key twice, with two different keys: A's, and then B's")
    copies = arguments.copy_a, arguments.copy_b
    outcome = dispute(copies[0], keys[0], copies[1], keys[1], alpha=arguments.alpha)
    first = None if outcome.first is None else "AB"[outcome.first]
    parties = list(zip("AB", copies, keys, outcome.claims, strict=True))
    if arguments.json:
        records = {
            name: {
                "fingerprint": key.fingerprint,
                "own": detection_record(copy, claim.own),
                "other": detection_record(copy, claim.other),
            }
            for name, copy, key, claim in parties
        }
        terminal.say_json({"first": first, "reason": outcome.reason} | records)
    else:
        for name, copy, key, claim in parties:
            terminal.say(f"{name}: {copy}, key {key.fingerprint}")
            terminal.say(f"  own key: {verdict(claim.own)}")
            terminal.say(f"  other key: {verdict(claim.other)}")
        terminal.say(f"{first} marked first: {outcome.reason}" if first else f"undecided: {outcome.reason}")
    return terminal.SUCCEEDED if first else terminal.FOUND_NOTHING
