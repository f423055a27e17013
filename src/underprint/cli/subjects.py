"""Commands that take a subject, as in `train udh`. Each is the module COMMAND_SUBJECT, shaped like a command."""

from __future__ import annotations

import argparse
import importlib.util
from collections.abc import Iterable, Mapping

from underprint.errors import OptionError

_TRAIN_EXTRA = ("torch", "onnx", "matplotlib")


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


def need_extra(extra: str, modules: Iterable[str]) -> None:
    """Say what is missing now, rather than at the end of a long run."""
    if missing := [name for name in modules if importlib.util.find_spec(name) is None]:
        raise OptionError(f"this needs {missing[0]}; install it with: pip install 'underprint[{extra}]'")


def need_train_extra() -> None:
    need_extra("train", _TRAIN_EXTRA)
