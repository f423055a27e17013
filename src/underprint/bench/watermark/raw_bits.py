"""How many of a mark's coded signs come through an edit, before any error correction."""

from __future__ import annotations

import numpy as np

from underprint.bench.watermark.calibration import search_outputs
from underprint.keys import Key
from underprint.pictures import Pixels
from underprint.watermark.instant.format.bands import SIGNATURE
from underprint.watermark.instant.format.signatures import Signatures
from underprint.watermark.instant.format.tiers import WORKING_SIDES
from underprint.watermark.payload import pack

COUNT = SIGNATURE.count


def accuracy(picture: Pixels, key: Key, payload: bytes | None) -> float:
    """The share of signs that are right, at the geometry where the mark is clearest.

    Every second sign chooses the geometry, working size and polarity, and the others are scored. So the choice adds
    nothing, and an unmarked picture scores a half.
    """
    packed, codes = None if payload is None else pack(payload), Signatures(key)
    sent = np.stack([codes.of(packed, tier) for tier in range(len(WORKING_SIDES))])
    agreements = (np.sign([output for output, _ in search_outputs(picture, key)])[:, None] * sent).reshape(-1, COUNT)
    choosing, scored = agreements[:, ::2].mean(1), agreements[:, 1::2].mean(1)
    best = np.abs(choosing).argmax()
    return float(1 + np.sign(choosing[best]) * scored[best]) / 2
