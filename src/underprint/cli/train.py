"""Train a model on a folder of pictures. This needs the `train` extra."""

from __future__ import annotations

import argparse

from underprint.cli import subjects

SUBJECTS = {
    "udh": "a model that hides pictures in pictures",
    "skn": "a trained key, for mark and detect",
}
EXAMPLES = """\
  underprint train udh photos -o run
  underprint train skn photos -o me.key
"""

run = subjects.run


def configure(parser: argparse.ArgumentParser) -> None:
    subjects.configure(parser, "train", SUBJECTS)
