"""Filling the pages in. Their words are in templates/. They have no script, and load nothing."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib import metadata

import jinja2
import numpy as np

from underprint.ledger.likeness import LEAST_SCORE, undone
from underprint.ledger.records import storable
from underprint.pictures import Raster, read
from underprint.report.exhibits import Exhibit, MarkEntry, in_base64
from underprint.watermark.results import Geometry
from underprint.workflows.trace import Examination, Mark, SearchedPicture, preview_of

PREVIEW_SIDE = 900


def file_page(exhibit: Exhibit, examination: Examination) -> bytes:
    """All about one file, which was examined with previews, and with maps if its keys can draw them."""
    marked = [picture for picture in examination.pictures if picture.found]
    sections = [
        {
            "figure": figure,
            "map": picture.map and in_base64(preview_of(read(picture.map).raster, PREVIEW_SIDE)),
            "marks": [_details(*both, picture) for both in zip(picture.found, figure.marks, strict=True)],
        }
        for picture, figure in zip(marked, exhibit.figures, strict=True)
    ]
    return _render(
        "one_file.html",
        exhibit=exhibit,
        sections=sections,
        preview=in_base64(examination.main_picture.preview),
        size=examination.main_picture.size,
        p_value=examination.first.detection.p_value,
        recipients=list(_by_recipient([exhibit])),
        least_likeness=LEAST_SCORE,
    )


def case_page(exhibits: Sequence[Exhibit], passed_over: int = 0) -> bytes:
    """A summary by recipient, and then each file. `passed_over` counts the files that were not taken for pictures."""
    marked = [exhibit for exhibit in exhibits if exhibit.figures]
    rest = [exhibit for exhibit in exhibits if not exhibit.figures]
    methods = [exhibit.method for exhibit in exhibits if exhibit.method]
    originals = [mark.original for exhibit in marked for mark in exhibit.marks if mark.original]
    return _render(
        "case.html",
        count=len(exhibits),
        marked=marked,
        unmarked=[exhibit for exhibit in rest if exhibit.method and not exhibit.caveat],
        partly_searched=[exhibit for exhibit in rest if exhibit.method and exhibit.caveat],
        failed=[exhibit for exhibit in rest if not exhibit.method],
        passed_over=passed_over,
        recipients=_by_recipient(marked),
        # Each original is in the page once, however many suspects show it.
        thumbnails={original.thumbnail_id: original.thumbnail for original in originals},
        methods=list({repr(method): method for method in methods}.values()),
    )


def _by_recipient(exhibits: Sequence[Exhibit]) -> dict[str, list[int]]:
    """The numbers of each recipient's exhibits; those with the most come first."""
    numbers = defaultdict(list)
    for number, exhibit in enumerate(exhibits, 1):
        for recipient in dict.fromkeys(mark.recipient for mark in exhibit.marks if mark.recipient):
            numbers[recipient].append(number)
    return dict(sorted(numbers.items(), key=lambda item: -len(item[1])))


def _details(mark: Mark, entry: MarkEntry, picture: SearchedPicture) -> dict[str, object]:
    geometry = mark.detection.geometry
    edits = _edits(geometry) if geometry else []
    restored = None
    if geometry and edits and picture.preview:
        colour = read(picture.preview).raster.colour
        corners = np.clip(entry.outline or [(0, 0), (1, 1)], 0, 1) * colour.shape[1::-1]
        (left, top), (right, bottom) = corners.min(0).astype(int), np.ceil(corners.max(0)).astype(int)
        if (part := colour[top:bottom, left:right]).size:
            restored = in_base64(preview_of(Raster(undone(part, geometry)[0]), PREVIEW_SIDE))
    likeness = mark.trace and mark.trace.likeness
    return {"entry": entry, "has_geometry": bool(geometry), "edits": edits, "restored": restored, "likeness": likeness}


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


def _render(template: str, **values: object) -> bytes:
    made = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC, by Underprint {metadata.version('underprint')}"
    return storable(_templates().get_template(template).render(made=made, **values)).encode()


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader(__package__)
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
