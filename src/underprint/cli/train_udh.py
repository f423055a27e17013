"""Train a hiding model for `hide --model`. Run the same command again to go on after a stop.

variants:
  udh, udh-robust, udh-screen   keyed, as shipped; minutes on one core
  paper                         the paper's H and R, which have no key; at full size they need a GPU
  paper-watermark               the same, through JPEG, dropout and blur
  paper-light-field             the same, through a homography and noise
"""

from __future__ import annotations

import argparse
from typing import Any

from underprint.cli import terminal
from underprint.extras import need_extra

EXAMPLES = """\
  underprint train udh photos -o run
  underprint train udh photos -o run --variant paper --secrets 6 --covers 3
  underprint train udh photos -o run --variant paper --width 16 --crop 32 --batch 8 --muon --rate 0.015 --steps 4000
"""

_COUNT, _NUMBER = {"type": int, "metavar": "N"}, {"type": float, "metavar": "X"}
_FLAG = {"action": "store_true", "default": None}
_Options = dict[str, tuple[dict[str, Any], str]]

EFFORT_OPTIONS: _Options = {
    "width": (_COUNT, "channels in the networks' first layers"),
    "steps": (_COUNT, "steps in all"),
    "batch": (_COUNT, "samples in each step"),
    "crop": (_COUNT, "train on crops of this side"),
    "rate": (_NUMBER, "the learning rate"),
    "muon": (_FLAG, "train the paper's networks with Muon from a whitened start, in far fewer steps than its Adam"),
}
_DESIGN_OPTIONS: _Options = {
    "side": (_COUNT, "squash pictures to this side"),
    "barcode_share": (_NUMBER, "the share of secrets that are barcodes"),
    "strength": (_NUMBER, "keyed: the residual's root mean square, from 0 to 255"),
    "architecture": ({"choices": ("udh", "ddh", "ddh-p")}, "paper: universal, cover-dependent, or that with P"),
    "full_unet": (_FLAG, "paper: seven levels rather than five"),
    "secrets": (_COUNT, "paper: M, the secrets hidden together"),
    "covers": (_COUNT, "paper: N, the covers that share them"),
    "recipients": (_COUNT, "paper: pairs of H and R that share a cover"),
    "grey_cover": (_FLAG, "paper: covers are grey"),
    "secret_scale": (_COUNT, "paper: the secret's side over the cover's"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pictures", metavar="FOLDER", help="the pictures to train on")
    parser.add_argument("-o", "--output", required=True, metavar="FOLDER", help="for the model, curves and checkpoint")
    parser.add_argument("--variant", default="udh", metavar="NAME", help="what to train (default: udh)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="(default: 0)")
    add_device(parser)
    add_options(parser.add_argument_group("changes to the variant"), EFFORT_OPTIONS | _DESIGN_OPTIONS)


def run(arguments: argparse.Namespace) -> int:
    need_extra("train")
    from underprint.training.udh.recipes import train_udh

    changes = given(arguments, EFFORT_OPTIONS | _DESIGN_OPTIONS)
    path, curves = train_udh(
        arguments.variant, arguments.pictures, arguments.output, device=arguments.device, seed=arguments.seed, **changes
    )
    cover, secret = curves[-1]["cover APD"], curves[-1]["secret APD"]
    terminal.say(f"{path}: cover APD {cover:.2f}, secret APD {secret:.2f} on held-out pictures")
    return terminal.SUCCEEDED


def add_device(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--device", metavar="NAME", help="cpu, cuda, cuda:1... (default: a GPU if there is one)")


def add_options(parser: argparse._ActionsContainer, options: _Options) -> None:
    for name, (kind, meaning) in options.items():
        parser.add_argument(f"--{name.replace('_', '-')}", help=meaning, **kind)


def given(arguments: argparse.Namespace, options: _Options) -> dict[str, Any]:
    return {name: value for name in options if (value := getattr(arguments, name)) is not None}
