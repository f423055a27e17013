"""Reveal what was hidden in a picture. The key is enough: the method and the secret's size are worked out.

In a folder, a hidden file gets its own name, and never replaces another. Several secrets for one name are numbered.
If there is nothing for the key, no file is written and the exit status is 1.
"""

from __future__ import annotations

import argparse

from underprint.cli.hide import add_model, needs_key
from underprint.console import options, terminal
from underprint.errors import NothingHiddenError
from underprint.hiding.contents import COARSE_NOTE
from underprint.workflows.reveal import reveal_file

EXAMPLES = """\
  underprint reveal container.png --key me.key
  underprint reveal container.png --key me.key -o secret.png
  underprint reveal a2.png b2.png --key me.key -o secret.png
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("containers", nargs="+", metavar="FILE", help="the container, or all that were made together")
    parser.add_argument(
        "-o", "--output", default=".", metavar="PATH", help="the file to write, or a folder (default: this folder)"
    )
    options.add_key(parser)
    add_model(parser)
    parser.add_argument("--recipient", type=int, default=1, metavar="N", help="which, for a model that has no key")
    options.add_force(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    key, path = options.load_key(arguments) if needs_key(arguments) else None, arguments.containers[0]
    try:
        revealed = reveal_file(
            arguments.containers,
            arguments.output,
            key,
            model=arguments.model,
            recipient=arguments.recipient,
            force=arguments.force,
        )
    except NothingHiddenError as nothing:
        if arguments.json:
            terminal.say_json(
                {
                    "path": path,
                    "found": False,
                    "method": None,
                    "secrets": [],
                    "names": [],
                    "coarse": False,
                    "reason": str(nothing),
                }
            )
        else:
            terminal.say(f"{path}: {nothing}")
        return terminal.FOUND_NOTHING
    for misnamed in revealed.misnamed:
        terminal.note(f"{misnamed} is the hidden file as it was, and not in that format; give it its own extension.")
    if revealed.coarse:
        terminal.note(COARSE_NOTE)
    written = [str(secret) for secret in revealed.paths]
    if arguments.json:
        terminal.say_json(
            {
                "path": path,
                "found": True,
                "method": revealed.method,
                "secrets": written,
                "names": revealed.names,
                "coarse": revealed.coarse,
                "reason": None,
            }
        )
    else:
        what = "only a coarse version to " if revealed.coarse else ""
        terminal.say(f"{path}: hidden with {revealed.method}; wrote {what}{', '.join(written)}")
    return terminal.SUCCEEDED
