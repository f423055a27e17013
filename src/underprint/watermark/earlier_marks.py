"""Making sure that a picture gets no second mark of one key, since two marks would name two people."""

from __future__ import annotations

from underprint.errors import AlreadyMarkedError
from underprint.keys import Key
from underprint.watermark.detection import all_marks
from underprint.watermark.networks import default_alpha
from underprint.watermark.options import Marking, Scope, Search
from underprint.watermark.results import Detection, Match
from underprint.watermark.suspect import Suspect

_ROUNDS = 8  # taking one mark out can uncover another, or a part of itself that lay outside its outline
_GONE = 1e-3  # far looser than any alpha, so that what is left is not merely just too faint to find


def earlier_marks(picture: Suspect, key: Key) -> list[Match]:
    """This key's marks in a picture that is about to be marked."""
    return _marks(picture, key, default_alpha([key]), Scope.QUICK)


def without_earlier_marks(picture: Suspect, key: Key, marking: Marking) -> tuple[Suspect, list[Detection]]:
    """A picture that has none of this key's marks, and those that were taken out to make it so."""
    matches = [] if marking.fresh else earlier_marks(picture, key)
    earlier = [match.detection for match in matches]
    if earlier and not marking.replace:
        raise AlreadyMarkedError(
            "the picture already carries this key's mark",
            hint="mark the original instead, or take the old mark out with {replace}",
            detections=earlier,
        )
    for _ in range(_ROUNDS):
        if not matches:
            return picture, earlier
        raster = picture.raster
        for match in matches:
            if match.fit is None:
                raise AlreadyMarkedError("a trained key's mark cannot be taken out", detections=earlier)
            raster = match.fit.subtracted(raster)
        picture = Suspect(raster)
        matches = _marks(picture, key, _GONE, Scope.FULL)
    raise AlreadyMarkedError(
        "the picture's earlier mark could not be taken out", hint="mark the original instead", detections=earlier
    )


def _marks(picture: Suspect, key: Key, alpha: float, scope: Scope) -> list[Match]:
    return [match for match in all_marks(picture, [key], Search(alpha, scope)) if match.detection.found]
