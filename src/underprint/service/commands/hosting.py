"""Options that the service's commands share."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from underprint.console import options, terminal
from underprint.errors import OptionError
from underprint.extras import need_extra

if TYPE_CHECKING:
    from underprint.ledger import Database
    from underprint.service.host import Host


def add_ledger(parser: argparse.ArgumentParser) -> None:
    options.add_ledger(parser, "the ledger, if not the one in your data folder")


def add_host(parser: argparse.ArgumentParser, if_given: str | None = None) -> None:
    """Add the options that `open_host` reads."""
    add_ledger(parser)
    remark = f"not needed; with it, {if_given}" if if_given else "default: one in your settings folder"
    meaning = f"the key that encrypts the owners' keys and signs receipts ({remark})"
    parser.add_argument("--host-key", type=Path, metavar="FILE", help=meaning)


def ledger_location(arguments: argparse.Namespace) -> str:
    """By default, one place whatever the working directory: a second ledger would have other keys."""
    need_extra("serve")
    import platformdirs

    return options.ledger_location(arguments) or str(platformdirs.user_data_path("underprint") / "ledger.db")


def open_existing_ledger(arguments: argparse.Namespace) -> Database:
    location = ledger_location(arguments)
    from underprint.ledger import Database

    if not options.ledger_location(arguments) and not Path(location).exists():
        raise OptionError("the service has no ledger yet; run 'underprint serve' once, or name one with --ledger")
    return Database(location, create=False)


def host_key_file(arguments: argparse.Namespace) -> Path:
    import platformdirs

    return Path(arguments.host_key or platformdirs.user_config_path("underprint") / "host.key")


def open_host(arguments: argparse.Namespace) -> Host:
    location, key_file = ledger_location(arguments), host_key_file(arguments)
    from underprint.service.host import Host

    is_new = not key_file.exists()
    host = Host(location, key_file, lambda path: options.unlock([path])[0])
    if is_new:
        terminal.note(f"Wrote {key_file}. Back it up apart from the ledger: without it, every hosted key is lost.")
    return host
