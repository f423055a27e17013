"""Hiding pictures and files in pictures. docs/hiding.md is the manual, and docs/hiding-format.md the format."""

from typing import Any

import underprint
from underprint.hiding import barcode
from underprint.hiding.memory import add_residual, encode_secret, hide, hide_for, hide_many, reveal, reveal_many
from underprint.hiding.methods import METHODS

__all__ = [
    "METHODS",
    "add_residual",
    "barcode",
    "encode_secret",
    "hide",
    "hide_for",
    "hide_many",
    "reveal",
    "reveal_many",
]


def __getattr__(name: str) -> Any:
    """The calls on files are offered here too, though they are built on this package."""
    if name in ("hide_file", "reveal_file"):
        return getattr(underprint, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
