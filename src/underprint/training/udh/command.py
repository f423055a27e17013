"""Train a hiding model for `hide --model`. Run the same command again to go on after a stop.

variants:
  udh, udh-robust, udh-screen   keyed, as shipped; minutes on one core
  paper                         the paper's H and R, which have no key; at full size they need a GPU
  paper-watermark               the same, through JPEG, dropout and blur
  paper-light-field             the same, through a homography and noise
"""

from __future__ import annotations

import argparse

from underprint.console import terminal
from underprint.extras import need_extra
from underprint.training.options import COUNT, FLAG, NUMBER, UDH_SCALE, Options, add_device, add_options, given

EXAMPLES = """\
  underprint train udh photos -o run
  underprint train udh photos -o run --variant paper --secrets 6 --covers 3
  underprint train udh photos -o run --variant paper --width 16 --crop 32 --batch 8 --muon --rate 0.015 --steps 4000
"""

_OPTIONS: Options = {
    **UDH_SCALE,
    "side": (COUNT, "squash pictures to this side"),
    "barcode_share": (NUMBER, "the share of secrets that are barcodes"),
    "strength": (NUMBER, "keyed: the residual's root mean square, from 0 to 255"),
    "architecture": ({"choices": ("udh", "ddh", "ddh-p")}, "paper: universal, cover-dependent, or that with P"),
    "full_unet": (FLAG, "paper: seven levels rather than five"),
    "secrets": (COUNT, "paper: M, the secrets hidden together"),
    "covers": (COUNT, "paper: N, the covers that share them"),
    "recipients": (COUNT, "paper: pairs of H and R that share a cover"),
    "grey_cover": (FLAG, "paper: covers are grey"),
    "secret_scale": (COUNT, "paper: the secret's side over the cover's"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pictures", metavar="FOLDER", help="the pictures to train on")
    parser.add_argument("-o", "--output", required=True, metavar="FOLDER", help="for the model, curves and checkpoint")
    parser.add_argument("--variant", default="udh", metavar="NAME", help="what to train (default: udh)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="(default: 0)")
    add_device(parser)
    add_options(parser.add_argument_group("changes to the variant"), _OPTIONS)


def run(arguments: argparse.Namespace) -> int:
    need_extra("train")
    from underprint.training.udh.recipes import train_udh

    changes = given(arguments, _OPTIONS)
    path, curves = train_udh(
        arguments.variant, arguments.pictures, arguments.output, device=arguments.device, seed=arguments.seed, **changes
    )
    cover, secret = curves[-1]["cover APD"], curves[-1]["secret APD"]
    terminal.say(f"{path}: cover APD {cover:.2f}, secret APD {secret:.2f} on held-out pictures")
    return terminal.SUCCEEDED
