"""Observed against promised false-positive rates, on pictures that the key did not mark."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from underprint.bench.watermark.common import ATTACK_SIZE, Table, bench_key, marked_or_none, squashed
from underprint.bench.watermark.edits import printed_page
from underprint.keys import Key
from underprint.pictures import Pixels, as_raster
from underprint.stats.tails import log_sign_tail, shares, unit_length
from underprint.watermark.instant.format.bands import SIGNATURE, Floats
from underprint.watermark.instant.format.fields import Filters, signs
from underprint.watermark.instant.format.signatures import Signatures
from underprint.watermark.instant.looks import Look
from underprint.watermark.instant.search.following import Follower
from underprint.watermark.instant.search.plan import Plan
from underprint.watermark.instant.search.pyramid import Pyramid
from underprint.watermark.instant.search.reader import Reader
from underprint.watermark.instant.views import CLEAN
from underprint.watermark.options import Scope

PROMISES = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)

_PICTURES_OF_A_KIND = 8
_SEARCHES_PER_TEST = 0.005
_LONE_KEYS, _LONE_PICTURES = 10, 30

Maker = Callable[[Generator], Pixels]


def flat(draw: Generator) -> Pixels:
    return np.full((*ATTACK_SIZE, 3), draw.integers(256), np.uint8)


def noise(draw: Generator) -> Pixels:
    return draw.integers(256, size=(*ATTACK_SIZE, 3), dtype=np.uint8)


def text(draw: Generator) -> Pixels:
    return printed_page(ATTACK_SIZE, draw)


def pattern(draw: Generator) -> Pixels:
    """A small random tile, repeated."""
    tile = cv2.resize(draw.integers(256, size=(6, 6, 3), dtype=np.uint8), (int(draw.integers(12, 48)),) * 2)
    return np.ascontiguousarray(np.tile(tile, (48, 48, 1))[: ATTACK_SIZE[0], : ATTACK_SIZE[1]])


def form(draw: Generator) -> Pixels:
    """Always the same ruled form, filled in differently: the hardest kind for a lone key."""
    page = printed_page(ATTACK_SIZE, np.random.default_rng(0))
    page[:, 160:] = np.where(draw.random((ATTACK_SIZE[0] // 32, 1, 1)).repeat(32, 0) < 0.5, text(draw)[:, 160:], 245)
    page[::32], page[:, 160::176] = 25, 25
    return page


def awkward_kinds(photos: Sequence[Pixels]) -> dict[str, Maker]:
    """Makers of pictures, by kind."""

    def photo(draw: Generator) -> Pixels:
        return squashed(photos[int(draw.integers(len(photos)))])

    def marked_by_another(draw: Generator) -> Pixels:
        picture = photo(draw)
        marked = marked_or_none(picture, Key(draw.bytes(32)), draw.bytes(int(draw.integers(2)) * 8) or None)
        return picture if marked is None else marked

    made: dict[str, Maker] = {"flat": flat, "noise": noise, "text": text, "patterns": pattern, "forms": form}
    return made | {"photos": photo, "other keys' marks": marked_by_another}


def search_outputs(picture: Pixels, key: Key) -> list[tuple[Floats, float]]:
    """What `key`'s network gives at every look of a whole search that finds nothing, and each look's share."""
    guesses = Plan(Pyramid.of(as_raster(picture)), Follower(Filters(key))).guesses(Scope.FULL, 0.0)
    return [(look.output, share) for guess, weight in guesses for look, share in shares(guess.looks, weight)]


def search_log_p(outputs: Iterable[tuple[Floats, float]], key: Key) -> float:
    """The p-value of a search that saw `outputs`, under `key`'s signature.

    A key's filters and its signature come from independent streams, so one search can serve many signatures.
    """
    reader = Reader(Signatures(key))
    return min(reader.read(output, share).log_p for output, share in outputs)


def over_keys(photos: Sequence[Pixels], tests: int) -> Table:
    """For each promised rate, the share of single tests and of whole searches that reach it, with a new key each."""
    draw, kinds = np.random.default_rng(0), awkward_kinds(photos)
    pictures = [make(draw) for make in kinds.values() for _ in range(_PICTURES_OF_A_KIND)]
    each = math.ceil(tests / len(pictures))
    single, whole = [], []
    for picture in pictures:
        outputs = search_outputs(picture, Key(draw.bytes(32)))
        single += [log_sign_tail(_bare_score(outputs[0][0], key)) for key in _keys(draw, each)]
        whole += [search_log_p(outputs, key) for key in _keys(draw, math.ceil(each * _SEARCHES_PER_TEST))]
    columns = {"one test": np.array(single), "whole search": np.array(whole)}
    rates = {
        f"{promise:g}": {name: float(np.mean(log_p <= math.log(promise))) for name, log_p in columns.items()}
        for promise in PROMISES
    }
    return rates | {"trials": {name: len(log_p) for name, log_p in columns.items()}}


def under_lone_keys(photos: Sequence[Pixels]) -> Table:
    """What the theorem does not promise: how far one key's scores on one kind of picture are from standard normal."""
    draw, table = np.random.default_rng(1), {}
    keys = [bench_key(number) for number in range(_LONE_KEYS)]
    for kind, make in awkward_kinds(photos).items():
        suspects = [Pyramid.of(as_raster(make(draw))) for _ in range(_LONE_PICTURES)]
        outputs = np.array(
            [[Look(suspect.unedited, Filters(key), CLEAN).output for suspect in suspects] for key in keys]
        )
        scores = np.array(
            [[_bare_score(output, key) for output in row] for row, key in zip(outputs, keys, strict=True)]
        )
        units = np.apply_along_axis(unit_length, 2, outputs)
        table[kind] = {
            "shared part": float(np.mean([(row @ row.T)[np.triu_indices(len(row), 1)] for row in units])),
            "worst key's mean score": float(np.abs(scores.mean(1)).max()),
            "highest score": float(scores.max()),
        }
    return table


def _bare_score(output: Floats, key: Key) -> float:
    return float(signs(key, "bare", SIGNATURE.count) @ unit_length(output))


def _keys(draw: Generator, count: int) -> Iterator[Key]:
    stream = draw.bytes(32 * count)
    return (Key(stream[start : start + 32]) for start in range(0, len(stream), 32))
