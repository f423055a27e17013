"""The change of brightness that carries a signature: a few closed-form gradient steps on the secret network."""

from __future__ import annotations

import numpy as np

from underprint.backend import Array
from underprint.watermark.instant.format.bands import SIGNATURE, Floats
from underprint.watermark.instant.format.fields import Filters
from underprint.watermark.instant.format.layers import Activations
from underprint.watermark.instant.format.texture import Texture, View
from underprint.watermark.instant.frames import Frame
from underprint.watermark.instant.looks import Look, Patch
from underprint.watermark.instant.marker.visibility import Visibility

# Faint detail is the first to be lost to an edit, so a mark is not built on it.
_FIRST_VIEW = View(finest=1.0, floor=1.2, ceiling=20.0)
_LATER_VIEW = View(finest=0.9, floor=1.2, ceiling=20.0)
_FAINTEST_SHAPES = 5.5  # fainter than a reader asks for, so that a crop of a quiet part still holds some of the mark
_STEP_WEIGHTS = (1.6, 1.0, 0.5)  # the first, the second, and every later one
_FEEDBACK = 0.8  # how hard later steps push against what the picture itself adds to each coefficient
_ALONG_EDGES, _FAINT_EDGE = 0.6, 1.5  # as for `Edges.avoided`


def marking_look(frame: Frame, plane: Array, filters: Filters) -> Look:
    """The forward pass that marking starts from."""
    return Look(Patch(frame, plane, visible=_FAINTEST_SHAPES), filters, _FIRST_VIEW)


def embedding(look: Look, visibility: Visibility, signs: Floats, pilot_share: Floats, rms: float, steps: int) -> Array:
    """A change with a root mean square of one, made for use at about `rms` grey levels.

    `pilot_share` is the part of its energy that goes to the pilot, for each picture of the look.
    """
    texture, activations, ops = look.texture, look.activations, look.texture.ops
    pilot, mask, wanted = texture.response(look.filters.pilot).real, visibility.mask(rms), signs
    balance = ops.array(np.sqrt(pilot_share / (1 - pilot_share))[..., None, None])
    edges = texture.edges
    total: Array = 0
    change: Array = 0
    for step in range(steps):
        if step:
            texture = Texture(ops.xp.clip(look.patch.plane + change * rms, 0, 255), _LATER_VIEW, SIGNATURE.reach)
            activations = Activations(texture, look.anchor, look.hidden)
            wanted = signs - _FEEDBACK * _errors(SIGNATURE.coefficients(ops.numpy(activations.lags())), signs)
        secret, echo = activations.gradient(texture.response(SIGNATURE.field(wanted))), texture.spectrum * pilot
        direction = texture.back(secret + echo * (balance * ops.rms(abs(secret)) / ops.rms(abs(echo))))
        # The reader drops what runs along an edge, so no energy is spent there.
        shaped = ops.blur(edges.avoided((ops.dx(direction), ops.dy(direction)), _ALONG_EDGES, _FAINT_EDGE), 0.6)
        total = total + ops.unit(shaped * mask) * _STEP_WEIGHTS[min(step, 2)]
        change = ops.unit(visibility.limited(ops.unit(total) * rms))
    return change


def _errors(output: Floats, signs: Floats) -> Floats:
    """The part of each output that does not follow its signs, once it is scaled to their length."""
    output = output / (np.sqrt(np.square(output).mean(-1, keepdims=True)) + 1e-30)
    return np.asarray(output - signs * (output * signs).mean(-1, keepdims=True), np.float32)
