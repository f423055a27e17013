"""The change of brightness that carries a signature: a few closed-form gradient steps on the secret network."""

from __future__ import annotations

import functools
import hashlib

import numpy as np

from underprint.backend import Array, Size, backend_for
from underprint.watermark.instant.bands import SIGNATURE, Floats
from underprint.watermark.instant.layers import Activations
from underprint.watermark.instant.looks import Look
from underprint.watermark.instant.texture import CLEAN, WORN, Texture, View
from underprint.watermark.instant.visibility import Visibility

# Faint detail is the first to be lost to an edit, so a mark is not built on it.
MARKING_VIEW = View(1.0, 1.0, 20.0)

_SECOND_VIEW = View(0.9, 1.0, 20.0)
_STEP_WEIGHTS = (1.6, 1.0, 0.5)  # the first, the second, and every later one
_ALONG_EDGES, _FAINT_EDGE = 0.6, 1.5  # as for `Edges.avoided`


def embedding(look: Look, visibility: Visibility, signs: Floats, pilot_share: Floats, rms: float, steps: int) -> Array:
    """A change with a root mean square of one, made for use at about `rms` grey levels.

    `pilot_share` is the part of its energy that goes to the pilot, for each picture of the look.
    """
    texture, activations, ops = look.texture, look.activations, look.texture.ops
    head, pilot = texture.response(SIGNATURE.field(signs)), texture.even_response(look.filters.pilot)
    balance = ops.array(np.sqrt(pilot_share / (1 - pilot_share))[..., None, None])
    edges = texture.edges
    total: Array = 0
    change: Array = 0
    for step in range(steps):
        if step:
            texture = _seen_again(ops.xp.clip(look.plane + change * rms, 0, 255), step)
            activations = Activations(texture, look.anchor, look.hidden)
        secret, echo = activations.gradient(head), texture.spectrum * pilot
        direction = texture.back(secret + echo * (balance * ops.rms(abs(secret)) / ops.rms(abs(echo))))
        # The reader drops what runs along an edge, so no energy is spent there.
        shaped = ops.blur(edges.avoided((ops.dx(direction), ops.dy(direction)), _ALONG_EDGES, _FAINT_EDGE), 0.6)
        total = total + ops.unit(shaped * visibility.mask) * _STEP_WEIGHTS[min(step, 2)]
        change = ops.unit(visibility.limited(ops.unit(total) * rms))
    return change


def _seen_again(marked: Array, step: int) -> Texture:
    """The texture of the picture as marked so far; from the third step on, after a simulated edit."""
    ops, view = backend_for(marked), _SECOND_VIEW
    if step > 1:
        match step % 3:
            case 0:
                marked, view = marked + ops.array(_grain((marked.shape[-2], marked.shape[-1]))), WORN
            case 1:
                marked, view = ops.blur(marked, 1.0), CLEAN
            case 2:
                view = CLEAN
    return Texture(marked, view, SIGNATURE.reach)


@functools.lru_cache(maxsize=2)
def _grain(size: Size) -> Floats:
    """Noise that is the same on every machine, so that marking is repeatable."""
    stream = hashlib.shake_128(b"grain").digest(size[0] * size[1])
    return (np.frombuffer(stream, np.uint8).reshape(size) - np.float32(127.5)) / np.float32(50)
