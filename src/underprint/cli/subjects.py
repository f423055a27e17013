"""Commands that take a subject, as in `train udh`. Each is the module COMMAND_SUBJECT, shaped like a command."""

from __future__ import annotations

import argparse
import importlib
from collections.abc import Mapping


def configure(parser: argparse.ArgumentParser, command: str, subjects: Mapping[str, str]) -> None:
    choices = parser.add_subparsers(title="subjects", metavar="SUBJECT", required=True)
    for name, summary in subjects.items():
        module = importlib.import_module(f"{__package__}.{command}_{name}")
        subject = choices.add_parser(name, help=summary, formatter_class=parser.formatter_class, allow_abbrev=False)
        subject.description, subject.epilog = module.__doc__, f"examples:\n{module.EXAMPLES}"
        subject.set_defaults(run_subject=module.run)
        module.configure(subject)


def run(arguments: argparse.Namespace) -> int:
    return int(arguments.run_subject(arguments))
