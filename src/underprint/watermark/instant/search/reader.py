"""The tests that read a network's output. No other part of the search reads the signature."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from underprint.stats.tails import log_sign_tail, log_union, score_needed, unit_length
from underprint.watermark.instant.format import codeword, message
from underprint.watermark.instant.format.bands import Floats
from underprint.watermark.instant.format.signatures import CODE_SLOTS, GUIDE_SLOTS, HADAMARD, ROW, TIERS, Signatures
from underprint.watermark.payload import MAX_PAYLOAD_BYTES, Packed

MAX_CHECKS = 1024  # messages that one key may check on one picture; 1024 / 2**40 is under one in a billion

_LOG_TESTS = math.log(2 * 3)  # polarities, and the three families: bare, guide, codeword
_LOG_BARE_TESTS = _LOG_TESTS + math.log(TIERS)
_LOG_GUIDE_TESTS = _LOG_TESTS + math.log(TIERS * MAX_PAYLOAD_BYTES)

_WORTH_DECODING = 3.3  # a guide's score; at the edge of what can be decoded it is 4.5, give or take 1
_LENGTHS_TRIED = 2
_LENGTH_MARGIN = 1.3  # how far a length's score may trail the best one's
_LIST_SHARE = 5  # a list may use this fraction of the checks that are left, so that later looks still have some
_NOISE_MATCH = 0.96  # noise alone matches some codeword almost as well as the bound allows
# Added to a length's score: the ledger's ids, then integers, UUIDs and hashes, then other short payloads.
_LENGTHS = np.arange(MAX_PAYLOAD_BYTES) + 1
_LENGTH_PRIOR = np.select([_LENGTHS == 8, np.isin(_LENGTHS, (4, 16, 32)), _LENGTHS <= 16], [1.2, 0.5, 0], -1)


@dataclass(frozen=True)
class Reading:
    """The best that one output says.

    Attributes:
        log_p: the natural logarithm of its p-value, which allows for every test of the search.
        signs: what the output was found to follow, in the band's order.
        whole: whether that is all of a mark, and not only a payload's guide.
    """

    log_p: float
    tier: int
    signs: Floats
    payload: Packed | None = None
    whole: bool = False


class Reader:
    """Tests one picture's outputs against one key's signatures, and counts the messages that it checks."""

    def __init__(self, signatures: Signatures, checks: int = MAX_CHECKS) -> None:
        self.signatures, self._checks_left = signatures, checks

    def read(self, output: Floats, log_weight: float, known: Floats | None = None) -> Reading:
        """Test `output` against every signature. `log_weight` is this look's share of the union bound.

        The rows of `known` are the signs of marks that have been found already. They are taken out, so that another
        mark can be read under them. The bound holds for `output` as it came, so that has to agree.
        """
        output = rest = unit_length(output)
        if known is not None and len(known):
            rest = unit_length(
                output - np.linalg.solve(known @ known.T + 1e-3 * np.eye(len(known)), known @ output) @ known
            )
        readings = self._bare(rest), self._payload(rest, 1), self._payload(rest, -1)
        best = min(readings, key=lambda reading: (reading.payload is None, reading.log_p))
        best = self.rescored(best, rest, log_weight)
        return (
            best if rest is output else max(best, self.rescored(best, output, log_weight), key=lambda each: each.log_p)
        )

    def rescored(self, reading: Reading, output: Floats, log_weight: float) -> Reading:
        """The same mark's evidence in another look's `output`."""
        return replace(reading, log_p=log_union(_log_p(reading, unit_length(output), self.signatures), -log_weight))

    def _bare(self, output: Floats) -> Reading:
        candidates = self.signatures.bare
        scores = candidates @ output
        tier = int(np.abs(scores).argmax())
        log_p = log_sign_tail(abs(float(scores[tier]))) + _LOG_BARE_TESTS
        return Reading(log_p, tier, candidates[tier] * np.sign(scores[tier]), whole=True)

    def _payload(self, output: Floats, polarity: int) -> Reading:
        signatures = self.signatures
        slots = (output * polarity)[signatures.order] * signatures.carrier
        guide = unit_length(slots[:GUIDE_SLOTS]) * math.sqrt(GUIDE_SLOTS / ROW)
        tiers, lengths = HADAMARD[:TIERS] @ guide[:ROW], HADAMARD[:MAX_PAYLOAD_BYTES] @ guide[ROW:]
        likelihood = lengths + _LENGTH_PRIOR
        for row in np.argsort(-likelihood)[:_LENGTHS_TRIED]:
            promising = (tiers.max() + likelihood[row]) / math.sqrt(2) > _WORTH_DECODING
            close = likelihood[row] > likelihood.max() - _LENGTH_MARGIN
            if promising and close and (opened := self._decode(slots[GUIDE_SLOTS:], int(row) + 1)):
                payload, tier = opened
                return Reading(0.0, tier, signatures.of(payload, tier) * polarity, payload, whole=True)
        tier, length = int(tiers.argmax()), int(lengths.argmax()) + 1
        log_p = log_sign_tail(float(tiers.max() + lengths.max()) / math.sqrt(2)) + _LOG_GUIDE_TESTS
        return Reading(log_p, tier, signatures.scattered(tier, length, np.zeros(CODE_SLOTS, np.float32)) * polarity)

    def _decode(self, slots: Floats, length: int) -> tuple[Packed, int] | None:
        bits = message.message_bits(length)
        plausible = _NOISE_MATCH * noise_match(bits)  # below this, the list holds nothing
        messages = codeword.decode(slots / (np.linalg.norm(slots) + 1e-30), bits)
        for candidate, score in itertools.islice(messages, -(-self._checks_left // _LIST_SHARE)):
            if score < plausible:
                break
            self._checks_left -= 1
            if opened := message.unseal(self.signatures.key, candidate, length):
                return opened
        return None


def noise_match(bits: int) -> float:
    """How well noise can match the best of 2**`bits` codewords. It levels off, since no match beats a perfect one."""
    return math.sqrt(CODE_SLOTS * -math.expm1(-(score_needed(bits * math.log(2)) ** 2) / CODE_SLOTS))


def _log_p(reading: Reading, output: Floats, signatures: Signatures) -> float:
    """For a unit `output`, allowing for all the tests of one look."""
    if reading.whole and reading.payload is None:
        return log_sign_tail(float(reading.signs @ output)) + _LOG_BARE_TESTS
    guide = signatures.order[:GUIDE_SLOTS]
    log_p = log_sign_tail(float(reading.signs[guide] @ unit_length(output[guide]))) + _LOG_GUIDE_TESTS
    if reading.payload is None:
        return log_p
    log_tests = _LOG_TESTS + math.log(MAX_PAYLOAD_BYTES) + message.free_bits(len(reading.payload.data)) * math.log(2)
    return min(log_p, log_sign_tail(float(reading.signs @ output)) + log_tests)
