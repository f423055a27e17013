"""The change of brightness that carries a signature: a few closed-form gradient steps on the secret network."""

from __future__ import annotations

import numpy as np

from underprint.backend import Array, backend_for
from underprint.watermark.instant.format.bands import SIGNATURE, Floats, dct_basis
from underprint.watermark.instant.format.fields import Filters
from underprint.watermark.instant.format.layers import Activations
from underprint.watermark.instant.format.texture import Texture, View
from underprint.watermark.instant.frames import Frame
from underprint.watermark.instant.looks import Look, Patch
from underprint.watermark.instant.marker.visibility import Visibility
from underprint.watermark.instant.views import CLEAN, COMPRESSED

# Faint detail is the first to be lost to an edit, so a mark is not built on it.
_FIRST_VIEW = View(1.0, 1.0, 20.0)
_SECOND_VIEW = View(0.9, 1.0, 20.0)
_FAINTEST_SHAPES = 5.5  # fainter than a reader asks for, so that a crop of a quiet part still holds some of the mark
_STEP_WEIGHTS = (1.6, 1.0, 0.5)  # the first, the second, and every later one
_ALONG_EDGES, _FAINT_EDGE = 0.6, 1.5  # as for `Edges.avoided`
_BLOCK_DCT = dct_basis(8).astype(np.float32)
_QUANTISER = (13 + 1.3 * np.add.outer(np.arange(8), np.arange(8)) ** 1.8).astype(np.float32)


def marking_look(frame: Frame, plane: Array, filters: Filters) -> Look:
    """The forward pass that marking starts from."""
    return Look(Patch(frame, plane, visible=_FAINTEST_SHAPES), filters, _FIRST_VIEW)


def embedding(look: Look, visibility: Visibility, signs: Floats, pilot_share: Floats, rms: float, steps: int) -> Array:
    """A change with a root mean square of one, made for use at about `rms` grey levels.

    `pilot_share` is the part of its energy that goes to the pilot, for each picture of the look.
    """
    texture, activations, ops = look.texture, look.activations, look.texture.ops
    head, pilot = texture.response(SIGNATURE.field(signs)), texture.response(look.filters.pilot).real
    balance = ops.array(np.sqrt(pilot_share / (1 - pilot_share))[..., None, None])
    edges = texture.edges
    total: Array = 0
    change: Array = 0
    for step in range(steps):
        if step:
            texture = _seen_again(look.patch.plane, change * rms, step)
            activations = Activations(texture, look.anchor, look.hidden)
        secret, echo = activations.gradient(head), texture.spectrum * pilot
        direction = texture.back(secret + echo * (balance * ops.rms(abs(secret)) / ops.rms(abs(echo))))
        # The reader drops what runs along an edge, so no energy is spent there.
        shaped = ops.blur(edges.avoided((ops.dx(direction), ops.dy(direction)), _ALONG_EDGES, _FAINT_EDGE), 0.6)
        total = total + ops.unit(shaped * visibility.mask) * _STEP_WEIGHTS[min(step, 2)]
        change = ops.unit(visibility.limited(ops.unit(total) * rms))
    return change


def _seen_again(plane: Array, change: Array, step: int) -> Texture:
    """The texture of the picture as marked so far; from the third step on, after a simulated edit."""
    ops = backend_for(plane)
    marked, view = ops.xp.clip(plane + change, 0, 255), _SECOND_VIEW
    if step > 1 and step % 2 == 0:
        marked, view = _compressed(marked, offset=step // 2 % 8), COMPRESSED
    elif step % 4 == 3:
        marked, view = ops.blur(marked, 1.0), CLEAN
    elif step > 1:
        marked = plane + 0.4 * change  # as if most of the mark had been denoised away
    return Texture(marked, view, SIGNATURE.reach)


def _compressed(planes: Array, offset: int) -> Array:
    """Much what a JPEG of quality 40 leaves, on a grid of blocks that starts at `offset`."""
    ops, result = backend_for(planes), planes + 0
    rows, columns = ((n - offset) // 8 for n in planes.shape[-2:])
    window = ..., slice(offset, offset + 8 * rows), slice(offset, offset + 8 * columns)
    blocks = planes[window].reshape(*planes.shape[:-2], rows, 8, columns, 8).swapaxes(-3, -2)
    basis, steps = ops.array(_BLOCK_DCT), ops.array(_QUANTISER)
    blocks = basis.T @ (ops.xp.round(basis @ blocks @ basis.T / steps) * steps) @ basis
    result[window] = blocks.swapaxes(-3, -2).reshape(result[window].shape)
    return result
