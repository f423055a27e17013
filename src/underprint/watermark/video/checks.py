"""One allowance of checked messages for a whole video, so that a wrong payload is no likelier than in a picture."""

from __future__ import annotations

import numpy as np

from underprint.watermark.instant.format import codeword, message
from underprint.watermark.instant.format.bands import Floats
from underprint.watermark.instant.format.signatures import Signatures
from underprint.watermark.instant.search.reader import MAX_CHECKS, Reader, noise_match
from underprint.watermark.payload import Packed

_CHECKS_A_LIST = 40  # of which a reader uses a fifth


class VideoReader(Reader):
    """A reader for thousands of outputs. It checks no list that noise alone would give, and counts only failures."""

    def __init__(self, signatures: Signatures) -> None:
        super().__init__(signatures)
        self.failures = 0

    def _decode(self, slots: Floats, length: int) -> tuple[Packed, int] | None:
        bits = message.message_bits(length)
        _, best = next(codeword.decode(slots / (np.linalg.norm(slots) + 1e-30), bits))
        if best < noise_match(bits):
            return None
        self._checks_left = allowed = min(_CHECKS_A_LIST, MAX_CHECKS - self.failures)
        opened = super()._decode(slots, length)
        self.failures += allowed - self._checks_left - bool(opened)
        return opened
