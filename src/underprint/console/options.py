"""Options that several commands share."""

from __future__ import annotations

import argparse
import contextlib
import getpass
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from underprint.atomic import StrPath
from underprint.errors import KeyFileError, OptionError
from underprint.keys.folder import key_files_in
from underprint.keys.key import KEY_FILE_VARIABLE, Key
from underprint.keys.line import PassphraseNeededError

if TYPE_CHECKING:
    from underprint.ledger import Ledger

PASSPHRASE_VARIABLE = "UNDERPRINT_PASSPHRASE"
LEDGER_VARIABLE = "UNDERPRINT_LEDGER"


def add_key(parser: argparse.ArgumentParser, *, several: bool = False) -> None:
    """Add `--key`, to be read with `load_key`, or with `load_keys` if there may be `several`."""
    meaning = "a key file, or a folder of them; repeat it to try several" if several else "the key file"
    parser.add_argument(
        "-k", "--key", action="append", metavar="FILE", help=f"{meaning} (default: ${KEY_FILE_VARIABLE})"
    )


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace output files that exist")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print each result as one line of JSON")


def add_alpha(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--alpha", type=float, metavar="P", help=f"{meaning} (default: 1e-9; trained keys: 1e-6)")


def add_workers(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--workers", type=int, metavar="N", help="pictures to work on at once (default: one a core)")


def add_ledger(parser: argparse.ArgumentParser, meaning: str) -> None:
    """Add `--ledger`, to be read with `open_ledger`."""
    parser.add_argument(
        "--ledger", metavar="PLACE", help=f"{meaning}: a file, or a postgresql:// URL (default: ${LEDGER_VARIABLE})"
    )


def ledger_location(arguments: argparse.Namespace) -> str | None:
    return arguments.ledger or os.environ.get(LEDGER_VARIABLE) or None


def open_ledger(arguments: argparse.Namespace, *, create: bool = False) -> Ledger:
    """The ledger that `--ledger` or the environment names."""
    from underprint.ledger import Ledger

    if (location := ledger_location(arguments)) is None:
        raise OptionError(f"this needs a ledger: name it with --ledger, or in {LEDGER_VARIABLE}")
    return Ledger(location, create=create)


def load_key(arguments: argparse.Namespace) -> Key:
    """The one key that `--key` or the environment names."""
    if arguments.key and len(arguments.key) > 1:
        raise OptionError("this command takes one --key")
    first, *others = _key_files(arguments.key)
    if others:
        raise OptionError(f"this command takes one key, and that folder holds {1 + len(others)}; name one's file")
    return unlock([first])[0]


def load_keys(arguments: argparse.Namespace) -> list[Key]:
    """The different keys in the files and folders that `--key` or the environment names, unlocked."""
    return list(dict.fromkeys(unlock(_key_files(arguments.key))))


def unlock(paths: Iterable[StrPath]) -> list[Key]:
    """The key in each file. A passphrase is asked for only if none that was given before opens it."""
    passphrases: list[str] = []
    return [_unlocked(path, passphrases) for path in paths]


def ask_passphrase(prompt: str) -> str:
    """The passphrase from the environment, or else from the person at the terminal."""
    if passphrase := os.environ.get(PASSPHRASE_VARIABLE):
        return passphrase
    if not sys.stdin.isatty():
        raise KeyFileError(f"the key needs a passphrase: set {PASSPHRASE_VARIABLE}, or run this in a terminal")
    try:
        return getpass.getpass(prompt)
    except EOFError:
        raise KeyFileError("no passphrase was typed") from None


def _key_files(names: list[str] | None) -> list[StrPath]:
    files: list[StrPath] = []
    for name in names or [os.environ.get(KEY_FILE_VARIABLE, "")]:
        files += key_files_in(Path(name)) if os.path.isdir(name) else [name]  # noqa: PTH112 (is_dir can raise)
    return files


def _unlocked(path: StrPath, passphrases: list[str]) -> Key:
    with contextlib.suppress(PassphraseNeededError):
        return Key.load(path)
    for passphrase in passphrases:
        with contextlib.suppress(KeyFileError):
            return Key.load(path, passphrase=passphrase)
    passphrases.append(ask_passphrase(f"Passphrase for {os.fspath(path)!r}: "))
    return Key.load(path, passphrase=passphrases[-1])
