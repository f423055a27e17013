"""Invisible, keyed watermarks with a proven false-positive rate, and pictures hidden in pictures."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from underprint.errors import (
    AlreadyMarkedError,
    CapacityError,
    KeyFileError,
    NothingHiddenError,
    OptionError,
    PayloadError,
    PictureError,
    UnderprintError,
)
from underprint.keys import Key

if TYPE_CHECKING:
    from underprint.hiding import hide, hide_file, reveal
    from underprint.watermark.detection import detect
    from underprint.watermark.evidence_map import mark_map
    from underprint.watermark.files import mark_file
    from underprint.watermark.marking import mark
    from underprint.watermark.results import Detection, Geometry

__all__ = [
    "AlreadyMarkedError",
    "CapacityError",
    "Detection",
    "Geometry",
    "Key",
    "KeyFileError",
    "NothingHiddenError",
    "OptionError",
    "PayloadError",
    "PictureError",
    "UnderprintError",
    "detect",
    "hide",
    "hide_file",
    "mark",
    "mark_file",
    "mark_map",
    "reveal",
]

# These load on first use, so that the command starts quickly.
_HOMES = {
    "Detection": "watermark.results",
    "Geometry": "watermark.results",
    "detect": "watermark.detection",
    "hide": "hiding",
    "hide_file": "hiding",
    "mark": "watermark.marking",
    "mark_file": "watermark.files",
    "mark_map": "watermark.evidence_map",
    "reveal": "hiding",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'underprint' has no attribute {name!r}")
        globals()[name] = value = getattr(importlib.import_module(f"underprint.{_HOMES[name]}"), name)
        return value
