"""Train a key: a secret network whose output on unmarked photos is standard normal. A stopped run can be run again.

presets:
  small   a texture network that outlasts crops and small turns; minutes on one core
  paper   the ResNet-18, losses and schedule of Chen et al. (2024); at full size it needs a GPU

Curves and a normality report are written to FILE.training, beside the key.
"""

from __future__ import annotations

import argparse

from underprint.console import new_passphrase, terminal
from underprint.extras import need_extra
from underprint.training.options import SKN_SCALE, add_skn_recipe, given

EXAMPLES = """\
  underprint train skn photos -o me.key
  underprint train skn photos -o me.key --preset paper --device cuda
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pictures", metavar="FOLDER", help="photos to train on; 2,000 or more are best")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the key file to make; it must not exist")
    new_passphrase.add_option(parser)
    add_skn_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    need_extra("train")
    from underprint.training.skn.recipes import recipe_for
    from underprint.training.skn.report import normality_lines
    from underprint.training.skn.trainer import train_key

    recipe = recipe_for(arguments.preset, **given(arguments, SKN_SCALE))
    passphrase = new_passphrase.ask(arguments)
    trained = train_key(arguments.pictures, arguments.output, recipe, device=arguments.device, passphrase=passphrase)
    terminal.note(f"Wrote {arguments.output}. Keep it secret and back it up: training again gives another key.")
    terminal.note(f"The curves and the report's figure are in {trained.folder}.")
    for line in [*normality_lines(trained.normality), f"Public fingerprint: {trained.key.fingerprint}"]:
        terminal.say(line)
    return terminal.SUCCEEDED
