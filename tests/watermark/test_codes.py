import itertools
import math
from uuid import UUID

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import underprint as up
from underprint.stats.tails import log_sign_tail
from underprint.watermark.instant.format import codeword, fields, message
from underprint.watermark.instant.format.bands import SIGNATURE
from underprint.watermark.instant.format.signatures import CODE_SLOTS, Signatures
from underprint.watermark.instant.search import reader
from underprint.watermark.instant.search.reader import Reader
from underprint.watermark.payload import pack, parse_payload

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
payloads = st.one_of(
    st.binary(min_size=1, max_size=64), st.text(min_size=1, max_size=8), st.integers(0, 2**512 - 1), st.uuids()
)
KEY = up.Key(b"c" * 32)


@quick
@given(payloads, st.integers(0, 4), st.sampled_from([1, -1]))
def test_a_signature_reads_back_with_its_kind_length_and_tier(payload, tier, polarity):
    signatures = Signatures(KEY)
    signs = signatures.of(pack(payload), tier) * polarity
    noise = np.random.default_rng(0).standard_normal(SIGNATURE.count, np.float32)
    reading = Reader(signatures).read(signs + 0.6 * noise, 0)
    assert (reading.payload.value, reading.tier) == (payload, tier)
    assert type(reading.payload.value) is type(payload)


@quick
@given(st.one_of(st.text(min_size=1, max_size=8), st.from_regex(r"\A[0-9+ _-]{1,30}\Z"), st.uuids().map(str)))
def test_a_typed_payload_prints_as_typed(text):
    assert str(pack(parse_payload(text)).value) == text


@pytest.mark.parametrize(
    ("text", "kind"),
    [("42", int), ("0", int), ("007", str), ("-1", str), ("٤٢", str), (str(UUID(int=171)), UUID), ("A" * 8, str)],
)
def test_only_canonical_forms_are_packed(text, kind):
    assert type(parse_payload(text)) is kind


@pytest.mark.parametrize("payload", ["", b"", "é" * 33, b"x" * 65, 2**512, -1, True, 1.5, "\ud800", ["a"]])
def test_a_payload_that_cannot_be_carried_is_refused(payload):
    with pytest.raises(up.PayloadError):
        pack(payload)


def test_the_list_decoder_gives_every_message_once_and_in_order(draw):
    soft = draw.standard_normal(60, np.float32)
    exhaustive = sorted(((float(codeword.encode(m, 7, 60) @ soft), m) for m in range(128)), reverse=True)
    listed = list(itertools.islice(codeword.decode(soft, 7), 128))
    assert [m for m, _ in listed] == [m for _, m in exhaustive]
    assert [score for _, score in listed] == pytest.approx([score for score, _ in exhaustive], abs=1e-3)


def test_neighbouring_payloads_get_unrelated_messages():
    first, second = (message.seal(KEY, pack(text), 2) for text in ("order-42", "order-43"))
    assert 35 < (first ^ second).bit_count() < 75


def test_every_damaged_message_fails_its_check():
    sealed = message.seal(KEY, pack("order-42"), 2)
    assert message.unseal(KEY, sealed, 8) == (pack("order-42"), 2)
    assert not any(message.unseal(KEY, sealed ^ 1 << bit, 8) for bit in range(message.message_bits(8)))


def test_a_reader_keeps_to_the_limit_that_the_bound_on_payloads_counts_on(monkeypatch):
    assert reader.MAX_CHECKS / 2**message.CHECK_BITS < 1e-9
    checks, unseal = [], message.unseal
    monkeypatch.setattr(message, "unseal", lambda *arguments: checks.append(1) or unseal(*arguments))
    signatures = Signatures(KEY)
    unsealed = signatures.scattered(2, 1, codeword.encode(12345, message.message_bits(1), CODE_SLOTS))
    monkeypatch.setattr(reader, "_NOISE_MATCH", 0)
    one = Reader(signatures)
    assert all(one.read(unsealed, 0).payload is None for _ in range(60))
    assert len(checks) == reader.MAX_CHECKS


@pytest.mark.parametrize("scale", [0, 1e-44, 1e-30, 1e-23, 1e25, np.inf, np.nan])
def test_an_output_of_any_magnitude_is_no_evidence(draw, scale):
    output = (draw.standard_normal(SIGNATURE.count) * scale).astype(np.float32)
    assert Reader(Signatures(KEY)).read(output, -3).log_p == 0


def test_the_tail_bound_holds_exactly_for_short_vectors(draw):
    signs = np.array(list(itertools.product((-1, 1), repeat=12)))
    for vector in (np.ones(12), np.eye(12)[0], draw.standard_normal(12), draw.standard_cauchy(12)):
        scores = signs @ vector / np.linalg.norm(vector)
        for level in np.linspace(-1, 3.5, 40):
            assert np.mean(scores >= level) <= math.exp(log_sign_tail(level))


def test_signs_are_fair_and_streams_unrelated():
    streams = np.array([fields.signs(KEY, purpose, 40_000, n) for purpose in ("bare", "carrier") for n in range(3)])
    assert np.abs(streams.mean(1)).max() < 0.02
    assert np.abs(np.corrcoef(streams) - np.eye(6)).max() < 0.02
