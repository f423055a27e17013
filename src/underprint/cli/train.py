"""Train a model on a folder of pictures. This needs the `train` extra."""

from __future__ import annotations

import argparse

from underprint.cli import subjects

SUBJECTS = {
    "udh": "a model that hides pictures in pictures",
}
EXAMPLES = """\
  underprint train udh photos -o run
"""

run = subjects.run


def configure(parser: argparse.ArgumentParser) -> None:
    subjects.configure(parser, "train", SUBJECTS)
