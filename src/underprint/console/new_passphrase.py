"""The `--passphrase` option of the commands that make a key."""

from __future__ import annotations

import argparse

from underprint.console.options import PASSPHRASE_VARIABLE, ask_passphrase
from underprint.errors import OptionError


def add_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--passphrase",
        action="store_true",
        help=f"lock the file with a passphrase, which is asked for or read from ${PASSPHRASE_VARIABLE}",
    )


def ask(arguments: argparse.Namespace) -> str | None:
    """The passphrase, typed twice, or None if the key is not to be locked."""
    if not arguments.passphrase:
        return None
    passphrase = ask_passphrase("New passphrase: ")
    if passphrase != ask_passphrase("The same again: "):
        raise OptionError("the two passphrases differ, so no key was made")
    return passphrase
