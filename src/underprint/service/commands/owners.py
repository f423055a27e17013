"""Add, rename and list the service's owners. Each has keys, tokens and a ledger that no other can reach.

An owner's name is what public checks and receipts say, so only you, who run the host, can set it.
"""

from __future__ import annotations

import argparse

from underprint.console import options, terminal
from underprint.service.commands import hosting

EXAMPLES = """\
  underprint owners rename default "Acme Ltd"
  underprint owners add studio "Acme Studio"
  underprint owners list
"""


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", dest="action", metavar="ACTION", required=True)
    add = actions.add_parser("add", help="add an owner, with a first key")
    rename = actions.add_parser("rename", help="change an owner's public name")
    for action in (add, rename):
        action.add_argument("id", metavar="ID", help="a short, private name that never changes")
        action.add_argument("name", metavar="NAME", help="the public name")
    for action in (add, rename, actions.add_parser("list", help="list the owners")):
        hosting.add_host(action)
        options.add_json(action)


def run(arguments: argparse.Namespace) -> int:
    host = hosting.open_host(arguments)
    if arguments.action == "list":
        owners = host.accounts.owners()
    else:
        change = host.add_owner if arguments.action == "add" else host.accounts.rename_owner
        owners = [change(arguments.id, arguments.name)]
    for owner in owners:
        if arguments.json:
            terminal.say_json(vars(owner))
        else:
            terminal.say(f"{owner.id}  {owner.name}")
    return terminal.SUCCEEDED
