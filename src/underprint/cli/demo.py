"""Mark a bundled photo with a new key, edit it, find the mark again, and draw all this in one picture."""

from __future__ import annotations

import argparse
import itertools
import os
from pathlib import Path

from underprint import demo
from underprint.cli import results
from underprint.console import options, terminal
from underprint.demo import poster
from underprint.keys import Key
from underprint.pictures import check_destination, encode, format_for, write_atomic

EXAMPLES = """\
  underprint demo
  underprint demo -o tour.png
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="the picture (default: underprint-demo.png)")
    options.add_force(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    output = arguments.output or _default_output(arguments.force)
    format = format_for(output)
    check_destination(output, arguments.force)

    story = demo.play(Key.generate())
    found = story.in_edited
    findings = [results.payload_phrase(found), results.p_value_phrase(found)]
    findings += [results.geometry_phrase(found.geometry)] if found.geometry else []
    findings.append(f"in the original: {results.verdict(story.in_original)}")
    write_atomic(output, encode(None, poster.draw(story, findings), format), arguments.force)

    if arguments.json:
        terminal.say_json(results.detection_record(output, found))
    else:
        terminal.say(f"Made a key for this run only, with the fingerprint {story.key.fingerprint}.")
        terminal.say(f'Marked a photo with "{demo.PAYLOAD}", at {story.psnr:.1f} dB.')
        terminal.say(f"Edited it: {demo.EDITS}.")
        terminal.say(f"The edited copy: {results.verdict(found)}")
        terminal.say(f"The original: {results.verdict(story.in_original)}")
        terminal.say(f"See it all in {output}")
    return terminal.SUCCEEDED if found.found else terminal.FOUND_NOTHING


def _default_output(force: bool) -> Path:
    """The demo can be run again and again without replacing anything."""
    names = (f"underprint-demo{f'-{number}' if number > 1 else ''}.png" for number in itertools.count(1))
    return Path(next(name for name in names if force or not os.path.lexists(name)))
