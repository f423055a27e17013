"""Issue, list and revoke the tokens with which owners use the service. A running server sees each change at once.

A new token is printed once. Only its hash is kept.
"""

from __future__ import annotations

import argparse

from underprint.console import options, terminal
from underprint.errors import OptionError
from underprint.service.commands import hosting

EXAMPLES = """\
  underprint tokens new
  underprint tokens new --owner studio --label "Build server"
  underprint tokens list
  underprint tokens revoke 3f9c01ab77e2
"""


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", dest="action", metavar="ACTION", required=True)
    new = actions.add_parser("new", help="issue a token, and print it")
    new.add_argument("--label", default="Token", help="what it is for")
    listing = actions.add_parser("list", help="list an owner's tokens")
    revoke = actions.add_parser("revoke", help="revoke a token")
    revoke.add_argument("id", metavar="ID", help="the token's id, as listed")
    for action in (new, listing, revoke):
        action.add_argument("--owner", metavar="ID", help="whose (default: the first owner's)")
        hosting.add_ledger(action)
    for action in (new, listing):
        options.add_json(action)


def run(arguments: argparse.Namespace) -> int:
    database = hosting.open_existing_ledger(arguments)
    from underprint.ledger import DEFAULT_OWNER
    from underprint.service.accounts import Accounts

    accounts = Accounts(database)
    owner = accounts.owner(arguments.owner or DEFAULT_OWNER).id
    if arguments.action == "new":
        secret, token = accounts.issue_token(owner, arguments.label)
        terminal.note(f"Token {token.id}, for the owner {owner}. It is not shown again.")
        if arguments.json:
            terminal.say_json(vars(token) | {"token": secret})
        else:
            terminal.say(secret)
    elif arguments.action == "list":
        for token in accounts.tokens(owner):
            if arguments.json:
                terminal.say_json(vars(token))
            else:
                terminal.say(f"{token.id}  {token.created_at[:10]}  {token.label}")
    elif not accounts.revoke_token(owner, arguments.id):
        raise OptionError(f"the owner {owner} has no token with that id; see 'underprint tokens list'")
    return terminal.SUCCEEDED
