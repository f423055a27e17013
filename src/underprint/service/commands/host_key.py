"""Replace the host key, which encrypts the owners' keys and signs receipts. Stop the server first.

The owners' keys, and so all marks, stay as they are. Earlier receipts still verify with the earlier signer.
"""

from __future__ import annotations

import argparse

from underprint.console import options, terminal
from underprint.keys import Key
from underprint.keys.line import PassphraseNeededError
from underprint.service.commands import hosting

EXAMPLES = """\
  underprint host-key rotate
  underprint host-key rotate --ledger ledger.db --host-key host.key
"""


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    hosting.add_host(actions.add_parser("rotate", help="make a new host key, locked as the old one is"))


def run(arguments: argparse.Namespace) -> int:
    database, path, passphrase = hosting.open_existing_ledger(arguments), hosting.host_key_file(arguments), None
    from underprint.service.host_key import rotate_host_key
    from underprint.service.receipts import Signer

    try:
        Key.load(path)
    except PassphraseNeededError:
        passphrase = options.ask_passphrase(f"Passphrase for {str(path)!r}: ")
    key, kept = rotate_host_key(database, path, passphrase)
    terminal.say(f"The new signer is {Signer(key).public}")
    terminal.note(f"Back up {path} and the ledger again, and restart the server.")
    terminal.note(f"The old key is in {kept}. Earlier backups need it, and so does any other ledger that used it.")
    return terminal.SUCCEEDED
