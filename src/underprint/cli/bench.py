"""Measure Underprint on a folder of pictures."""

from __future__ import annotations

import argparse

from underprint.cli import subjects

SUBJECTS = {
    "udh": "the hiding methods, and the UDH paper's tables",
    "skn": "trained keys, and the SKN paper's tables",
}
EXAMPLES = """\
  underprint bench udh photos
"""

run = subjects.run


def configure(parser: argparse.ArgumentParser) -> None:
    subjects.configure(parser, "bench", SUBJECTS)
