"""Look after a ledger: list or export its records, back it up, merge another into it, or remove from it."""

from __future__ import annotations

import argparse
from pathlib import Path

from underprint.cli.results import recipient_phrase
from underprint.console import options, terminal
from underprint.errors import OptionError
from underprint.ledger import Ledger
from underprint.ledger.engines import public_name
from underprint.ledger.export import export_csv

EXAMPLES = """\
  underprint ledger list acme --ledger ledger.db
  underprint ledger export -o records.csv --ledger ledger.db
  underprint ledger backup -o backup.db --ledger ledger.db
  underprint ledger merge laptop.db --ledger ledger.db
  underprint ledger erase --to "Acme Ltd" --ledger ledger.db
  underprint ledger delete 0123456789abcdef --ledger ledger.db
"""


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    listing, export, backup, merge, erase, delete = commands = [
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
    merge.add_argument("other", metavar="PLACE", help="the ledger to take records from; it is left as it is")
    erase.add_argument("--to", required=True, metavar="NAME", help="the recipient, exactly as recorded")
    delete.add_argument("id", help="the record's id, as `list` shows it")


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
            whom = recipient_phrase(record) + (f" (made from {record.made_from})" if record.made_from else "")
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


def _merge(ledger: Ledger, arguments: argparse.Namespace) -> int:
    """add another ledger's records to this one"""
    result = ledger.merge(arguments.other)
    counts = {"already there": result.known, "erased": result.erased, "deleted": result.deleted}
    rest = "".join(f"; {count} {word}" for word, count in counts.items() if count)
    terminal.say(f"{ledger.database.name}: added {_records(result.added)} from {public_name(arguments.other)}{rest}")
    for name in result.still_named:
        terminal.note(
            f"{name} was erased in one ledger, but has further records from the other; erase them if need be."
        )
    if result.other_owners:
        terminal.note(f"Left out the records of the other owners: {', '.join(result.other_owners)}")
    return terminal.SUCCEEDED


def _erase(ledger: Ledger, arguments: argparse.Namespace) -> int:
    """remove a recipient's name for good"""
    count, others = ledger.erase(arguments.to), "; ".join(ledger.other_spellings(arguments.to))
    if not count:
        advice = f"these names are like it: {others}" if others else "look with: underprint ledger list TEXT"
        raise OptionError(f"no recipient is called exactly {arguments.to!r}; {advice}")
    terminal.say(f"Erased the name from {_records(count)}. Earlier backups and exports still have it.")
    if others:
        terminal.say(f"Not erased, but perhaps the same person: {others}")
    return terminal.SUCCEEDED


def _delete(ledger: Ledger, arguments: argparse.Namespace) -> int:
    """remove a record that was made by mistake"""
    record = ledger.record(arguments.id.strip().lstrip("'").lower())  # an export puts an apostrophe before some ids
    if record is None or not ledger.delete(record.id):
        raise OptionError(f"no record has the id {arguments.id!r}; look with: underprint ledger list TEXT")
    terminal.say(f"Deleted the record of {record.picture_name} for {record.holder}. That copy can no longer be traced.")
    return terminal.SUCCEEDED


def _records(count: int) -> str:
    return "1 record" if count == 1 else f"{count} records"


_ACTIONS = (_list, _export, _backup, _merge, _erase, _delete)
