"""Hiding pictures and files in pictures. docs/hiding.md is the manual, and docs/hiding-format.md the format."""

from underprint.hiding import barcode
from underprint.hiding.files import hide_file, reveal_file
from underprint.hiding.memory import add_residual, encode_secret, hide, hide_for, hide_many, reveal, reveal_many
from underprint.hiding.methods import METHODS

__all__ = [
    "METHODS",
    "add_residual",
    "barcode",
    "encode_secret",
    "hide",
    "hide_file",
    "hide_for",
    "hide_many",
    "reveal",
    "reveal_file",
    "reveal_many",
]
