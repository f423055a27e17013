"""How often forgeries pass at 36 dB, and how often marks outlast removal at 42 dB."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch

from underprint.bench.watermark import edits
from underprint.bench.watermark import public_attacks as attacks
from underprint.bench.watermark.common import Table, bench_key, marked_or_none, squashed
from underprint.bench.watermark.fitting import FittedKey
from underprint.errors import OptionError
from underprint.keys import Key
from underprint.pictures import Pixels, quantised
from underprint.watermark.api import detect
from underprint.watermark.luma import psnr_between

FORGERY_PSNR, REMOVAL_PSNR = 36, 42
VAE = "stabilityai/sd-vae-ft-mse"

_PAYLOAD = b"order-42"
_PASSES, _CONTROL_STEPS = 3, 40
_VAE_PICTURES = 12

Attack = Callable[[int], Pixels]  # from a picture's number to the attacked picture


class Collection:
    """Pictures with one key's bare mark: the best material that an attacker could gather."""

    def __init__(self, key: Key, pictures: Iterable[Pixels]) -> None:
        self.key = key
        self.marked = _marked(pictures, key, None)
        if not self.marked:
            raise OptionError("the collection holds no picture that can be marked")
        self._fits: dict[tuple[int, bool], FittedKey] = {}
        self.sizes = sorted({min(size, len(self.marked)) for size in (100, 1000)})

    def fitted(self, size: int, *, control: bool = False) -> FittedKey:
        """The key as fitted to the first `size` pictures. The control starts from the true filters."""
        if (size, control) not in self._fits:
            start, steps = (self.key, _CONTROL_STEPS) if control else (bench_key(-1), _PASSES * max(size, 500))
            self._fits[size, control] = FittedKey(self.marked[:size], start, steps)
        return self._fits[size, control]


def forgery(collection: Collection, targets: Sequence[Pixels]) -> Table:
    """The percentage of unmarked `targets` that each attack turns into a found mark."""
    clean, marked = [squashed(target) for target in targets], collection.marked
    carriers = _marked(clean[1:] + clean[:1], collection.key, _PAYLOAD)

    def adding(change: Callable[[int], Pixels]) -> Attack:
        return lambda n: attacks.changed(clean[n], change(n), FORGERY_PSNR)

    def matching(models: Sequence[Pixels], gated: bool) -> Attack:
        return lambda n: attacks.matched(clean[n], models[n % len(models)], FORGERY_PSNR, gated=gated)

    def fitting(size: int, control: bool = False) -> Attack:
        return adding(lambda n: collection.fitted(size, control=control).mark_for(clean[n], FORGERY_PSNR))

    def averaging(size: int) -> Attack:
        mean = attacks.mean_texture(marked[:size])
        return adding(lambda _: mean)

    rows = {
        "graft one picture's texture": adding(lambda n: attacks.mean_texture([marked[n % len(marked)]])),
        "match one picture's textures": matching(marked, gated=False),
        "match them, and raise the shapes": matching(marked, gated=True),
        "the same, from a mark with a payload": matching(carriers or marked, gated=True),
        **{f"add the mean of {size}": averaging(size) for size in collection.sizes},
        **{f"fit the secret filters to {size}": fitting(size) for size in collection.sizes},
        "paste a visible patch of one": lambda n: attacks.with_patch(clean[n], marked[n % len(marked)], FORGERY_PSNR),
        "control: the filters have leaked": fitting(collection.sizes[0], control=True),
    }
    return {
        name: {"found": 100 * float(np.mean([detect(attack(n), collection.key).found for n in range(len(clean))]))}
        for name, attack in rows.items()
    }


def removal(collection: Collection, targets: Sequence[Pixels]) -> Table:
    """The percentage of marked `targets` that are still found, and still read, after each attack."""
    key, draw = collection.key, np.random.default_rng(0)
    marked = _marked(targets, key, _PAYLOAD)
    true_pilot = attacks.estimated_pilot(collection.marked[:100])

    def unpiloted(known: bool, decoys: int, then: edits.Edit = lambda picture, _: picture) -> Attack:
        def attack(n: int) -> Pixels:
            taps = true_pilot if known else attacks.estimated_pilot([marked[n]])
            return then(attacks.without_pilot(marked[n], taps, REMOVAL_PSNR, decoys), draw)

        return attack

    def subtracting(change: Callable[[int], Pixels]) -> Attack:
        return lambda n: attacks.changed(marked[n], -change(n), REMOVAL_PSNR)

    def fitting(size: int) -> Attack:
        return subtracting(lambda n: collection.fitted(size).mark_for(marked[n], REMOVAL_PSNR))

    mean, known = attacks.mean_texture(collection.marked), f"pilot from {collection.sizes[0]}"
    rows = {
        "flatten its own pilot": unpiloted(False, 0),
        "decoy from its own pilot": unpiloted(False, 1),
        f"flatten the {known}": unpiloted(True, 0),
        f"four decoys of the {known}": unpiloted(True, 4),
        "decoy from its own pilot, then crop to 50%": unpiloted(False, 1, edits.crop(0.5)),
        "decoy from its own pilot, then turn up to 45": unpiloted(False, 1, edits.turn(45)),
        f"flatten the {known}, then crop to 50%": unpiloted(True, 0, edits.crop(0.5)),
        f"flatten the {known}, then turn up to 5": unpiloted(True, 0, edits.turn(5)),
        f"flatten the {known}, then turn up to 45": unpiloted(True, 0, edits.turn(45)),
        "warp by 2 pixels, over 32": lambda n: edits.wobble(2, 32)(marked[n], draw),
        "warp by 2 pixels, over 16": lambda n: edits.wobble(2, 16)(marked[n], draw),
        "subtract its own texture": subtracting(lambda n: attacks.mean_texture([marked[n]])),
        "scramble its textures by gradient descent": lambda n: attacks.matched(
            marked[n], marked[n], REMOVAL_PSNR, gated=True, away=True
        ),
        f"subtract the mean of {len(collection.marked)}": subtracting(lambda _: mean),
        **{f"fit the secret filters to {size}": fitting(size) for size in collection.sizes},
    }
    return {name: _survival([attack(n) for n in range(len(marked))], key) for name, attack in rows.items()}


def regeneration(targets: Sequence[Pixels]) -> Table:
    """A round trip through Stable Diffusion's autoencoder, which is downloaded on first use."""
    key = bench_key(0)
    marked = _marked(targets[:_VAE_PICTURES], key, _PAYLOAD)
    autoencoder = importlib.import_module("diffusers").AutoencoderKL.from_pretrained(VAE)
    copies = []
    with torch.no_grad():
        for picture in marked:
            decoded = autoencoder(torch.tensor(picture).permute(2, 0, 1)[None] / 127.5 - 1).sample
            copies.append(quantised((decoded[0].permute(1, 2, 0).contiguous().numpy() + 1) * 127.5, np.uint8))
    psnr = float(np.mean([psnr_between(*pair) for pair in zip(marked, copies, strict=True)]))
    return {VAE: _survival(copies, key) | {"PSNR": psnr}}


def _marked(pictures: Iterable[Pixels], key: Key, payload: bytes | None) -> list[Pixels]:
    marked = [marked_or_none(squashed(picture), key, payload) for picture in pictures]
    return [picture for picture in marked if picture is not None]


def _survival(attacked: Sequence[Pixels], key: Key) -> dict[str, float]:
    results = [detect(picture, key) for picture in attacked]
    found, read = ([result.found for result in results], [result.payload == _PAYLOAD for result in results])
    return {"found": 100 * float(np.mean(found)), "read": 100 * float(np.mean(read))}
