"""The promise of docs/video.md: one alpha, and one allowance of checks, for a whole file."""

import math

import numpy as np

import underprint as up
from underprint.stats.tails import unit_length
from underprint.video.decoding import Sample
from underprint.watermark.instant.format import message
from underprint.watermark.instant.format.signatures import Signatures
from underprint.watermark.instant.search.reader import MAX_CHECKS
from underprint.watermark.networks import network_for
from underprint.watermark.options import Scope, Search
from underprint.watermark.payload import pack
from underprint.watermark.video.checks import VideoReader
from underprint.watermark.video.search import search_samples


def sums_read(monkeypatch, pan, key):
    """Each output that a search of an unmarked clip of two stretches and two tracks reads, and its weight."""
    reads, read = [], VideoReader.read

    def noting(self, output, log_weight, known=None):
        reads.append((unit_length(output), log_weight))
        return read(self, output, log_weight, known)

    frames = [frame[:120, :160, 1] for frame in pan(4, 20)]
    samples = [
        Sample(*where, frame) for where, frame in zip([(0, 7.2), (0, 7.6), (1, 7.6), (0, 8)], frames, strict=True)
    ]
    with monkeypatch.context() as patch:
        patch.setattr(VideoReader, "read", noting)
        # A frame that is searched as a picture has its share in `Search.pictures`.
        patch.setattr("underprint.watermark.video.searcher.Finder", finder := Finders())
        assert not search_samples(samples, [key], Search(1e-9, Scope.FULL)).sightings
    return reads, finder.weights


class Finders:
    def __init__(self):
        self.weights = []

    def __call__(self, frame, follower, reader, search):
        self.weights.append(1 / search.pictures)
        return self

    def matches(self):
        return iter(())


def test_the_sums_ignore_the_signature_and_are_calibrated(monkeypatch, pan, key):
    reads, frame_weights = sums_read(monkeypatch, pan, key)
    assert frame_weights and sum(frame_weights) + 2 * sum(math.exp(weight) for _, weight in reads) <= 1
    monkeypatch.setattr(network_for(key), "signatures", Signatures(up.Key(bytes(32))))
    again, _ = sums_read(monkeypatch, pan, key)
    assert len(again) == len(reads) > 20
    assert all(np.array_equal(a, b) and first == second for (a, first), (b, second) in zip(reads, again, strict=True))

    # So the same sums can be tested against many keys' signatures.
    outputs, weights = np.array([output for output, _ in reads]), np.array([weight for _, weight in reads])
    signs = np.random.default_rng(0).choice(np.float32([-1, 1]), (outputs.shape[1], 2000))
    log_tails = -0.5 * np.maximum(outputs @ signs, 0) ** 2
    for alpha in (0.5, 0.1, 0.01):
        assert ((log_tails - weights[:, None]).min(0) <= math.log(alpha)).mean() <= alpha
    assert (log_tails.min(0) <= math.log(0.1)).mean() > 0.1  # as it would be without the weights


def test_failed_checks_are_limited_and_noise_uses_none(monkeypatch, key):
    signatures, noise = Signatures(key), np.random.default_rng(0)
    reader, signs = VideoReader(signatures), signatures.of(pack(1), 0)
    for _ in range(100):
        reader.read(noise.normal(size=len(signs)), 0.0)
    assert reader.read(signs, 0.0).payload == pack(1) and reader.failures <= 2
    checks = []
    monkeypatch.setattr(message, "unseal", lambda *arguments: checks.append(arguments))
    reader.failures = MAX_CHECKS - 20
    for _ in range(40):
        reader.read(signs, 0.0)
    assert len(checks) == 20
