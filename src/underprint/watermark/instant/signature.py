"""Signatures: the signs that a mark pushes the network's output towards, and the tests that read them.

Only this module reads the signature, so all of the union bound is here.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import numpy as np

from underprint.keys import Key
from underprint.stats.tails import log_sign_tail, log_union, score_needed, unit_length
from underprint.watermark.instant import codeword, message
from underprint.watermark.instant.bands import SIGNATURE, Floats
from underprint.watermark.instant.fields import signs
from underprint.watermark.instant.tiers import WORKING_SIDES
from underprint.watermark.payload import MAX_PAYLOAD_BYTES, Packed

MAX_LOOKS = 256  # outputs that one key may test on one picture
MAX_CHECKS = 1024  # messages that one key may check on one picture; 1024 / 2**40 is under one in a billion

# A payload's slots start with a guide, which names the tier and the length; the codeword fills the rest.
_ROW = 64
_GUIDE = 2 * _ROW
_CODE_SLOTS = SIGNATURE.count - _GUIDE
_HADAMARD = 1 - 2 * (np.bitwise_count(np.arange(_ROW)[:, None] & np.arange(_ROW)) & 1).astype(np.float32)
_TIERS = len(WORKING_SIDES)

_LOG_TESTS = math.log(MAX_LOOKS * 2 * 3)  # looks, polarities, and the three families: bare, guide, codeword
_LOG_BARE_TESTS = _LOG_TESTS + math.log(_TIERS)
_LOG_GUIDE_TESTS = _LOG_TESTS + math.log(_TIERS * MAX_PAYLOAD_BYTES)

_WORTH_DECODING = 3.0  # guide score
_LENGTHS_TRIED = 3
_LENGTH_MARGIN = 1.3  # how far a length's score may trail the best one's
_LIST_SIZE = 96
_LENGTH_PRIOR = 0.8 * np.isin(np.arange(MAX_PAYLOAD_BYTES) + 1, (4, 8, 16, 32))  # integers, ids, UUIDs and hashes
_NOISE_MATCH = 0.96


@dataclass(frozen=True)
class Reading:
    """The best that one output says."""

    log_p: float
    tier: int
    signs: Floats  # what the output was found to follow, in the band's order
    payload: Packed | None = None
    complete: bool = False


class Signatures:
    """One key's signatures."""

    def __init__(self, key: Key) -> None:
        self.key = key
        ranks = np.frombuffer(key.stream("mark/slots", 8 * SIGNATURE.count), ">u8")
        self.order = np.argsort(ranks, kind="stable")
        self.carrier = signs(key, "carrier", SIGNATURE.count)
        self.bare = np.stack([signs(key, "bare", SIGNATURE.count, tier) for tier in range(_TIERS)])

    def of(self, payload: Packed | None, tier: int) -> Floats:
        """The signs of a mark, in the band's order."""
        if payload is None:
            return np.asarray(self.bare[tier])
        length = len(payload.data)
        coded = codeword.encode(message.seal(self.key, payload, tier), message.message_bits(length), _CODE_SLOTS)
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
        result[self.order] = np.concatenate([_HADAMARD[tier], _HADAMARD[length - 1], coded]) * self.carrier
        return result


class Reader:
    """Tests one picture's outputs against one key's signatures, within the limits that the bounds count on."""

    def __init__(self, signatures: Signatures) -> None:
        self._signatures = signatures
        self._looks_left = MAX_LOOKS
        self._checks_left = MAX_CHECKS

    @property
    def spent(self) -> bool:
        return self._looks_left == 0

    def read(self, output: Floats) -> Reading:
        """Test the network's `output` against every signature, of either polarity."""
        if self.spent:
            raise RuntimeError("the union bound allows no further look")
        self._looks_left -= 1
        output = unit_length(output)
        readings = self._bare(output), self._payload(output, 1), self._payload(output, -1)
        return min(readings, key=lambda reading: (reading.payload is None, reading.log_p))

    def _bare(self, output: Floats) -> Reading:
        candidates = self._signatures.bare
        scores = candidates @ output
        tier = int(np.abs(scores).argmax())
        log_p = log_union(log_sign_tail(abs(float(scores[tier]))), _LOG_BARE_TESTS)
        return Reading(log_p, tier, candidates[tier] * np.sign(scores[tier]), complete=True)

    def _payload(self, output: Floats, polarity: int) -> Reading:
        signatures = self._signatures
        slots = (output * polarity)[signatures.order] * signatures.carrier
        guide_slots = unit_length(slots[:_GUIDE]) * math.sqrt(_GUIDE / _ROW)
        tiers = _HADAMARD[:_TIERS] @ guide_slots[:_ROW]
        lengths = _HADAMARD[:MAX_PAYLOAD_BYTES] @ guide_slots[_ROW:]
        guide_score = float(tiers.max() + lengths.max()) / math.sqrt(2)
        likelihood = lengths + _LENGTH_PRIOR
        ranked = [int(row) + 1 for row in np.argsort(-likelihood)[:_LENGTHS_TRIED]]
        guide = (
            signatures.scattered(int(tiers.argmax()), int(lengths.argmax()) + 1, np.zeros(_CODE_SLOTS, np.float32))
            * polarity
        )
        log_p = log_union(log_sign_tail(guide_score), _LOG_GUIDE_TESTS)
        for length in ranked if guide_score > _WORTH_DECODING else ():
            if likelihood[length - 1] > likelihood.max() - _LENGTH_MARGIN and (opened := self._decode(slots, length)):
                payload, tier = opened
                whole = signatures.of(payload, tier) * polarity
                log_tests = _LOG_TESTS + math.log(MAX_PAYLOAD_BYTES) + message.free_bits(length) * math.log(2)
                log_p = min(log_p, log_union(log_sign_tail(float(whole @ output)), log_tests))
                return Reading(log_p, tier, whole, payload, complete=True)
        return Reading(log_p, int(tiers.argmax()), guide)

    def _decode(self, slots: Floats, length: int) -> tuple[Packed, int] | None:
        bits = message.message_bits(length)
        # Noise alone matches some codeword almost this well; below it, the list holds nothing.
        plausible = _NOISE_MATCH * score_needed(bits * math.log(2)) * float(np.linalg.norm(slots[_GUIDE:]))
        messages = codeword.decode(slots[_GUIDE:], bits)
        for candidate, score in itertools.islice(messages, min(_LIST_SIZE, self._checks_left)):
            if score < plausible:
                break
            self._checks_left -= 1
            if opened := message.unseal(self._signatures.key, candidate, length):
                return opened
        return None
