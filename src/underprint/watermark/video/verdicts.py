"""What a search of a clip means for marking it: before, whether it may be; and after, whether it was."""

from __future__ import annotations

from collections.abc import Iterable

from underprint.errors import AlreadyMarkedError, CapacityError
from underprint.keys import Key
from underprint.video.decoding import Sample
from underprint.watermark.networks import default_alpha
from underprint.watermark.options import Marking, Scope, Search
from underprint.watermark.payload import Packed
from underprint.watermark.results import Detection
from underprint.watermark.video.search import Findings, search_samples


def refuse_earlier_marks(samples: Iterable[Sample], key: Key, marking: Marking) -> None:
    """Two marks would name two people."""
    if marking.fresh:
        return
    findings = search_samples(samples, [key], Search(default_alpha([key]), Scope.QUICK))
    if findings.sightings:
        stays = ", which cannot be taken out of a video" if marking.replace else ""
        raise AlreadyMarkedError(
            f"the video already carries this key's mark{stays}",
            hint="mark the original instead",
            detections=[match.detection for match in findings.matches],
        )


def gains(marking: Marking) -> tuple[float, ...]:
    """The strength of each try at a mark that reads back."""
    return (1.0, 1.6) if marking.psnr is None else (1.0,)


def read_back(samples: Iterable[Sample], key: Key, marking: Marking) -> Findings:
    return search_samples(samples, [key], Search(marking.alpha or default_alpha([key]), Scope.UNEDITED))


def holding(findings: Findings, payload: Packed | None, track: int = 0) -> tuple[Detection, float] | None:
    """The best reading of just this payload in a track, and the share of its length that holds it."""
    own = [each for each in findings.sightings if each.track == track and each.match.reads(payload)]
    if not own:
        return None
    start, end = findings.spans[track]
    return own[0].placed().detection, min(1.0, sum(each.seen for each in own) / (end - start))


def too_flat(payload: Packed | None, marking: Marking, what: str = "the video") -> CapacityError:
    strength = "" if marking.psnr is None else f" at {marking.psnr:g} dB"
    wanted, advice = (
        ("this payload", "a shorter one may fit") if payload else ("a mark", "it needs more visible detail")
    )
    return CapacityError(f"{what} is too small or too flat to hold {wanted}{strength}; {advice}")
