"""The command-line options that `train` and `bench` share: the device, and changes to a recipe."""

from __future__ import annotations

import argparse
from typing import Any

Options = dict[str, tuple[dict[str, Any], str]]  # by name: the arguments of `add_argument`, and the help

COUNT: dict[str, Any] = {"type": int, "metavar": "N"}
NUMBER: dict[str, Any] = {"type": float, "metavar": "X"}
FLAG: dict[str, Any] = {"action": "store_true", "default": None}

SCHEDULE: Options = {
    "steps": (COUNT, "steps in all"),
    "batch": (COUNT, "samples in each step"),
    "rate": (NUMBER, "the learning rate"),
}
UDH_SCALE: Options = {
    **SCHEDULE,
    "width": (COUNT, "channels in the networks' first layers"),
    "crop": (COUNT, "train on crops of this side"),
    "muon": (FLAG, "train the paper's networks with Muon from a whitened start, in far fewer steps than its Adam"),
}
SKN_SCALE: Options = {**SCHEDULE, "side": (COUNT, "the side of the square that the network sees (default: 128)")}


def add_device(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--device", metavar="NAME", help="cpu, cuda, cuda:1... (default: a GPU if there is one)")


def add_skn_recipe(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--preset", choices=("small", "paper"), default="small", help="(default: small)")
    add_device(parser)
    add_options(parser.add_argument_group("changes to the preset"), SKN_SCALE)


def add_options(parser: argparse._ActionsContainer, options: Options) -> None:
    for name, (kind, meaning) in options.items():
        parser.add_argument(f"--{name.replace('_', '-')}", help=meaning, **kind)


def given(arguments: argparse.Namespace, options: Options) -> dict[str, Any]:
    """Those of `options` that are on the command line."""
    return {name: value for name in options if (value := getattr(arguments, name)) is not None}
