"""Signatures: the signs that a mark pushes the network's output towards."""

from __future__ import annotations

import numpy as np

from underprint.keys import Key
from underprint.watermark.instant.format import codeword, message
from underprint.watermark.instant.format.bands import SIGNATURE, Floats
from underprint.watermark.instant.format.fields import signs
from underprint.watermark.instant.format.tiers import WORKING_SIDES
from underprint.watermark.payload import Packed

# A payload's slots start with a guide, which names the tier and the length; the codeword fills the rest.
ROW = 64
GUIDE_SLOTS = 2 * ROW
CODE_SLOTS = SIGNATURE.count - GUIDE_SLOTS
HADAMARD = 1 - 2 * (np.bitwise_count(np.arange(ROW)[:, None] & np.arange(ROW)) & 1).astype(np.float32)
TIERS = len(WORKING_SIDES)


class Signatures:
    """One key's signatures."""

    def __init__(self, key: Key) -> None:
        self.key = key
        ranks = np.frombuffer(key.stream("mark/slots", 8 * SIGNATURE.count), ">u8")
        self.order = np.argsort(ranks, kind="stable")
        self.carrier = signs(key, "carrier", SIGNATURE.count)
        self.bare = np.stack([signs(key, "bare", SIGNATURE.count, tier) for tier in range(TIERS)])

    def of(self, payload: Packed | None, tier: int) -> Floats:
        """The signs of a mark, in the band's order."""
        if payload is None:
            return np.asarray(self.bare[tier])
        length = len(payload.data)
        coded = codeword.encode(message.seal(self.key, payload, tier), message.message_bits(length), CODE_SLOTS)
        return self.scattered(tier, length, coded)

    def polarity(self, picture_digest: bytes) -> int:
        """Whether a picture is marked with its signature or with the opposite.

        Otherwise the outputs of many marked pictures would agree, which lets a stranger fit the secret filters.
        Copies of one picture get the same, so that their average is still found.
        """
        return 1 - 2 * (self.key.stream("mark/polarity", 1, picture_digest)[0] & 1)

    def scattered(self, tier: int, length: int, coded: Floats) -> Floats:
        """A guide and a codeword, in the band's order and on the carrier."""
        result = np.empty(SIGNATURE.count, np.float32)
        result[self.order] = np.concatenate([HADAMARD[tier], HADAMARD[length - 1], coded]) * self.carrier
        return result
