"""The `underprint` command: a thin shell over the library.

Each command is the module of its name, with `EXAMPLES`, `configure(parser)` and `run(arguments) -> exit code`; its
docstring opens its help. Only the command that is asked for is imported.

The service's and the research commands live beside their code, and are found by name. The latter have `SUBJECTS` in
place of the two functions, and the subject NAME is the module `NAME/command.py` in their package.
"""

from __future__ import annotations

import argparse
import importlib
import os
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from underprint.console.terminal import FAILED, complain, explained
from underprint.errors import OptionError
from underprint.keys.line import looks_like_key

COMMANDS = {
    "demo": "see it work, on a bundled photo",
    "keygen": "make a secret key",
    "mark": "put an invisible mark in pictures",
    "detect": "look for a mark, and read its payload",
    "sign": "mark pictures, and sign them with Content Credentials",
    "ledger": "list, export, back up or erase what was marked for whom",
    "dispute": "say which of two parties marked a picture first",
    "hide": "hide a picture or a file in a picture",
    "reveal": "get back what was hidden",
    "serve": "run the service and its web page",
    "owners": "add, rename or remove the service's owners",
    "tokens": "issue or revoke the service's tokens",
    "host-key": "replace the service's host key",
    "verify": "verify a receipt from the service, offline",
    "train": "train a model on a folder of pictures",
    "bench": "measure the methods, and reproduce the papers' tables",
}
_MODULES_ELSEWHERE = {
    "serve": "underprint.service.commands.serve",
    "owners": "underprint.service.commands.owners",
    "tokens": "underprint.service.commands.tokens",
    "host-key": "underprint.service.commands.host_key",
    "train": "underprint.training.command",
    "bench": "underprint.bench.command",
}

_EXAMPLES = """\
  underprint keygen -o me.key
  underprint mark photo.jpg --key me.key --payload order-42 -o marked.jpg
  underprint detect marked.jpg --key me.key
  underprint mark --help

exit status: 2 if anything failed; else 1 if a search found nothing at all; else 0
"""
_INTERRUPTED = 130
_URL_WITH_PASSWORD = re.compile(r"://([^/:]*:.*@|.*[?&]\w*password=)")


class _Once(argparse.Action):
    """Left to argparse, the last of a repeated option would silently win."""

    def __call__(
        self, parser: argparse.ArgumentParser, arguments: argparse.Namespace, value: object, name: str | None = None
    ) -> None:
        given = vars(arguments).setdefault("given", set())
        if self.dest in given:
            parser.error(f"{name} is given twice")
        given.add(self.dest)
        setattr(arguments, self.dest, value)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.register("action", None, _Once)

    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{message}; see '{self.prog} --help'")


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"underprint {version('underprint')}")
        parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv`, by default the process's own, and return its exit code."""
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    try:
        if any(looks_like_key(word) for word in words):
            raise OptionError("a key itself is on the command line, where others can see it; name its file instead")
        if any(_URL_WITH_PASSWORD.search(word) for word in words):
            raise OptionError(
                "a URL's password is on the command line, where others can see it; leave it out, "
                "and for a ledger set PGPASSWORD, or put the whole URL in UNDERPRINT_LEDGER"
            )
        arguments = build_parser(words[0]).parse_args(words, argparse.Namespace(words=words))
        return int(arguments.run(arguments))
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it flushes on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except Exception as error:
        # Left to Python, an unforeseen error would exit with 1, which here means "no mark".
        complain(explained(error))
        return FAILED


def build_parser(chosen: str) -> argparse.ArgumentParser:
    """A parser that lists every command and knows the options of the `chosen` one."""
    parser = _Parser(
        prog="underprint",
        description="Put invisible, keyed marks in pictures, and find them again.",
        epilog=f"examples:\n{_EXAMPLES}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = _add_command(commands, name, summary)
        if name == chosen:
            _configure(command, _MODULES_ELSEWHERE.get(name, f"{__name__}.{name}"))
    return parser


def _configure(parser: argparse.ArgumentParser, module_name: str) -> None:
    module = importlib.import_module(module_name)
    parser.description, parser.epilog = module.__doc__, f"examples:\n{module.EXAMPLES}"
    if hasattr(module, "SUBJECTS"):
        subjects = parser.add_subparsers(title="subjects", metavar="SUBJECT", required=True)
        for name, summary in module.SUBJECTS.items():
            _configure(_add_command(subjects, name, summary), f"{module.__package__}.{name}.command")
    else:
        parser.set_defaults(run=module.run)
        module.configure(parser)


def _add_command(commands: argparse._SubParsersAction[Any], name: str, summary: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    return parser
