"""Options that the service's commands share."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from underprint.console import options, terminal
from underprint.extras import need_extra

if TYPE_CHECKING:
    from underprint.service.host import Host


def add_ledger(parser: argparse.ArgumentParser) -> None:
    options.add_ledger(parser, "the ledger, if not the one in your data folder")


def add_host(parser: argparse.ArgumentParser) -> None:
    """Add the options that `open_host` reads."""
    add_ledger(parser)
    parser.add_argument(
        "--host-key",
        type=Path,
        metavar="FILE",
        help="the key that encrypts the owners' keys and signs receipts (default: one in your settings folder)",
    )


def ledger_location(arguments: argparse.Namespace) -> str:
    """By default, one place whatever the working directory: a second ledger would have other keys."""
    need_extra("serve")
    import platformdirs

    return options.ledger_location(arguments) or str(platformdirs.user_data_path("underprint") / "ledger.db")


def host_key_file(arguments: argparse.Namespace) -> Path:
    import platformdirs

    return Path(arguments.host_key or platformdirs.user_config_path("underprint") / "host.key")


def open_host(arguments: argparse.Namespace) -> Host:
    location, key_file = ledger_location(arguments), host_key_file(arguments)
    from underprint.service.host import Host

    is_new = not key_file.exists()
    host = Host(location, key_file, lambda path: options.load_key(argparse.Namespace(key=[str(path)])))
    if is_new:
        terminal.note(f"Wrote {key_file}. Back it up apart from the ledger: without it, every hosted key is lost.")
    return host
