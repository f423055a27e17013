import itertools
from uuid import UUID

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import underprint as up
from underprint.watermark.instant import codeword, message, signature
from underprint.watermark.instant.bands import SIGNATURE
from underprint.watermark.instant.signature import Reader, Signatures
from underprint.watermark.payload import pack, parse_payload

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
payloads = st.one_of(
    st.binary(min_size=1, max_size=32), st.text(min_size=1, max_size=8), st.integers(0, 2**256 - 1), st.uuids()
)
KEY = up.Key(b"c" * 32)


@quick
@given(payloads, st.integers(0, 4), st.sampled_from([1, -1]))
def test_a_signature_reads_back_with_its_kind_length_and_tier(payload, tier, polarity):
    signatures = Signatures(KEY)
    signs = signatures.of(pack(payload), tier) * polarity
    noise = np.random.default_rng(0).standard_normal(SIGNATURE.count, np.float32)
    reading = Reader(signatures).read(signs + 0.6 * noise)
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


@pytest.mark.parametrize("payload", ["", b"", "é" * 17, b"x" * 33, 2**256, -1, True, 1.5, "\ud800", ["a"]])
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


def test_a_reader_keeps_to_the_limits_that_the_bounds_count_on(draw, monkeypatch):
    assert signature.MAX_CHECKS / 2**message.CHECK_BITS < 1e-9
    checks, unseal = [], message.unseal
    monkeypatch.setattr(message, "unseal", lambda *arguments: checks.append(1) or unseal(*arguments))
    signatures = Signatures(KEY)
    unsealed = signatures.scattered(2, 1, codeword.encode(12345, message.message_bits(1), signature._CODE_SLOTS))
    monkeypatch.setattr(signature, "_NOISE_MATCH", 0)
    reader = Reader(signatures)
    for _ in range(signature.MAX_LOOKS):
        assert reader.read(unsealed).payload is None
    assert len(checks) == signature.MAX_CHECKS
    with pytest.raises(RuntimeError, match="union bound"):
        reader.read(unsealed)
