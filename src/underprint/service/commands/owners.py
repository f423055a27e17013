"""Add, rename, list and remove the service's owners. Each has keys, tokens and a ledger that no other can reach.

An owner's name is what public checks and receipts say, so only you, who run the host, can set it.
"""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from underprint.console import options, terminal
from underprint.errors import OptionError
from underprint.service.commands import hosting

if TYPE_CHECKING:
    from underprint.ledger import Database

EXAMPLES = """\
  underprint owners rename default "Acme Ltd"
  underprint owners add studio "Acme Studio"
  underprint owners list
  underprint owners remove studio --force
"""


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", dest="action", metavar="ACTION", required=True)
    add = actions.add_parser("add", help="add an owner")
    rename = actions.add_parser("rename", help="change an owner's public name")
    remove = actions.add_parser("remove", help="delete an owner, with all of their keys, tokens and records")
    for action in (add, rename, remove):
        action.add_argument("id", metavar="ID", help="a short, private name that never changes")
    for action in (add, rename):
        action.add_argument("name", metavar="NAME", help="the public name")
    remove.add_argument("--force", action="store_true", help="go ahead; without it, only say what would be lost")
    for action in (add, rename, remove, actions.add_parser("list", help="list the owners")):
        hosting.add_host(action, "a new owner gets a first key at once, and not when they first call")
        options.add_json(action)


def run(arguments: argparse.Namespace) -> int:
    location = hosting.ledger_location(arguments)
    from underprint.ledger import Database
    from underprint.service.host import open_accounts

    database = Database(location, create=arguments.action != "remove")
    if database.is_new:
        terminal.note(f"Made a new ledger at {database.name}.")
    accounts = open_accounts(database)
    if arguments.action == "list":
        owners = accounts.owners()
    elif arguments.action == "rename":
        owners = [accounts.rename_owner(arguments.id, arguments.name)]
    elif arguments.action == "add":
        add = hosting.open_host(arguments).add_owner if arguments.host_key else accounts.add_owner
        owners = [add(arguments.id, arguments.name)]
    else:
        owners = [accounts.owner(arguments.id)]
        holdings = _holdings(database, arguments.id)
        if not arguments.force:
            loss = f"this would delete {holdings} for good, and their copies could never be traced"
            raise OptionError(loss, hint="back the ledger up, and go ahead with {force}")
        accounts.remove_owner(arguments.id)
        terminal.note(f"Removed this owner, with {holdings}.")
    for owner in owners:
        if arguments.json:
            terminal.say_json(vars(owner))
        else:
            terminal.say(f"{owner.id}  {owner.name}")
    return terminal.SUCCEEDED


def _holdings(database: Database, owner: str) -> str:
    from underprint.ledger import Ledger
    from underprint.ledger.hosted_keys import HostedKeyStore

    keys = len(HostedKeyStore(database).keys(owner=owner))
    records = sum(1 for _ in Ledger(database, owner=owner).records())
    return f"{keys} {'key' if keys == 1 else 'keys'} and {records} {'record' if records == 1 else 'records'}"
