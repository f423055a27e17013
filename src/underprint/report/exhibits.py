"""What a report says of one file, as plain values. They are small, and pass through JSON unchanged."""

from __future__ import annotations

import base64
import hashlib
import math
from dataclasses import dataclass, field

from underprint.watermark.media.parts import place_in_words
from underprint.watermark.options import Scope
from underprint.watermark.payload import as_text
from underprint.workflows.trace import Examination, Examiner, Mark, SearchedPicture

CASE_PREVIEW_SIDE = 360


@dataclass(frozen=True)
class Original:
    """The ledger's record of a copy, without its recipient. `thumbnail` is a JPEG in base64."""

    id: str
    name: str
    sha256: str
    marked_at: str
    thumbnail: str

    @property
    def thumbnail_id(self) -> str:
        """One original may be shown by several thumbnails."""
        return hashlib.sha256(self.thumbnail.encode(errors="replace")).hexdigest()[:16]


@dataclass(frozen=True)
class MarkEntry:
    """One mark.

    Attributes:
        status: a trace's, or "no ledger".
        zeros: the p-value is at most one in a 1 followed by so many zeros.
        outline: its corners, as shares of the picture's width and height.
    """

    status: str
    recipient: str | None
    payload: str | None
    key: str
    zeros: int
    place: str
    outline: list[tuple[float, float]]
    original: Original | None
    needed_keys: list[str]

    @classmethod
    def of(cls, mark: Mark, size: tuple[int, int]) -> MarkEntry:
        detection, trace, original = mark.detection, mark.trace, None
        if trace and (record := trace.record):
            moment = f"{record.marked_at:%Y-%m-%d %H:%M} UTC"
            original = Original(
                record.id, record.picture_name, record.picture_sha256, moment, in_base64(mark.thumbnail)
            )
        return cls(
            status=trace.status if trace else "no ledger",
            recipient=mark.recipient,
            payload=None if detection.payload is None else as_text(detection.payload),
            key=detection.key_fingerprint or "",
            zeros=math.floor(-detection.log10_p),
            place=place_in_words(detection.place),
            outline=[(x / size[1], y / size[0]) for x, y in detection.outline or ()],
            original=original,
            needed_keys=list(trace.needed_keys) if trace else [],
        )


@dataclass(frozen=True)
class Figure:
    """A picture with its marks. `preview` is a JPEG in base64."""

    preview: str
    marks: list[MarkEntry]

    @classmethod
    def of(cls, picture: SearchedPicture) -> Figure:
        return cls(in_base64(picture.preview), [MarkEntry.of(mark, picture.size) for mark in picture.found])


@dataclass(frozen=True)
class Method:
    """How a file was searched. `proven` is whether alpha holds for any picture, as it does with instant keys."""

    keys: list[str]
    alpha: float
    proven: bool
    quick: bool
    missing_keys: list[str]


@dataclass(frozen=True)
class Exhibit:
    """One file of a case. It has either a `method`, or the `error` for which it could not be searched.

    Attributes:
        figures: those of its pictures that carry a mark.
        caveat: why only a part of it was searched.
    """

    name: str
    sha256: str | None = None
    error: str | None = None
    method: Method | None = None
    figures: list[Figure] = field(default_factory=list)
    caveat: str | None = None

    @classmethod
    def of(cls, name: str, sha256: str | None, examination: Examination, examiner: Examiner) -> Exhibit:
        keys, search = examiner.keys, examiner.search
        method = Method(
            keys=[key.fingerprint for key in keys],
            alpha=search.alpha,
            proven=all(key.kind == "instant" for key in keys),
            quick=search.scope < Scope.FULL,
            missing_keys=list(examination.missing_keys),
        )
        figures = [Figure.of(picture) for picture in examination.pictures if picture.found]
        return cls(name, sha256, None, method, figures, examination.caveat)

    @property
    def marks(self) -> list[MarkEntry]:
        return [mark for figure in self.figures for mark in figure.marks]


def in_base64(jpeg: bytes | None) -> str:
    return base64.b64encode(jpeg or b"").decode()
