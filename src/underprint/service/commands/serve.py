"""Run the service and its web page.

It needs no set-up: the first run makes a ledger, a host key and an owner, and says how to sign in.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import shlex
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from underprint.console import options, signing, terminal
from underprint.service.commands import hosting
from underprint.service.settings import Limits, Settings

if TYPE_CHECKING:
    from underprint.service.host import Host

EXAMPLES = """\
  underprint serve
  underprint serve --port 9000 --ledger ledger.db
  underprint serve --url https://marks.example.org
"""

_LINK_LABEL = "Sign-in link"
_LIMITS = {
    "megabytes": "the largest request",
    "megapixels": "the largest picture",
    "queue": "the most requests with pictures at once",
    "seconds": "the longest upload, and the longest work on it",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=int, default=Settings.port, metavar="N", help="0 takes any free one (default: %(default)s)"
    )
    hosting.add_host(parser)
    options.add_workers(parser)
    proxy = parser.add_argument_group("behind a TLS proxy")
    proxy.add_argument("--url", help="the https address at which the proxy offers the service")
    proxy.add_argument("--address", default=Settings.address, help="where to listen (default: %(default)s)")
    proxy.add_argument(
        "--proxy", default=Settings.proxy, metavar="ADDRESS", help="where the proxy calls from (default: %(default)s)"
    )
    signing.add_certificate(parser, "to let owners sign Content Credentials", required=False)
    limits = parser.add_argument_group("limits")
    for name, meaning in _LIMITS.items():
        default = getattr(Limits, name)
        limits.add_argument(f"--max-{name}", type=int, default=default, metavar="N", help=f"{meaning} ({default})")
    limits.add_argument(
        "--public-rate", default=Limits.public_rate, metavar="RATE", help="calls from one address (%(default)s)"
    )


def run(arguments: argparse.Namespace) -> int:
    limits = Limits(**{name: getattr(arguments, f"max_{name}") for name in _LIMITS}, public_rate=arguments.public_rate)
    place = (arguments.address, arguments.port, arguments.url, arguments.proxy)
    settings = Settings(*place, arguments.workers, limits, signing.load_certificate(arguments))
    host = hosting.open_host(arguments)
    from underprint.service.decoder import can_confine
    from underprint.service.server import serve

    if not can_confine():
        terminal.note("This system has no Landlock, so the process that decodes public uploads can open your files.")
    with contextlib.suppress(KeyboardInterrupt):
        serve(host, settings, functools.partial(_announced, host, arguments))
    return terminal.SUCCEEDED


@contextlib.contextmanager
def _announced(host: Host, arguments: argparse.Namespace, local_url: str) -> Iterator[None]:
    """A token is shown only at a terminal, since other output ends up in logs; and it lasts only for this run."""
    from underprint.ledger import DEFAULT_OWNER

    owner = host.accounts.owners()[0].id
    for token in host.accounts.tokens(owner):
        if token.label == _LINK_LABEL:  # left by a run that was killed
            host.accounts.revoke_token(owner, token.id)
    terminal.say(f"Underprint is serving at {local_url}")
    terminal.say(f"  Ledger:    {host.database.name}")
    terminal.say(f"  Host key:  {hosting.host_key_file(arguments)}")
    terminal.say(f"  Signer:    {host.signer.public}")
    words = ["underprint", "tokens", "new", *(["--ledger", arguments.ledger] if arguments.ledger else [])]
    command = shlex.join(words if owner == DEFAULT_OWNER else [*words, "--owner", owner])
    if not sys.stdout.isatty():
        terminal.say(f"To sign in, open that address and paste a token from: {command}")
        yield
        return
    secret, token = host.accounts.issue_token(owner, _LINK_LABEL)
    terminal.say("To sign in, open this link. It works until the server stops:")
    terminal.say(f"  {(arguments.url or local_url).rstrip('/')}/#token={secret}")
    terminal.say(f"For a token that lasts: {command}")
    try:
        yield
    finally:
        host.accounts.revoke_token(owner, token.id)
