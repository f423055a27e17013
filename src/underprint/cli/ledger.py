"""Look after a ledger: list or export its records, back it up, or erase a recipient."""

from __future__ import annotations

import argparse
from pathlib import Path

from underprint.cli import options, terminal
from underprint.cli.results import recipient_phrase
from underprint.errors import OptionError
from underprint.ledger import Ledger
from underprint.ledger.engines import public_name
from underprint.ledger.export import export_csv

EXAMPLES = """\
  underprint ledger list acme --ledger ledger.db
  underprint ledger export -o records.csv --ledger ledger.db
  underprint ledger backup -o backup.db --ledger ledger.db
  underprint ledger erase --to "Acme Ltd" --ledger ledger.db
"""


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    listing, export, backup, erase = commands = [
        actions.add_parser(act.__name__.lstrip("_"), help=act.__doc__, description=act.__doc__, allow_abbrev=False)
        for act in _ACTIONS
    ]
    for command, act in zip(commands, _ACTIONS, strict=True):
        options.add_ledger(command, "the ledger")
        command.set_defaults(act=act)
    for command in (listing, export):
        command.add_argument("text", nargs="?", default="", help="only where the recipient or picture has this in it")
        command.add_argument("--to", metavar="NAME", help="only this recipient's")
    options.add_json(listing)
    export.add_argument("-o", "--output", required=True, type=Path, metavar="FILE", help="the CSV file to write")
    options.add_force(export)
    backup.add_argument("-o", "--output", required=True, metavar="PLACE", help="a new file, or an empty database's URL")
    erase.add_argument("--to", required=True, metavar="NAME", help="the recipient, exactly as recorded")


def run(arguments: argparse.Namespace) -> int:
    with options.open_ledger(arguments) as ledger:
        return int(arguments.act(ledger, arguments))


def _list(ledger: Ledger, arguments: argparse.Namespace) -> int:
    """print the records, newest first"""
    status = terminal.FOUND_NOTHING
    for record in ledger.records(arguments.text, recipient=arguments.to):
        status = terminal.SUCCEEDED
        if arguments.json:
            terminal.say_json(record.as_json())
        else:
            whom = recipient_phrase(record)
            terminal.say(f"{record.marked_at:%Y-%m-%d %H:%M} UTC  {record.id}  {record.picture_name} -> {whom}")
    return status


def _export(ledger: Ledger, arguments: argparse.Namespace) -> int:
    """write the records as CSV for a spreadsheet"""
    count = export_csv(ledger.records(arguments.text, recipient=arguments.to), arguments.output, force=arguments.force)
    terminal.say(f"{arguments.output}: {_records(count)}")
    return terminal.SUCCEEDED


def _backup(ledger: Ledger, arguments: argparse.Namespace) -> int:
    """copy the whole ledger, even while it is in use"""
    ledger.backup(arguments.output)
    terminal.say(f"{public_name(arguments.output)}: a copy of {ledger.database.name}")
    return terminal.SUCCEEDED


def _erase(ledger: Ledger, arguments: argparse.Namespace) -> int:
    """remove a recipient's name for good"""
    if not (count := ledger.erase(arguments.to)):
        raise OptionError(f"no recipient is called exactly {arguments.to!r}; look with: underprint ledger list TEXT")
    terminal.say(f"Erased the name from {_records(count)}. Earlier backups and exports still have it.")
    return terminal.SUCCEEDED


def _records(count: int) -> str:
    return "1 record" if count == 1 else f"{count} records"


_ACTIONS = (_list, _export, _backup, _erase)
