"""Who marked a picture first: section S8 of the SKN paper, for either kind of key."""

from __future__ import annotations

from dataclasses import dataclass

from underprint.errors import OptionError
from underprint.keys import Key
from underprint.pictures import Picture, Source
from underprint.watermark.detection import first_mark, search_with, suspect_raster
from underprint.watermark.networks import distinct_keys
from underprint.watermark.results import Detection
from underprint.watermark.suspect import Suspect


@dataclass(frozen=True)
class Claim:
    """What was found in one party's copy: the mark of its `own` key, and that of the `other` party's."""

    own: Detection
    other: Detection


@dataclass(frozen=True)
class Dispute:
    """The outcome.

    Attributes:
        first: 0 or 1, the index of the party that marked first; None if the marks do not tell.
        reason: why, in words that call the parties A and B.
        claims: the evidence in each party's copy.
    """

    first: int | None
    reason: str
    claims: tuple[Claim, Claim]


def dispute(
    copy_a: Picture | Source, key_a: Key, copy_b: Picture | Source, key_b: Key, *, alpha: float | None = None
) -> Dispute:
    """Say which of two parties marked first, from each one's key and the earliest marked copy that each can show.

    Whoever marked second had only a marked copy to start from, so theirs holds both marks and the other's just one.
    This is evidence only for keys whose fingerprints were published beforehand, since a key can be chosen to fit a
    picture. `alpha` is for each of the four detections; by default each key uses its own.
    """
    keys = distinct_keys([key_a, key_b])
    if len(keys) == 1:
        raise OptionError("both parties have the same key, so their marks cannot be told apart")
    in_a, in_b = (
        [first_mark(suspect, [key], search_with([key], alpha=alpha)).detection for key in keys]
        for suspect in (Suspect(suspect_raster(copy, keys)) for copy in (copy_a, copy_b))
    )
    claims = Claim(in_a[0], in_a[1]), Claim(in_b[1], in_b[0])
    return Dispute(*_outcome(claims), claims)


def _outcome(claims: tuple[Claim, Claim]) -> tuple[int | None, str]:
    for name, claim in zip("AB", claims, strict=True):
        if not claim.own:
            return None, f"{name}'s copy does not carry {name}'s own mark"
    match [claim.other.found for claim in claims]:
        case [False, True]:
            return 0, "B's copy carries both marks, and A's copy only A's"
        case [True, False]:
            return 1, "A's copy carries both marks, and B's copy only B's"
        case [True, True]:
            return None, "both copies carry both marks; an earlier copy is needed"
    return None, "each copy carries only its own mark, so neither shows that it was made from the other"
