"""Filling the page in. Its words are in page.html."""

from __future__ import annotations

import base64
import hashlib
import math
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import metadata, resources

import jinja2

from underprint.keys import Key
from underprint.ledger import Trace
from underprint.ledger.likeness import LEAST_SCORE, undone
from underprint.ledger.records import storable
from underprint.ledger.thumbnails import shrunk, thumbnail_of
from underprint.pictures import PictureFile, Pixels, Raster
from underprint.watermark.networks import default_alpha
from underprint.watermark.results import Detection, Geometry

_PICTURE_SIDE = 900


@dataclass(frozen=True)
class Case:
    """All that a report is about.

    Attributes:
        name: what to call the suspect.
        keys, alpha: what it was searched with.
        map: the drawing of where the mark is, if the key can tell.
        trace, thumbnail: what a ledger gave, if one was asked.
    """

    name: str
    suspect: PictureFile
    keys: list[Key]
    alpha: float | None
    detection: Detection
    map: Pixels | None
    trace: Trace | None = None
    thumbnail: bytes | None = None


def render(case: Case) -> bytes:
    """The page as UTF-8. It has no script, and loads nothing."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["jpeg"] = _data_url
    template = environment.from_string(resources.files(__package__).joinpath("page.html").read_text("utf-8"))
    geometry, colour = case.detection.geometry, shrunk(case.suspect.raster, _PICTURE_SIDE)
    edits = _edits(geometry) if geometry else []
    page = template.render(
        case=case,
        detection=case.detection,
        payload=payload.hex() if isinstance(payload := case.detection.payload, bytes) else payload,
        trace=case.trace,
        record=case.trace and case.trace.record,
        status=case.trace.status if case.trace else "no ledger" if case.detection.found else "no mark",
        suspect=colour,
        restored=undone(colour, geometry)[0] if geometry and edits else None,
        edits=edits,
        zeros=math.floor(-case.detection.log10_p),
        alpha=case.alpha or default_alpha(case.keys),
        proven=all(key.kind == "instant" for key in case.keys),
        least_likeness=LEAST_SCORE,
        sha256=hashlib.sha256(case.suspect.data).hexdigest(),
        now=datetime.now(UTC),
        version=metadata.version("underprint"),
    )
    return storable(page).encode()


def _data_url(picture: Pixels | bytes) -> str:
    data = picture if isinstance(picture, bytes) else thumbnail_of(Raster(picture), _PICTURE_SIDE)
    return f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"


def _edits(geometry: Geometry) -> list[str]:
    edits = ["flipped from left to right"] if geometry.mirrored else []
    if abs(geometry.aspect - 1) > 0.02:
        ratio = max(geometry.aspect, 1 / geometry.aspect)
        edits.append(f"stretched {ratio - 1:.0%} {'wider' if geometry.aspect > 1 else 'taller'}")
    if abs(geometry.rotation) >= 0.5:
        edits.append(
            f"turned {abs(geometry.rotation):.1f}° {'anticlockwise' if geometry.rotation > 0 else 'clockwise'}"
        )
    if geometry.scale > 1.02:
        edits.append(f"cropped to about {geometry.scale**-2:.0%} of its area")
    elif geometry.scale < 0.98:
        edits.append(f"set in a frame about {geometry.scale**-2:.1f} times its area")
    return edits
