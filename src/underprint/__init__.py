"""Invisible, keyed watermarks with a proven false-positive rate, and pictures hidden in pictures."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from underprint.errors import (
    AlreadyMarkedError,
    CapacityError,
    DiskFullError,
    KeyFileError,
    LedgerError,
    NothingHiddenError,
    OptionError,
    PayloadError,
    PictureError,
    UnderprintError,
)
from underprint.keys import Key

if TYPE_CHECKING:
    from underprint import hiding, integrations
    from underprint.hiding import hide, hide_file, reveal, reveal_file
    from underprint.ledger import Ledger
    from underprint.watermark.detection import detect
    from underprint.watermark.dispute import dispute
    from underprint.watermark.evidence_map import mark_map
    from underprint.watermark.files import mark_file
    from underprint.watermark.marking import mark, mark_many
    from underprint.watermark.results import Detection, Geometry
    from underprint.watermark.trained.drawing import draw_signature
    from underprint.watermark.trained.key import TrainedKey
    from underprint.watermark.trained.signatures import Signature

__all__ = [
    "AlreadyMarkedError",
    "CapacityError",
    "Detection",
    "DiskFullError",
    "Geometry",
    "Key",
    "KeyFileError",
    "Ledger",
    "LedgerError",
    "NothingHiddenError",
    "OptionError",
    "PayloadError",
    "PictureError",
    "Signature",
    "TrainedKey",
    "UnderprintError",
    "detect",
    "dispute",
    "draw_signature",
    "hide",
    "hide_file",
    "hiding",
    "integrations",
    "mark",
    "mark_file",
    "mark_many",
    "mark_map",
    "reveal",
    "reveal_file",
]

# These load on first use, so that the command starts quickly.
_PACKAGES = ("hiding", "integrations")
_HOMES = {
    "Detection": "watermark.results",
    "Geometry": "watermark.results",
    "Ledger": "ledger",
    "Signature": "watermark.trained.signatures",
    "TrainedKey": "watermark.trained.key",
    "detect": "watermark.detection",
    "dispute": "watermark.dispute",
    "draw_signature": "watermark.trained.drawing",
    "hide": "hiding",
    "hide_file": "hiding",
    "mark": "watermark.marking",
    "mark_file": "watermark.files",
    "mark_many": "watermark.marking",
    "mark_map": "watermark.evidence_map",
    "reveal": "hiding",
    "reveal_file": "hiding",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _PACKAGES:
            return importlib.import_module(f"underprint.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'underprint' has no attribute {name!r}")
        globals()[name] = value = getattr(importlib.import_module(f"underprint.{_HOMES[name]}"), name)
        return value
