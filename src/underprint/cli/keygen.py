"""Make a secret key, in a new file that only you can read.

Back the file up: a lost key means lost marks, since nothing else can find them.
"""

from __future__ import annotations

import argparse

from underprint.console import new_passphrase, options, terminal
from underprint.keys import Key

EXAMPLES = """\
  underprint keygen -o me.key
  underprint keygen -o me.key --passphrase
  underprint keygen --fingerprint me.key
"""


def configure(parser: argparse.ArgumentParser) -> None:
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("-o", "--output", metavar="FILE", help="the key file to make; it must not exist")
    task.add_argument("--fingerprint", dest="key", nargs=1, metavar="FILE", help="only show a key's fingerprint")
    new_passphrase.add_option(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.key:
        key, path = options.load_key(arguments), arguments.key[0]
    else:
        key, path = Key.generate(), arguments.output
        key.save(path, passphrase=new_passphrase.ask(arguments))
        terminal.note(f"Wrote {path}. Keep it secret and back it up: a lost key means lost marks.")
    if arguments.json:
        terminal.say_json({"path": path, "fingerprint": key.fingerprint})
    else:
        terminal.say(f"Public fingerprint: {key.fingerprint}")
    return terminal.SUCCEEDED
